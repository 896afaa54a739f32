"""`gapwatch audit`: what is wrong with a set-up as it stands."""

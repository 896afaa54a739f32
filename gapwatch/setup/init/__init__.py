"""`gapwatch init`."""

"""`gapwatch status`: every entry's last days, from what `check` has stored."""

"""`gapwatch diagnose`."""

"""`gapwatch doctor`."""

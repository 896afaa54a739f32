"""`gapwatch realtime`: the day so far."""

"""What the kinds share that are about events missing from the counts."""

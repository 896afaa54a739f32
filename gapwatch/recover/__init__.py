"""`gapwatch recover`: rebuilding lost purchases in a table beside the export."""

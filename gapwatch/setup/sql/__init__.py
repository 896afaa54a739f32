"""`gapwatch sql`."""

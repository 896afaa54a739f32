"""The commands for setting up: `init`, `doctor` and `sql`."""

"""The tables that `recover` writes, and their view."""

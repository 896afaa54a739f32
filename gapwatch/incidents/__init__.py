"""Incidents: how they open, change and end, and how they are stored."""

"""Merging what the export, the logs and the orders show of each purchase."""

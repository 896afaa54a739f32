"""Matching a shop's orders to GA4's purchases."""

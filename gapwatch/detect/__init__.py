"""Statistics on arrays of counts: forecasts, drops and lag."""

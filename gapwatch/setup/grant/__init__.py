"""`gapwatch grant`: a service account for the schedule, with the roles that the config needs."""

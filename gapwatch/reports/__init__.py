"""Incidents as people read them afterwards: the history, the report, annotations and exports."""

"""Telling people: the outbox, silences, routing and messages."""

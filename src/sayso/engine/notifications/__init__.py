"""Telling people that something needs them, through an outbox that survives a restart."""

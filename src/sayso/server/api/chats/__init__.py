"""Durable runs in the protocols of other front ends: the AI SDK's UI message stream, and AG-UI."""

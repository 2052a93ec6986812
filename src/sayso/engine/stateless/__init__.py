"""Runs whose conversation comes with the request and is never stored: `/invoke` and `sayso run`."""

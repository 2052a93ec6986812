"""The agent loop, and keeping its context within bounds."""

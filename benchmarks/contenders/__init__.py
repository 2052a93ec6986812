"""One module for each server under measurement: how to start it, and how a client talks to it."""

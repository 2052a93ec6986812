"""One module for each server under measurement."""

"""Turning a file into passages. Only `reader.py`, `cutting.py` and `formats.py` run in the server itself."""

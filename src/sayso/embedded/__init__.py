"""Sayso as part of another Python program."""

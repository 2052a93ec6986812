"""Sayso: a self-hosted agent server whose tools run only on somebody's say-so."""

__version__ = "0.1.0"

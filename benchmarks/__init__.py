"""Sayso side by side with its peers. docs/performance.md has the method."""

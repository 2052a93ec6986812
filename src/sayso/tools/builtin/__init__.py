"""Tools that come with Sayso, one module for each capability."""

"""Programs that run as children of Sayso. Nothing in its own process imports them."""

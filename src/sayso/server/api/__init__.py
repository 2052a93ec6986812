"""`/api/v1`: a module of routes for each kind of thing, and what they share."""

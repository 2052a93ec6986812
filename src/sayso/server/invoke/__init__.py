"""`POST /invoke`: a whole conversation in, one run's events out."""

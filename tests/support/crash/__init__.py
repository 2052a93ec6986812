"""A trial in which clients keep working while their server is killed again and again."""

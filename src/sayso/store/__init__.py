"""All that must survive a crash, on SQLite or PostgreSQL.

`store.py` is the way in. `tables/` describes the schema, and most modules here keep one kind of row.
"""

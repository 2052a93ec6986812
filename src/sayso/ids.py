"""Identifiers and timestamps."""

import secrets
import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def new_id(kind: str) -> str:
    """Time comes first, so that an index grows at its end; 96 random bits make the id unguessable."""
    return f"{kind}_{now_ms():011x}{secrets.token_hex(12)}"

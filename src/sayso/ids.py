"""Identifiers and timestamps."""

import secrets
import time
from datetime import UTC, datetime


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def timestamp(ms: int) -> str:
    """RFC 3339, in UTC."""
    return f"{datetime.fromtimestamp(ms // 1000, UTC):%Y-%m-%dT%H:%M:%S}.{ms % 1000:03}Z"


def new_id(kind: str) -> str:
    """Time comes first, so that ids sort by age; 96 random bits make one unguessable."""
    return f"{kind}_{time.time_ns() // 1000:013x}{secrets.token_hex(12)}"

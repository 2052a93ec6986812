"""Identifiers and timestamps."""

import secrets
import time
from datetime import UTC, datetime
from functools import lru_cache


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@lru_cache(maxsize=16)
def timestamp(ms: int) -> str:
    """RFC 3339, in UTC."""
    return f"{_to_the_second(ms // 1000)}.{ms % 1000:03}Z"


@lru_cache(maxsize=16)
def _to_the_second(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}"


def new_id(kind: str) -> str:
    """Time comes first, so that ids sort by age; 96 random bits make one unguessable."""
    return f"{kind}_{time.time_ns() // 1000:013x}{secrets.token_hex(12)}"


def ms_of(moment: datetime) -> int:
    """One without an offset is in UTC."""
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)

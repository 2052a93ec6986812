"""Notifications that have not been delivered yet."""

from typing import Any

from msgspec import Struct

from sayso.store import tables
from sayso.store.rows import Rows


class Letter(Struct, frozen=True):
    id: str
    target: str
    """A digest of the address, since the address itself is often a secret."""
    payload: dict[str, Any]
    due_at: int
    attempts: int = 0


outbox = Rows(tables.outbox, Letter)

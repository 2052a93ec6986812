"""Keys that were made with `sayso keys create`. Only their digests are stored."""

import hashlib

from msgspec import Struct
from sqlalchemy import Connection, bindparam

from sayso.store import secrets, tables
from sayso.store.rows import Rows

PREFIX = "sayso_"


class StoredKey(Struct, frozen=True):
    id: str
    digest: str
    tenant: str
    holder: str
    roles: tuple[str, ...]
    created_at: int
    revoked_at: int | None = None


keys = Rows(tables.keys, StoredKey)
_LIVE = keys.all.where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))


def generate() -> str:
    return PREFIX + secrets.generate()


def digest_of(key: str) -> str:
    """A fast hash will do: a stored key has 256 random bits, so nobody can guess at it."""
    return hashlib.sha256(key.encode()).hexdigest()


def find_live(connection: Connection, digest: str) -> StoredKey | None:
    return next(keys.fetch(connection, _LIVE, digest=digest), None)

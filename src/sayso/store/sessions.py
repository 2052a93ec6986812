"""Browser sessions. Only the digest of a session's cookie is stored."""

from msgspec import Struct
from sqlalchemy import Connection, select

from sayso.store import tables
from sayso.store.rows import Rows

_MAX_PER_CREDENTIAL = 50


class Session(Struct, frozen=True):
    id: str
    tenant: str
    holder: str
    roles: tuple[str, ...]
    credential: str
    key_digest: str | None
    """The key that opened it. That is looked up anew each time, so revoking the key ends the session."""
    expires_at: int


sessions = Rows(tables.sessions, Session)


def add(connection: Connection, session: Session, now: int) -> None:
    own = select(sessions.c.id).where(sessions.c.credential == session.credential)
    surplus = own.order_by(sessions.c.expires_at.desc()).offset(_MAX_PER_CREDENTIAL - 1)
    sessions.remove(connection, (sessions.c.expires_at <= now) | sessions.c.id.in_(surplus))
    sessions.add(connection, session)

"""What the server keeps for itself: credentials, sessions, secrets, spending and letters to send."""

from sqlalchemy import BigInteger, Column, Float, Index, Integer, Table, Text

from sayso.store.tables.base import PASSING, JsonText, metadata

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("holder", Text, nullable=False),
    Column("roles", JsonText, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("revoked_at", BigInteger),
    Index("keys_by_digest", "digest", unique=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("tenant", "holder", "credential")),
    Column("roles", JsonText, nullable=False),
    Column("key_digest", Text),
    Column("expires_at", BigInteger, nullable=False),
    Index("sessions_by_credential", "credential", "expires_at"),
)

mcp_sessions = Table(
    "mcp_sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("credential", Text, nullable=False),
    Column("used_at", BigInteger, nullable=False),
    Index("mcp_sessions_by_credential", "credential"),
    Index("mcp_sessions_by_use", "used_at"),
    info=PASSING,
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

spending = Table(
    "spending",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Column("cost", Float, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Text, primary_key=True),
    Column("target", Text, nullable=False),
    Column("payload", JsonText, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", BigInteger, nullable=False),
    Index("outbox_by_target", "target", "due_at"),
)

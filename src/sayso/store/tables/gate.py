"""What the gate keeps: approvals, intents, reservations, grants, pinned tools and the activity log."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text, false, text, true

from sayso.store.tables.base import OF_A_THREAD, JsonText, metadata

# A partial index for PostgreSQL is spelt out only in its migration, or each start would load that dialect.
HAS_TERMS = text("terms != '[]'")

approvals = Table(
    "approvals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("call_id", Text, nullable=False),
    Column("provider_call_id", JsonText, nullable=False),
    Column("server", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("args", JsonText, nullable=False),
    Column("input_hash", Text, nullable=False),
    Column("definition_hash", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("decisions", JsonText, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Column("thread_id", Text),
    Column("rule", Text),
    Column("resource", JsonText),
    Column("terms", JsonText, nullable=False, server_default="[]"),
    Column("original_args", JsonText),
    Column("credential", Text),
    Column("join_hash", Text),
    Column("delivered", Boolean, nullable=False, server_default=false()),
    Column("preview", JsonText),
    Column("may_remember", Boolean, nullable=False, server_default=true()),
    Column("ancestry", JsonText, nullable=False, server_default="[]"),
    Column("schedule", JsonText),
    Column("via", Text),
    Column("asked_hash", Text),
    Index("approvals_by_join", "join_hash", "tenant", "id"),
    Index("approvals_by_tenant", "tenant", "id"),
    Index("approvals_by_user", "tenant", "requested_by", "id"),
    Index("approvals_with_terms", "tenant", "id", sqlite_where=HAS_TERMS),
    Index("approvals_by_status", "tenant", "status", "id"),
    Index("approvals_by_expiry", "status", "expires_at"),
    Index("approvals_by_run", "run_id", "tenant", "id"),
)

calls = Table(
    "calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("approval_id", Text),
    Column("server", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("input_hash", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("result", JsonText),
    Column("started_at", BigInteger, nullable=False),
    Column("finished_at", BigInteger),
    Column("thread_id", Text),
    Column("requested_by", Text, nullable=False, server_default="anonymous"),
    Column("source", Text, nullable=False, server_default="invoke"),
    Column("args", JsonText),
    Column("resolution", JsonText),
    Column("allowed_by", Text),
    Column("resource", JsonText),
    Column("via", Text),
    Column("reserves", Boolean, nullable=False, server_default=false()),
    Index("calls_by_tenant", "tenant", "id"),
    Index("calls_by_user", "tenant", "requested_by", "id"),
    Index("calls_by_run", "run_id", "tenant", "id"),
    Index("calls_by_status", "status", "tenant", "id"),
)

reservations = Table(
    "reservations",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("call_id", "key")),
    *(Column(name, BigInteger, nullable=False) for name in ("at", "keep_until", "units", "billionths")),
    Column("is_open", Boolean, nullable=False),
    Index("reservations_by_key", "key", "at"),
)

grants = Table(
    "grants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("grantee", Text, nullable=False),
    Column("thread_id", Text),
    Column("server", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("definition_hash", Text, nullable=False),
    Column("resource", JsonText),
    Column("created_by", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    Column("revoked_at", BigInteger),
    Column("last_used_at", BigInteger),
    Column("circumstances", JsonText),
    Index("grants_by_grantee", "tenant", "grantee", "tool"),
    info=OF_A_THREAD,
)

tool_versions = Table(
    "tool_versions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("accepted", JsonText, nullable=False),
    Column("pending", JsonText),
)

INDEXED_TOOL_BYTES = 2000
"""A model can make up any name, and an entry of PostgreSQL's indexes holds about 2,700 bytes."""
HAS_INDEXED_TOOL = text(f"octet_length(tool) <= {INDEXED_TOOL_BYTES}")

activity = Table(
    "activity",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("seq", "at")),
    *(Column(name, Text, nullable=False) for name in ("tenant", "type", "status", "config_hash", "hash")),
    *(Column(name, Text) for name in ("actor", "run_id", "source", "server", "tool", "call_id", "rule")),
    *(Column(name, Text) for name in ("approval_id", "mode", "reason", "via")),
    *(Column(name, JsonText) for name in ("args", "original_args", "decided_by")),
    Column("duration_ms", BigInteger),
    Index("activity_by_approval", "approval_id", sqlite_where=text("approval_id IS NOT NULL")),
    Index("activity_in_order", "tenant", "seq", unique=True),
    *(
        Index(f"activity_by_{name}", "tenant", name, "seq")
        for name in ("at", "type", "status", "server", "actor", "run_id", "call_id")
    ),
    Index("activity_by_tool", "tenant", "tool", "seq"),
)

chains = Table(
    "chains",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("base_seq", "head_seq", "head_at")),
    *(Column(name, Text, nullable=False) for name in ("base_hash", "head_hash", "seal")),
)

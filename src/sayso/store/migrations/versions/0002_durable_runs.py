"""Threads and their journal, runs, grants, keys, the outbox and spending."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("approvals", Column("thread_id", Text))
    op.add_column("approvals", Column("rule", Text))
    op.add_column("approvals", Column("resource", Text))
    op.add_column("approvals", Column("terms", Text, nullable=False, server_default="[]"))
    op.add_column("approvals", Column("original_args", Text))
    op.create_index("approvals_by_tenant", "approvals", ["tenant", "id"])
    op.create_index("approvals_by_status", "approvals", ["tenant", "status", "id"])
    op.create_index("approvals_by_expiry", "approvals", ["status", "expires_at"])
    op.create_index("approvals_by_run", "approvals", ["run_id", "tenant", "id"])

    op.add_column("calls", Column("thread_id", Text))
    op.add_column("calls", Column("requested_by", Text, nullable=False, server_default="anonymous"))
    op.add_column("calls", Column("source", Text, nullable=False, server_default="invoke"))
    op.add_column("calls", Column("args", Text))
    op.add_column("calls", Column("resolution", Text))
    op.create_index("calls_by_tenant", "calls", ["tenant", "id"])
    op.create_index("calls_by_run", "calls", ["run_id", "tenant", "id"])
    op.create_index("calls_by_status", "calls", ["status", "tenant", "id"])

    op.create_table(
        "threads",
        Column("id", Text, primary_key=True),
        Column("tenant", Text, nullable=False),
        Column("owner", Text, nullable=False),
        Column("title", Text, nullable=False),
        Column("pinned", Boolean, nullable=False),
        Column("archived", Boolean, nullable=False),
        Column("last_seq", BigInteger, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("updated_at", BigInteger, nullable=False),
    )
    op.create_index("threads_by_tenant", "threads", ["tenant", "id"])
    op.create_index("threads_by_owner", "threads", ["tenant", "owner", "id"])

    op.create_table(
        "events",
        Column("thread_id", Text, primary_key=True),
        Column("seq", BigInteger, primary_key=True),
        Column("run_id", Text, nullable=False),
        Column("at", BigInteger, nullable=False),
        Column("fact", Text, nullable=False),
    )

    op.create_table(
        "runs",
        Column("id", Text, primary_key=True),
        Column("tenant", Text, nullable=False),
        Column("requested_by", Text, nullable=False),
        Column("source", Text, nullable=False),
        Column("thread_id", Text, nullable=False),
        Column("position", Integer, nullable=False),
        Column("after_seq", BigInteger, nullable=False),
        Column("model", Text, nullable=False),
        Column("input", Text, nullable=False),
        Column("context", Text, nullable=False),
        Column("guidance", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("runnable", Boolean, nullable=False),
        Column("woken", Boolean, nullable=False),
        Column("fence", Integer, nullable=False),
        Column("restarts", Integer, nullable=False),
        Column("usage", Text, nullable=False),
        Column("ending", Text),
        Column("idempotency_key", Text),
        Column("request_hash", Text),
        Column("created_at", BigInteger, nullable=False),
        Column("finished_at", BigInteger),
    )
    op.create_index("runs_by_tenant", "runs", ["tenant", "id"])
    op.create_index("runs_by_user", "runs", ["tenant", "requested_by", "id"])
    op.create_index("runs_by_thread", "runs", ["thread_id", "status"])
    op.create_index("runs_by_status", "runs", ["tenant", "status", "id"])
    op.create_index("runs_in_thread", "runs", ["tenant", "thread_id", "id"])
    op.create_index("runs_by_need", "runs", ["runnable"])
    op.create_index("runs_by_key", "runs", ["tenant", "requested_by", "idempotency_key"], unique=True)

    op.create_table(
        "grants",
        Column("id", Text, primary_key=True),
        Column("tenant", Text, nullable=False),
        Column("grantee", Text, nullable=False),
        Column("thread_id", Text),
        Column("server", Text, nullable=False),
        Column("tool", Text, nullable=False),
        Column("definition_hash", Text, nullable=False),
        Column("resource", Text),
        Column("created_by", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("expires_at", BigInteger),
        Column("revoked_at", BigInteger),
        Column("last_used_at", BigInteger),
    )
    op.create_index("grants_by_grantee", "grants", ["tenant", "grantee", "tool"])

    op.create_table(
        "keys",
        Column("id", Text, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("tenant", Text, nullable=False),
        Column("holder", Text, nullable=False),
        Column("roles", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("revoked_at", BigInteger),
    )
    op.create_index("keys_by_digest", "keys", ["digest"], unique=True)

    op.create_table(
        "outbox",
        Column("id", Text, primary_key=True),
        Column("target", Text, nullable=False),
        Column("payload", Text, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("due_at", BigInteger, nullable=False),
    )
    op.create_index("outbox_by_target", "outbox", ["target", "due_at"])

    op.create_table(
        "spending",
        Column("tenant", Text, primary_key=True),
        Column("day", Text, primary_key=True),
        Column("tokens", BigInteger, nullable=False),
        Column("cost", Float, nullable=False),
    )

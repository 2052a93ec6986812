"""Approval records, intents with their results, and generated secrets."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "approvals",
        Column("id", Text, primary_key=True),
        Column("tenant", Text, nullable=False),
        Column("requested_by", Text, nullable=False),
        Column("source", Text, nullable=False),
        Column("run_id", Text, nullable=False),
        Column("call_id", Text, nullable=False),
        Column("provider_call_id", Text, nullable=False),
        Column("server", Text, nullable=False),
        Column("tool", Text, nullable=False),
        Column("args", Text, nullable=False),
        Column("input_hash", Text, nullable=False),
        Column("definition_hash", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("decisions", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
    )
    op.create_table(
        "calls",
        Column("id", Text, primary_key=True),
        Column("tenant", Text, nullable=False),
        Column("run_id", Text, nullable=False),
        Column("approval_id", Text),
        Column("server", Text, nullable=False),
        Column("tool", Text, nullable=False),
        Column("input_hash", Text, nullable=False),
        Column("owner", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("result", Text),
        Column("started_at", BigInteger, nullable=False),
        Column("finished_at", BigInteger),
    )
    op.create_table(
        "secrets",
        Column("name", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )

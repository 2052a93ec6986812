"""Indexes for lists that hold few of many rows."""

from alembic import op
from sqlalchemy import text

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_index("threads_by_shelf", "threads", ["tenant", "owner", "archived", "active_at", "id"])
    op.create_index("threads_by_pin", "threads", ["tenant", "owner", "archived", "pinned", "active_at", "id"])
    op.create_index("calls_by_user", "calls", ["tenant", "requested_by", "id"])
    op.create_index("approvals_by_user", "approvals", ["tenant", "requested_by", "id"])
    has_terms = text("terms != '[]'")
    op.create_index(
        "approvals_with_terms",
        "approvals",
        ["tenant", "id"],
        sqlite_where=has_terms,
        postgresql_where=has_terms,
    )

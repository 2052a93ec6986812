"""What a thread shows in a list, uploaded files, and browser sessions."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary, Text, false

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("threads", Column("model", Text))
    op.add_column("threads", Column("status", Text, nullable=False, server_default="idle"))
    op.add_column("threads", Column("active_at", BigInteger, nullable=False, server_default="0"))
    op.add_column("threads", Column("standing", Text, nullable=False, server_default="{}"))
    for name in ("unread", "is_named", "queue_held"):
        op.add_column("threads", Column(name, Boolean, nullable=False, server_default=false()))
    op.execute(
        "UPDATE threads SET active_at = updated_at, status = coalesce((SELECT max(status) FROM runs"
        " WHERE thread_id = threads.id AND status IN ('running', 'waiting')), 'idle')"
    )
    op.create_index("threads_by_activity", "threads", ["tenant", "owner", "active_at", "id"])
    op.add_column("runs", Column("task", Text, nullable=False, server_default="reply"))
    op.create_index("activity_by_call_id", "activity", ["tenant", "call_id", "seq"])

    op.create_table(
        "files",
        Column("id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("tenant", "owner", "filename", "media_type")),
        *(Column(name, BigInteger, nullable=False) for name in ("size", "created_at")),
        *(Column(name, Integer) for name in ("width", "height")),
    )
    op.create_index("files_by_owner", "files", ["tenant", "owner"])
    op.create_table(
        "file_contents",
        Column("id", Text, primary_key=True),
        Column("data", LargeBinary, nullable=False),
        Column("for_model", LargeBinary),
    )
    op.create_table(
        "file_uses", Column("file_id", Text, primary_key=True), Column("thread_id", Text, primary_key=True)
    )
    op.create_index("file_uses_by_thread", "file_uses", ["thread_id"])

    op.create_table(
        "sessions",
        Column("id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("tenant", "holder", "roles", "credential")),
        Column("key_digest", Text),
        Column("expires_at", BigInteger, nullable=False),
    )
    op.create_index("sessions_by_credential", "sessions", ["credential", "expires_at"])

"""Threads, their journals and runs, and what people add to them."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
    text,
)

from sayso.store.tables.base import OF_A_THREAD, JsonText, metadata

threads = Table(
    "threads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("title", JsonText, nullable=False),
    Column("pinned", Boolean, nullable=False),
    Column("archived", Boolean, nullable=False),
    Column("last_seq", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("model", Text),
    Column("status", Text, nullable=False, server_default="idle"),
    Column("active_at", BigInteger, nullable=False, server_default="0"),
    Column("standing", JsonText, nullable=False, server_default="{}"),
    *(
        Column(name, Boolean, nullable=False, server_default=false())
        for name in ("unread", "is_named", "queue_held", "has_own_folder")
    ),
    Column("mode", Text),
    Index("threads_by_activity", "tenant", "owner", "active_at", "id"),
    Index("threads_by_shelf", "tenant", "owner", "archived", "active_at", "id"),
    Index("threads_by_pin", "tenant", "owner", "archived", "pinned", "active_at", "id"),
    Index("threads_by_tenant", "tenant", "id"),
    Index("threads_by_owner", "tenant", "owner", "id"),
)

events = Table(
    "events",
    metadata,
    Column("thread_id", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("run_id", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("fact", Text, nullable=False),
    Column("parent_run_id", Text),
    info=OF_A_THREAD,
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("thread_id", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("after_seq", BigInteger, nullable=False),
    Column("model", Text, nullable=False),
    Column("input", JsonText, nullable=False),
    Column("context", JsonText, nullable=False),
    Column("guidance", JsonText, nullable=False),
    Column("status", Text, nullable=False),
    Column("runnable", Boolean, nullable=False),
    Column("woken", Boolean, nullable=False),
    Column("fence", Integer, nullable=False),
    Column("restarts", Integer, nullable=False),
    Column("usage", JsonText, nullable=False),
    Column("ending", JsonText),
    Column("idempotency_key", Text),
    Column("request_hash", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("finished_at", BigInteger),
    Column("task", Text, nullable=False, server_default="reply"),
    Column("ancestry", JsonText, nullable=False, server_default="[]"),
    Column("parent_id", Text),
    Column("parent_call_id", Text),
    Column("assignment", JsonText),
    Column("setup", JsonText),
    Column("waits_for", Text),
    Column("tokens_spent", BigInteger, nullable=False, server_default="0"),
    Column("cost", Float, nullable=False, server_default="0"),
    *(
        Column(name, Boolean, nullable=False, server_default=false())
        for name in ("in_background", "unreported")
    ),
    *(Column(name, BigInteger) for name in ("time_left", "due_at")),
    Column("schedule", JsonText),
    Column("via", Text),
    Column("owner", Text),
    Index("runs_by_call", "parent_call_id", sqlite_where=text("parent_call_id IS NOT NULL")),
    Index("runs_by_deadline", "due_at", sqlite_where=text("due_at IS NOT NULL")),
    Index("runs_by_tenant", "tenant", "id"),
    Index("runs_by_user", "tenant", "requested_by", "id"),
    Index("runs_by_thread", "thread_id", "status"),
    Index("runs_by_status", "tenant", "status", "id"),
    Index("runs_in_thread", "tenant", "thread_id", "id"),
    Index("runs_by_need", "runnable"),
    Index("runs_by_key", "tenant", "requested_by", "idempotency_key", unique=True),
    info=OF_A_THREAD,
)

questions = Table(
    "questions",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("tenant", "owner", "thread_id", "run_id", "call_id")),
    Column("status", Text, nullable=False),
    *(Column(name, JsonText, nullable=False) for name in ("ancestry", "ask")),
    *(Column(name, BigInteger, nullable=False) for name in ("created_at", "expires_at")),
    Column("answer", JsonText),
    Column("answered_by", Text),
    Column("answered_at", BigInteger),
    Column("schedule", JsonText),
    Index("questions_by_owner", "tenant", "owner", "status", "id"),
    Index("questions_by_thread", "thread_id", "status"),
    Index("questions_by_expiry", "status", "expires_at"),
    info=OF_A_THREAD,
)

files = Table(
    "files",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("tenant", "owner", "media_type")),
    Column("filename", JsonText, nullable=False),
    *(Column(name, BigInteger, nullable=False) for name in ("size", "created_at")),
    *(Column(name, Integer) for name in ("width", "height")),
    Index("files_by_owner", "tenant", "owner"),
)

file_contents = Table(
    "file_contents",
    metadata,
    Column("id", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
    Column("for_model", LargeBinary),
)

file_uses = Table(
    "file_uses",
    metadata,
    Column("file_id", Text, primary_key=True),
    Column("thread_id", Text, primary_key=True),
    Index("file_uses_by_thread", "thread_id"),
)

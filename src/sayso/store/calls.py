"""Intents: one row for each call, written before its tool runs and never written twice."""

import msgspec
from sqlalchemy import Connection, bindparam, insert, select, update

from sayso.ids import now_ms
from sayso.messages import ToolResult
from sayso.store.tables import calls


class Intent(msgspec.Struct, frozen=True):
    id: str
    tenant: str
    run_id: str
    approval_id: str | None
    server: str
    tool: str
    input_hash: str
    owner: str
    """The process that sends the call."""
    started_at: int
    status: str = "running"
    result: ToolResult | None = None


_INSERT = insert(calls)
_SELECT = select(calls).where(calls.c.id == bindparam("id"))
_FINISH = update(calls).where(
    calls.c.id == bindparam("call_id"), calls.c.run_id == bindparam("sender"), calls.c.status == "running"
)


def begin(connection: Connection, intent: Intent) -> None:
    connection.execute(_INSERT, msgspec.structs.asdict(intent))


def find(connection: Connection, call_id: str) -> Intent | None:
    row = connection.execute(_SELECT, {"id": call_id}).first()
    return msgspec.convert(row, Intent, from_attributes=True) if row else None


def finish(connection: Connection, intent: Intent, status: str, result: ToolResult | None) -> None:
    """The first outcome stands: this does nothing to a call that has one, or that another run sent."""
    outcome = {"status": status, "result": result, "finished_at": now_ms()}
    connection.execute(_FINISH, {"call_id": intent.id, "sender": intent.run_id, **outcome})

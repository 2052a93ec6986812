"""Intents: one row for each call, written before its tool runs and never written twice."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import Connection, bindparam, or_, update

from sayso.ids import now_ms
from sayso.messages import ToolResult
from sayso.store import tables
from sayso.store.prepared import Prepared
from sayso.store.rows import Rows
from sayso.store.runs import RunRef

OUTCOME_UNKNOWN = "outcome_unknown"
BY_MODE = "mode"
"""What has allowed a call that no rule speaks of."""
RETRY_SAFE = "retrySafe"
"""What has allowed a call that is sent again after a crash."""
WAITING = "waiting"
"""The status of an unfinished call whose tool can be entered again. No crash makes its outcome unknown."""


class Resolution(Struct, frozen=True):
    """A person's finding on a call whose outcome was unknown."""

    outcome: Literal["happened", "did_not_happen"]
    note: str | None
    by: str
    at: int


class Intent(Struct, frozen=True):
    id: str
    tenant: str
    requested_by: str
    source: str
    run_id: str
    thread_id: str | None
    approval_id: str | None
    server: str
    tool: str
    args: Any
    input_hash: str
    owner: str
    """The process that sends the call."""
    started_at: int
    status: str = "running"
    result: ToolResult | None = None
    finished_at: int | None = None
    resolution: Resolution | None = None
    allowed_by: str | None = None
    resource: str | None = None
    via: str | None = None
    reserves: bool = False
    """It may have rows under `reservations`."""

    @property
    def run(self) -> RunRef:
        return RunRef(self.run_id, self.thread_id, self.tenant, self.requested_by, self.source, via=self.via)


calls = Rows(tables.calls, Intent)

_FINISH = Prepared(
    update(tables.calls).where(
        calls.c.id == bindparam("call_id"),
        calls.c.run_id == bindparam("sender"),
        calls.c.owner == bindparam("process"),
        or_(calls.c.status == "running", calls.c.status == WAITING),
    )
)
_SAME_UNANSWERED = Prepared(
    calls.all.where(
        or_(calls.c.status == OUTCOME_UNKNOWN, calls.c.status == "running"),
        calls.c.started_at > bindparam("since"),
        *(calls.c[name] == bindparam(name) for name in ("tenant", "server", "tool", "input_hash")),
    )
)


def finish(connection: Connection, intent: Intent, status: str, result: ToolResult | None) -> bool:
    """The first outcome stands: this does nothing to a call that has one, or that another has sent."""
    outcome = {"status": status, "result": result, "finished_at": now_ms()}
    return (
        _FINISH.run(
            connection, {"call_id": intent.id, "sender": intent.run_id, "process": intent.owner, **outcome}
        )
        > 0
    )


def find_unanswered(
    connection: Connection, tenant: str, server: str, tool: str, input_hash: str, since: int
) -> Iterator[Intent]:
    same = {"tenant": tenant, "server": server, "tool": tool, "input_hash": input_hash, "since": since}
    return calls.fetch(connection, _SAME_UNANSWERED, **same)

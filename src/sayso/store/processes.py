"""A thread's commands and background processes, with what is kept of their output."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import Connection, delete, func, insert, select

from sayso.store import tables
from sayso.store.rows import Rows

ProcessStatus = Literal["running", "done", "failed", "cancelled", "lost"]
EndedBy = Literal[
    "timeout", "lifetime", "memory", "processes", "agent", "person", "stop", "shutdown", "crash"
]
OutputRow = tuple[int, Any, int, str]
"""Position, channel, offset and text."""


class ProcessRow(Struct, frozen=True):
    id: str
    tenant: str
    thread_id: str
    run_id: str
    call_id: str
    command: str
    cwd: str
    network: bool
    background: bool
    sandboxed: bool
    started_at: int
    seen_at: int
    """When it ended, or was last known to run."""
    status: ProcessStatus = "running"
    exit_code: int | None = None
    ended_by: EndedBy | None = None
    findings: dict[str, Any] = {}
    """Its test results and stack trace."""


processes = Rows(tables.processes, ProcessRow)
_output = tables.process_output


def add_output(connection: Connection, row: ProcessRow, pieces: Iterable[OutputRow], dropped: range) -> None:
    """It also removes the pieces that start at the dropped positions."""
    owner = {"process_id": row.id, "thread_id": row.thread_id}
    if rows := [
        {
            **owner,
            "position": position,
            "channel": channel,
            "channel_offset": offset,
            "content": text.encode(),
        }
        for position, channel, offset, text in pieces
    ]:
        connection.execute(insert(_output), rows)
    if dropped:
        is_dropped = _output.c.position.between(dropped.start, dropped.stop - 1)
        connection.execute(delete(_output).where(_output.c.process_id == row.id, is_dropped))


def output_from(connection: Connection, process_id: str, position: int) -> list[OutputRow]:
    """From the piece that has that position in it."""
    c, is_its = _output.c, _output.c.process_id == process_id
    first = connection.scalar(select(func.max(c.position)).where(is_its, c.position <= position)) or 0
    query = select(c.position, c.channel, c.channel_offset, c.content).where(is_its, c.position >= first)
    return [(*row[:3], row.content.decode()) for row in connection.execute(query.order_by(c.position))]

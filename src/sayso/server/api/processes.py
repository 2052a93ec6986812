"""A thread's commands and background processes."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query
from msgspec import convert
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine.durable import access
from sayso.engine.views import View
from sayso.errors import not_found
from sayso.ids import timestamp
from sayso.server.api.exchange import Exchange, Page
from sayso.server.api.homing import go_to_processes
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking, Paged
from sayso.server.responses import json_response
from sayso.store.activity import Record
from sayso.store.processes import EndedBy, ProcessRow, ProcessStatus, processes
from sayso.store.store import Transaction
from sayso.tools.base import BUILT_IN, OutputChannel
from sayso.tools.builtin.workspace.command_tools import CommandResult, ExecuteCommand

if TYPE_CHECKING:
    from sayso.engine.workspace.processes import Processes

router = APIRouter(prefix="/threads/{thread_id}/processes", tags=["processes"])
publish(CommandResult)
_PAGE_CHARS = 1024 * 1024


class Process(View, frozen=True):
    id: str
    run_id: str
    tool_call_id: str
    command: str
    cwd: str
    network: bool
    background: bool
    sandboxed: bool
    status: ProcessStatus
    exit_code: int | None
    ended_by: EndedBy | None
    started_at: str
    ended_at: str | None
    """For one that is lost, when it last printed."""


class ProcessPiece(View, frozen=True):
    position: int
    """How many characters both channels had before it. A gap is output that was not kept."""
    channel: OutputChannel
    offset: int
    """How many its own channel had, as in `tool_progress`."""
    text: str


class ProcessOutput(View, frozen=True):
    process: Process
    pieces: list[ProcessPiece]
    next: int
    """The `after` that gives what follows."""
    has_more: bool
    """More is there already."""


@router.get("", **documented(Page[Process]))
async def list_processes(
    exchange: Asking,
    paging: Paged,
    thread_id: str,
    status: ProcessStatus | None = None,
    call_id: Annotated[str | None, Query(alias="toolCallId")] = None,
) -> Response:
    """The thread's commands, in the background or not, newest first."""

    def find(connection: Connection) -> list[ProcessRow]:
        thread = access.thread_for(connection, exchange.caller, thread_id)
        return paging.fetch(
            connection, processes, thread.tenant, thread_id=thread.id, status=status, call_id=call_id
        )

    exchange.require_capability("workspace")
    return paging.respond(await exchange.read(find), _shown)


@router.get("/{process_id}/output", **documented(ProcessOutput))
async def get_process_output(
    exchange: Asking, thread_id: str, process_id: str, after: Annotated[int, Query(ge=0, lt=2**62)] = 0
) -> Response:
    """What is kept of its output, after that many characters, about a million at a time."""
    running = _processes(exchange)
    await exchange.read(partial(access.thread_for, caller=exchange.caller, thread_id=thread_id))
    await go_to_processes(exchange, thread_id, process_id)
    if (found := await running.find(thread_id, process_id, after)) is None:
        raise not_found("process")
    row, pieces = found
    count = chars = 0
    while count < len(pieces) and chars < _PAGE_CHARS:
        chars, after, count = chars + len(pieces[count].text), pieces[count].end, count + 1
    page = convert(pieces[:count], list[ProcessPiece], from_attributes=True)
    return json_response(ProcessOutput(_shown(row), page, after, count < len(pieces)))


@router.post("/{process_id}/kill", **documented(Process))
async def kill_process(exchange: Asking, thread_id: str, process_id: str) -> Response:
    """It answers when nothing of the process is left. One that has ended already is a success."""
    running, caller = _processes(exchange), exchange.caller

    def find(connection: Connection) -> ProcessRow:
        access.thread_for(connection, caller, thread_id, to_change=True)
        if (row := processes.find(connection, process_id)) is None or row.thread_id != thread_id:
            raise not_found("process")
        return row

    def put_on_record(transaction: Transaction) -> None:
        if (row := find(transaction.connection)).status == "running":
            transaction.activity.append(
                Record(
                    *("tool_call", "killed", row.tenant, caller.user, row.run_id),
                    server=BUILT_IN,
                    tool=ExecuteCommand.name,
                    call_id=row.call_id,
                    args={"command": row.command, "processId": row.id},
                    decided_by=[caller.user],
                )
            )

    if exchange.services.agent.capabilities.homes:
        await exchange.read(find)
        await go_to_processes(exchange, thread_id, process_id)
    await exchange.transact(put_on_record)
    await running.end(thread_id, process_id, "person")
    return json_response(_shown(await exchange.read(find)))


def _processes(exchange: Exchange) -> "Processes":
    exchange.require_capability("workspace")
    commands = exchange.services.agent.capabilities.commands
    assert commands is not None
    return commands.processes


def _shown(row: ProcessRow) -> Process:
    return Process(
        *(row.id, row.run_id, row.call_id, row.command, row.cwd, row.network, row.background, row.sandboxed),
        *(row.status, row.exit_code, row.ended_by, timestamp(row.started_at)),
        None if row.status == "running" else timestamp(row.seen_at),
    )

"""Runs."""

from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, Query
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.durable import access, commands, queue_commands
from sayso.gate.caller import CHATTING
from sayso.server.api import starting, streams
from sayso.server.api.exchange import Body, Exchange, Page
from sayso.server.api.openapi import documented, publish
from sayso.server.api.outside_view import run_for
from sayso.server.api.parameters import After, Asking, Paged
from sayso.server.api.starting import MAX_KEY_CHARS, Guidance, NewRun, message_of, models_for
from sayso.server.responses import json_response
from sayso.store.runs import RunRow, RunStatus, runs
from sayso.tools.builtin.background import BackgroundStarted, BackgroundTasks
from sayso.tools.builtin.set_goal import GoalResult
from sayso.tools.builtin.subagent import SubagentResult
from sayso.tools.builtin.tasks import TasksResult

router = APIRouter(prefix="/runs", tags=["runs"])
publish(SubagentResult, BackgroundStarted, BackgroundTasks, TasksResult, GoalResult)


class Rewording(Body):
    input: Annotated[str, msgspec.Meta(min_length=1)]


# For the OpenAPI document. Requests take the short way, through `starting.respond`.
@router.post("", **documented(views.Run, body=NewRun, status=201, streams=True))
async def start_run(
    exchange: Asking,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=MAX_KEY_CHARS)] = None,
) -> Response:
    """Start a run, on a new thread unless one is named. With `Accept: text/event-stream`, also stream it."""
    return await starting.start(exchange, idempotency_key)


@router.get("", **documented(Page[views.Run]))
async def list_runs(
    exchange: Asking,
    paging: Paged,
    status: RunStatus | None = None,
    thread_id: Annotated[str | None, Query(alias="threadId")] = None,
    parent_run_id: Annotated[str | None, Query(alias="parentRunId")] = None,
) -> Response:
    """The caller's runs; for an admin, the tenant's."""
    exchange.require(*CHATTING)
    caller = exchange.caller
    roots = [runs.c.parent_id.is_(None)] if caller.is_outsider else []
    wanted = {
        "status": status,
        "thread_id": thread_id,
        "parent_id": parent_run_id,
        "requested_by": None if caller.has("admin") else caller.user,
    }
    rows = await exchange.read(
        lambda connection: paging.fetch(connection, runs, caller.tenant, *roots, **wanted)
    )
    return paging.respond(rows, partial(run_for, caller))


@router.get("/{run_id}", **documented(views.Run))
async def get_run(exchange: Asking, run_id: str) -> Response:
    """A run's status, output, error and usage."""
    return json_response(run_for(exchange.caller, await _find(exchange, run_id)))


@router.get("/{run_id}/events", **documented(streams=True))
async def stream_run(exchange: Asking, run_id: str, after: After = None) -> Response:
    """The events of the run and its children. The stream stays open while the run waits, and ends with it."""

    def find(connection: Connection) -> tuple[RunRow, int]:
        row = access.run_for(connection, exchange.caller, run_id)
        return row, access.thread_for(connection, exchange.caller, row.thread_id).last_seq

    row, last_seq = await exchange.read(find)
    # An id from the future would make the stream skip the run's end, and stay open for ever.
    after = min(streams.resume_point(exchange, after), last_seq)
    return await streams.resume_run(exchange, exchange.caller, row, after)


@router.post("/{run_id}/cancel", **documented(views.Run))
async def cancel_run(exchange: Asking, run_id: str) -> Response:
    """Stop the model, any tool and any subagent, and revoke open approvals. Repeating it is harmless."""
    row = await _find(exchange, run_id, to_change=True)
    drafts = await exchange.services.agent.feed.texts_so_far(row.thread_id)
    cancel = partial(commands.cancel, caller=exchange.caller, run_id=run_id, drafts=drafts)
    return json_response(run_for(exchange.caller, await exchange.transact(cancel)))


@router.post("/{run_id}/steer", **documented(views.Run, body=Guidance))
async def steer_run(exchange: Asking, run_id: str) -> Response:
    """Add guidance before the next model call, and revoke open approvals. Past its end, start a new run."""
    await _find(exchange, run_id, to_change=True)
    message = await message_of(exchange, await exchange.body(Guidance))
    row = await exchange.transact(
        partial(commands.steer, caller=exchange.caller, run_id=run_id, message=message)
    )
    return json_response(run_for(exchange.caller, row))


@router.post("/{run_id}/retry", **documented(views.Run, status=201))
async def retry_run(exchange: Asking, run_id: str) -> Response:
    """Start a run that asks the model again from where this one failed."""
    await _find(exchange, run_id, to_change=True)
    retry = partial(commands.retry, caller=exchange.caller, run_id=run_id, models=models_for(exchange, None))
    return json_response(run_for(exchange.caller, await exchange.transact(retry)), 201)


@router.patch("/{run_id}", **documented(views.Run, body=Rewording))
async def reword_run(exchange: Asking, run_id: str) -> Response:
    """Change the text of a run that is still in the queue."""
    await _find(exchange, run_id, to_change=True)
    text = (await exchange.body(Rewording)).input
    reword = partial(queue_commands.reword, caller=exchange.caller, run_id=run_id, text=text)
    return json_response(run_for(exchange.caller, await exchange.transact(reword)))


@router.post("/{run_id}/promote", **documented(views.Run))
async def promote_run(exchange: Asking, run_id: str) -> Response:
    """Have a queued message steer the current run, or start at once if there is none."""
    promote = partial(queue_commands.promote, caller=exchange.caller, run_id=run_id)
    return json_response(run_for(exchange.caller, await exchange.transact(promote)))


@router.post("/{run_id}/withdraw", **documented(views.Run))
async def withdraw_run(exchange: Asking, run_id: str) -> Response:
    """Cancel a run only if it is still in the queue."""
    withdraw = partial(queue_commands.withdraw, caller=exchange.caller, run_id=run_id)
    return json_response(run_for(exchange.caller, await exchange.transact(withdraw)))


async def _find(exchange: Exchange, run_id: str, *, to_change: bool = False) -> RunRow:
    return await exchange.read(
        partial(access.run_for, caller=exchange.caller, run_id=run_id, to_change=to_change)
    )

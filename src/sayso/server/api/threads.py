"""Threads."""

from functools import partial
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter
from sqlalchemy import ColumnElement, tuple_
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.durable import access, commands, queue_commands, thread_commands
from sayso.engine.homes.home import ElsewhereError
from sayso.gate.caller import CHATTING
from sayso.server.api import streams
from sayso.server.api.exchange import Body, Exchange, Page, Paging, bad_cursor, is_number
from sayso.server.api.homing import go_to_processes
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import After, Asking, Paged
from sayso.server.api.starting import check_mode, models_for
from sayso.server.responses import json_response
from sayso.store.runs import Thread, threads

router = APIRouter(prefix="/threads", tags=["threads"])
_MAX_TIME_DIGITS = 17


class ThreadChanges(Body):
    title: Annotated[str, msgspec.Meta(min_length=1, max_length=200)] | None = None
    pinned: bool | None = None
    archived: bool | None = None
    unread: bool | None = None
    model: str | None = None
    mode: str | None = None


class QueueChanges(Body):
    order: Annotated[list[str], msgspec.Meta(max_length=100)] = []  # noqa: RUF012  msgspec copies it.
    held: bool | None = None


@router.get("", **documented(Page[views.Thread]))
async def list_threads(
    exchange: Asking,
    paging: Paged,
    archived: bool | None = None,
    pinned: bool | None = None,
    order: Literal["created", "active"] = "created",
) -> Response:
    """The caller's threads; for an admin, the tenant's. In the order `active`, always the caller's own."""
    exchange.require(*CHATTING)
    caller, wanted = exchange.caller, {"archived": archived, "pinned": pinned}
    if order == "active":
        return await _latest(
            exchange, paging, *(threads.c[k] == v for k, v in wanted.items() if v is not None)
        )
    owner = None if caller.has("admin") else caller.user
    rows = await exchange.read(
        lambda connection: paging.fetch(connection, threads, caller.tenant, owner=owner, **wanted)
    )
    return paging.respond(rows, views.of_thread)


@router.get("/{thread_id}", **documented(views.Thread))
async def get_thread(exchange: Asking, thread_id: str) -> Response:
    """A thread's title, status and settings."""
    return json_response(views.of_thread(await _find(exchange, thread_id)))


@router.get("/{thread_id}/events", **documented(streams=True))
async def stream_thread(exchange: Asking, thread_id: str, after: After = None) -> Response:
    """The events of all the thread's runs. The stream does not end by itself."""
    await _find(exchange, thread_id)
    produce = streams.thread_events(
        exchange.services.agent.feed, exchange.caller, thread_id, streams.resume_point(exchange, after)
    )
    return streams.StreamResponse(exchange, [produce], partial(access.thread_for, thread_id=thread_id))


@router.patch("/{thread_id}", **documented(views.Thread, body=ThreadChanges))
async def change_thread(exchange: Asking, thread_id: str) -> Response:
    """A new model applies from the next model call, and a new mode from the next tool call."""
    await _find(exchange, thread_id, to_change=True)
    body, agent = await exchange.body(ThreadChanges), exchange.services.agent
    settings, default = agent.config.settings, agent.model.settings.name
    if body.mode is not None or body.model is not None:
        exchange.require("user", "service")
    if body.mode is not None:
        check_mode(exchange, body.mode)
    if body.model is not None:
        models_for(exchange, body.model)
    changes = {name: value for name, value in msgspec.structs.asdict(body).items() if value is not None}
    thread = await exchange.transact(
        lambda transaction: thread_commands.change(
            transaction, exchange.caller, thread_id, changes, settings, default
        )
    )
    return json_response(views.of_thread(thread))


@router.patch("/{thread_id}/queue", **documented(body=QueueChanges, status=204))
async def change_queue(exchange: Asking, thread_id: str) -> Response:
    """Put the queued runs of `order` first, or hold or resume the queue."""
    await _find(exchange, thread_id, to_change=True)
    body = await exchange.body(QueueChanges)
    await exchange.transact(
        lambda transaction: queue_commands.arrange(
            transaction, exchange.caller, thread_id, body.order, body.held
        )
    )
    return Response(status_code=204)


@router.post("/{thread_id}/compact", **documented(views.Run, status=201))
async def compact_thread(exchange: Asking, thread_id: str) -> Response:
    """Start a run that only replaces older messages by a summary, for the model."""
    await _find(exchange, thread_id, to_change=True)
    models = models_for(exchange, None)
    row = await exchange.transact(
        partial(commands.compact, caller=exchange.caller, thread_id=thread_id, models=models)
    )
    return json_response(views.of_run(row), 201)


@router.post("/{thread_id}/stop", **documented(status=204))
async def stop_thread(exchange: Asking, thread_id: str) -> Response:
    """Cancel the current run, and every background task and process. The queue is held."""
    await _stop_everything(exchange, thread_id, with_queue=False)
    return Response(status_code=204)


@router.delete("/{thread_id}", **documented(status=204))
async def delete_thread(exchange: Asking, thread_id: str) -> Response:
    """Cancel its runs, and erase its messages, files and events. Its approvals and calls stay on record."""
    # Two commits, so that whoever watches the thread first sees its runs end.
    await _stop_everything(exchange, thread_id, with_queue=True)
    await exchange.transact(partial(thread_commands.erase, thread_id=thread_id))
    return Response(status_code=204)


async def _stop_everything(exchange: Exchange, thread_id: str, *, with_queue: bool) -> None:
    agent, caller = exchange.services.agent, exchange.caller
    drafts = await agent.feed.texts_so_far(thread_id)
    await exchange.transact(
        lambda tx: thread_commands.stop_everything(tx, caller, thread_id, drafts, with_queue=with_queue)
    )
    if agent.capabilities.commands:
        # Only now, so that the runs are stopped even if the home is out of reach.
        try:
            await go_to_processes(exchange, thread_id)
        except ElsewhereError as error:
            error.add_note("The thread's runs are stopped, but its processes may not be.")
            raise
        await agent.capabilities.commands.stop_all(thread_id)


async def _find(exchange: Exchange, thread_id: str, *, to_change: bool = False) -> Thread:
    find = partial(access.thread_for, caller=exchange.caller, thread_id=thread_id, to_change=to_change)
    return await exchange.read(find)


async def _latest(exchange: Exchange, paging: Paging, *conditions: ColumnElement[bool]) -> Response:
    caller, place = exchange.caller, (threads.c.active_at, threads.c.id)
    query = threads.all.where(threads.c.tenant == caller.tenant, threads.c.owner == caller.user, *conditions)
    if paging.cursor:
        time, _, thread_id = paging.cursor.partition("-")
        if not is_number(time, _MAX_TIME_DIGITS):
            raise bad_cursor()
        query = query.where(tuple_(*place) < (int(time), thread_id))
    query = query.order_by(*(column.desc() for column in place)).limit(paging.limit + 1)
    rows = await exchange.read(lambda connection: list(threads.fetch(connection, query)))
    return paging.respond(rows, views.of_thread, place_of=lambda row: f"{row.active_at}-{row.id}")

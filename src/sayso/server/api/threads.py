"""Threads."""

from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.durable import access, commands
from sayso.server.api import streams
from sayso.server.api.exchange import Asking, Body, Exchange, Page, Paged
from sayso.server.api.openapi import documented
from sayso.server.api.runs import After
from sayso.server.responses import json_response
from sayso.store.runs import Thread, threads
from sayso.store.store import Transaction

router = APIRouter(prefix="/threads", tags=["threads"])


class ThreadChanges(Body):
    title: Annotated[str, msgspec.Meta(min_length=1, max_length=200)] | None = None
    pinned: bool | None = None
    archived: bool | None = None


@router.get("", **documented(Page[views.Thread]))
async def list_threads(exchange: Asking, paging: Paged, archived: bool | None = None) -> Response:
    """The caller's threads; for an admin, the tenant's."""
    exchange.require("user")
    caller = exchange.caller
    wanted = {"archived": archived, "owner": None if caller.has("admin") else caller.user}
    rows = await exchange.read(lambda connection: paging.fetch(connection, threads, caller.tenant, **wanted))
    return paging.respond(rows, views.of_thread)


@router.get("/{thread_id}", **documented(views.Thread))
async def get_thread(exchange: Asking, thread_id: str) -> Response:
    return json_response(views.of_thread(await _find(exchange, thread_id)))


@router.get("/{thread_id}/events", **documented(streams=True))
async def stream_thread(exchange: Asking, thread_id: str, after: After = None) -> Response:
    """The events of all the thread's runs. The stream does not end by itself."""
    await _find(exchange, thread_id)
    produce = streams.thread_events(exchange.services.feed, thread_id, streams.resume_point(exchange, after))
    return streams.StreamResponse(exchange, produce, partial(access.thread_for, thread_id=thread_id))


@router.patch("/{thread_id}", **documented(views.Thread, body=ThreadChanges))
async def change_thread(exchange: Asking, thread_id: str) -> Response:
    await _find(exchange, thread_id, to_change=True)
    given = msgspec.structs.asdict(await exchange.body(ThreadChanges))
    changes = {name: value for name, value in given.items() if value is not None}

    def change(transaction: Transaction) -> Thread:
        thread = access.thread_for(transaction.connection, exchange.caller, thread_id, to_change=True)
        return threads.change(transaction.connection, thread, updated_at=transaction.now, **changes)

    return json_response(views.of_thread(await exchange.transact(change)))


@router.delete("/{thread_id}", **documented(status=204))
async def delete_thread(exchange: Asking, thread_id: str) -> Response:
    """Cancel its runs, and erase its messages and events. Its approvals and calls stay on record."""
    services = exchange.services

    def abort_runs(transaction: Transaction) -> None:
        for run_id in {event.run_id for event in transaction.stored}:
            services.supervisor.abort(run_id)

    # Two commits, so that whoever watches the thread first sees its runs end.
    cancel_all = partial(commands.cancel_all, caller=exchange.caller, thread_id=thread_id)
    await services.agent.store.transact(cancel_all, abort_runs)
    await exchange.transact(partial(commands.erase_thread, thread_id=thread_id))
    return Response(status_code=204)


async def _find(exchange: Exchange, thread_id: str, *, to_change: bool = False) -> Thread:
    find = partial(access.thread_for, caller=exchange.caller, thread_id=thread_id, to_change=to_change)
    return await exchange.read(find)

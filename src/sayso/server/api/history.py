"""A thread's past, page by page, and what it has used."""

from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine.durable import access, history
from sayso.engine.views import View
from sayso.server.api.event_payloads import of_item
from sayso.server.api.event_types import ServerEvent
from sayso.server.api.exchange import Page
from sayso.server.api.openapi import documented
from sayso.server.api.outside_view import event_for
from sayso.server.api.parameters import Asking
from sayso.server.responses import json_response
from sayso.store.events import StoredEvent

router = APIRouter(prefix="/threads", tags=["threads"])


class History(View, frozen=True):
    events: list[ServerEvent]
    standing: list[ServerEvent]
    """On the newest page, earlier events that still hold: queue, tasks, goal, mode, background work."""
    before: int | None
    """Gives the page before this one."""
    last_seq: int


class Spending(View, frozen=True):
    run_id: str | None
    purpose: str
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int
    cost: float | None
    estimated: bool


@router.get("/{thread_id}/history", **documented(History))
async def read_history(
    exchange: Asking,
    thread_id: str,
    before: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
    limit: Annotated[int, Query(ge=1, le=500, description="In messages.")] = 50,
) -> Response:
    """The stored events of the last messages, oldest first. A stream goes on after `lastSeq`."""

    def shown(stored: list[StoredEvent]) -> list[ServerEvent]:
        return [event for one in stored if (event := event_for(exchange.caller, of_item(one)))]

    def read(connection: Connection) -> Response:
        thread = access.thread_for(connection, exchange.caller, thread_id)
        page = history.page_before(connection, thread, before, limit)
        first = page[0].seq if page else 1
        standing = [] if before else history.standing_before(connection, thread, first)
        earlier = first if first > 1 else None
        return json_response(History(shown(page), shown(standing), earlier, thread.last_seq))

    return await exchange.read(read)


@router.get("/{thread_id}/usage", **documented(Page[Spending]))
async def read_usage(exchange: Asking, thread_id: str) -> Response:
    """Tokens and cost by run and purpose, newest first."""

    def read(connection: Connection) -> Response:
        access.thread_for(connection, exchange.caller, thread_id)
        totals = reversed(history.spending(connection, thread_id).items())
        return json_response(Page([_view(*key, spent) for key, spent in totals], None))

    return await exchange.read(read)


def _view(run_id: str, purpose: str, spent: history.Spent) -> Spending:
    usage = spent.usage
    counts = (usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.reasoning_tokens)
    return Spending(run_id or None, purpose, *counts, spent.cost, spent.estimated)

"""Searching a user's threads, and finding text in one."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from msgspec import structs
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.durable import access
from sayso.engine.search.matches import MessageMatch
from sayso.server.api.exchange import Page, invalid_request
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking, Paged
from sayso.server.responses import json_response

router = APIRouter(prefix="/threads", tags=["search"])

Typed = Annotated[str, Query(max_length=200, description="At least two characters.")]


class FoundThread(views.Thread, frozen=True):
    match: MessageMatch | None
    """The best message. There is none if only the title matches."""


class SearchResults(views.View, frozen=True):
    items: list[FoundThread]
    next: str | None
    mode: Literal["keyword only", "keyword and meaning"]
    indexing: bool
    """Some messages are not in the index yet, so a later search may find more."""


@router.get("/search", **documented(SearchResults))
async def search_threads(exchange: Asking, paging: Paged, q: Typed = "") -> Response:
    """The caller's threads by their titles and messages, best first."""
    exchange.require("user")
    caller, search = exchange.caller, exchange.services.agent.capabilities.search
    query, start = _checked(q), paging.number() or 0
    if search is None:
        return json_response(SearchResults([], None, "keyword only", False))
    end = start + paging.limit
    found = await search.find_threads(caller.tenant, caller.user, query, end + 1)
    items = [
        FoundThread(**structs.asdict(views.of_thread(thread)), match=match)
        for thread, match in found.threads[start:end]
    ]
    return json_response(
        SearchResults(
            items,
            str(end) if len(found.threads) > end else None,
            "keyword and meaning" if found.has_meaning else "keyword only",
            not found.is_complete,
        )
    )


@router.get("/{thread_id}/find", **documented(Page[MessageMatch]))
async def find_in_thread(exchange: Asking, thread_id: str, paging: Paged, q: Typed = "") -> Response:
    """The messages that contain the text, in any case and with any accents, newest first."""
    thread = await exchange.read(partial(access.thread_for, caller=exchange.caller, thread_id=thread_id))
    from sayso.engine.search.in_thread import find_in

    found = await find_in(
        exchange.services.agent.store, thread, _checked(q), paging.number(), paging.limit + 1
    )
    return paging.respond(found, lambda match: match, place_of=lambda match: str(match.seq))


def _checked(typed: str) -> str:
    if len(query := typed.strip()) < 2:
        raise invalid_request("q must have at least two characters.")
    return query

"""The activity log."""

import asyncio
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from starlette.responses import Response, StreamingResponse

from sayso.engine import story, views
from sayso.engine.activity_export import Export
from sayso.engine.slots import BusyError
from sayso.errors import not_found
from sayso.ids import ms_of
from sayso.server.api.exchange import Exchange, Page
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.problems import problem
from sayso.server.responses import json_response
from sayso.store.activity import Kind, activity
from sayso.store.activity_search import Search

if TYPE_CHECKING:
    from sayso.store.export_signatures import Signer

router = APIRouter(prefix="/activity", tags=["activity"])


class PublicKey(views.View, frozen=True):
    key: str
    pem: str


async def _search(
    exchange: Asking,
    kind: Annotated[Kind | None, Query(alias="type")] = None,
    status: str | None = None,
    tool: str | None = None,
    server: str | None = None,
    run_id: Annotated[str | None, Query(alias="runId")] = None,
    call_id: Annotated[str | None, Query(alias="callId")] = None,
    user: str | None = None,
    since: Annotated[datetime | None, Query(description="Inclusive. UTC, unless it has an offset.")] = None,
    until: Annotated[datetime | None, Query(description="Exclusive.")] = None,
) -> Search:
    exchange.require("user", "auditor")
    caller = exchange.caller
    if not caller.has("auditor"):
        # Asking for somebody else's finds nothing, as no user has the empty name.
        user = caller.user if user in (None, caller.user) else ""
    equal = {"type": kind, "status": status, "tool": tool, "server": server, "run_id": run_id, "actor": user}
    since_ms, until_ms = (ms_of(time) if time else None for time in (since, until))
    return Search(caller.tenant, equal | {"call_id": call_id}, since_ms, until_ms)


Searching = Annotated[Search, Depends(_search)]


@router.get("", **documented(Page[views.Activity]))
async def list_activity(
    exchange: Asking,
    search: Searching,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: Annotated[int | None, Query(ge=0, lt=2**62, description="The `next` of the page before.")] = None,
    order: Literal["desc", "asc"] = "desc",
) -> Response:
    """The tenant's activity for an auditor; for a user, their own."""
    rows = await exchange.read(
        partial(search.page, past_seq=cursor, limit=limit + 1, oldest_first=order == "asc")
    )
    following = str(rows[limit - 1].seq) if len(rows) > limit else None
    return json_response(Page([views.of_activity(row) for row in rows[:limit]], following))


@router.get("/summary", **documented(Page[dict[str, Any]]))
async def summarise_activity(exchange: Asking, search: Searching) -> Response:
    """Counts by type, status, server and tool, the largest first."""
    return json_response(Page(await exchange.read(search.summary), None))


@router.get("/export", **documented())
async def export_activity(
    exchange: Asking,
    search: Searching,
    file_format: Annotated[Literal["jsonl", "csv"], Query(alias="format")] = "jsonl",
    signed: Annotated[
        bool, Query(description="Check the chain, and add a last line: the signature.")
    ] = False,
) -> Response:
    """All the matching records as a download, oldest first. In CSV no cell can be a formula."""
    export = Export(exchange.services.agent.store, search, is_csv=file_format == "csv")
    if signed:
        exchange.require("auditor")
    body = export.signed(await _signer(exchange), exchange.caller.user) if signed else export.plain()
    headers = {
        "Content-Disposition": f"attachment; filename=activity.{file_format}",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(
        body, headers=headers, media_type="text/csv" if export.is_csv else "application/jsonl"
    )


@router.get("/public-key", **documented(PublicKey))
async def get_public_key(exchange: Asking) -> Response:
    """The key with which anybody can check a signed export."""
    exchange.require("user", "approver", "auditor")
    signer = await _signer(exchange)
    return json_response(PublicKey(signer.public_key, signer.public_pem))


@router.get("/{any_id}/story", **documented(story.Story))
async def tell_story(exchange: Asking, any_id: str) -> Response:
    """How a call came about and what became of it, by the id of the call, an approval or a record."""
    exchange.require("user", "auditor")
    caller, services = exchange.caller, exchange.services
    try:
        with services.stories.one_for(caller.tenant, caller.user):
            return json_response(await story.story_of(services.agent.store, caller, any_id))
    except BusyError as error:
        return problem(429, "rate_limited", str(error), {"Retry-After": "1"})


@router.get("/{activity_id}", **documented(views.Activity))
async def get_activity(exchange: Asking, activity_id: str) -> Response:
    """One record of the log."""
    caller, record = exchange.caller, await exchange.read(partial(activity.find, row_id=activity_id))
    if record is None or record.tenant != caller.tenant:
        raise not_found("record")
    if not (caller.has("auditor") or (record.actor == caller.user and caller.has("user"))):
        raise not_found("record")
    return json_response(views.of_activity(record))


async def _signer(exchange: Exchange) -> "Signer":
    """Its library takes long to import."""
    signatures = await asyncio.to_thread(import_module, "sayso.store.export_signatures")
    signer: Signer = signatures.Signer(exchange.services.agent.store.chain.key)
    return signer

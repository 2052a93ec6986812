"""The activity log."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from starlette.responses import Response

from sayso.engine import views
from sayso.errors import not_found
from sayso.server.api.exchange import Asking, Page
from sayso.server.api.openapi import documented
from sayso.server.responses import json_response
from sayso.store.activity import Kind, activity
from sayso.store.activity_search import Search

router = APIRouter(prefix="/activity", tags=["activity"])


async def _search(
    exchange: Asking,
    kind: Annotated[Kind | None, Query(alias="type")] = None,
    status: str | None = None,
    tool: str | None = None,
    server: str | None = None,
    run_id: Annotated[str | None, Query(alias="runId")] = None,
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
    return Search(caller.tenant, equal, _ms_of(since), _ms_of(until))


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


@router.get("/{activity_id}", **documented(views.Activity))
async def get_activity(exchange: Asking, activity_id: str) -> Response:
    caller, record = exchange.caller, await exchange.read(partial(activity.find, row_id=activity_id))
    if record is None or record.tenant != caller.tenant:
        raise not_found("record")
    if not (caller.has("auditor") or (record.actor == caller.user and caller.has("user"))):
        raise not_found("record")
    return json_response(views.of_activity(record))


def _ms_of(time: datetime | None) -> int | None:
    return None if time is None else round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)

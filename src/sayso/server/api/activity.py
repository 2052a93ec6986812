"""The activity log."""

import codecs
import csv
import io
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from sqlalchemy import Connection
from starlette.responses import Response, StreamingResponse

from sayso import jsontext
from sayso.engine import activity_table, views
from sayso.errors import not_found
from sayso.server.api.exchange import Asking, Page
from sayso.server.api.openapi import documented
from sayso.server.responses import json_response
from sayso.store.activity import Kind, activity
from sayso.store.activity_search import Search

router = APIRouter(prefix="/activity", tags=["activity"])
_EXPORTED_AT_ONCE = 200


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
    return Search(caller.tenant, equal | {"call_id": call_id}, _ms_of(since), _ms_of(until))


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
) -> Response:
    """All the matching records as a download, oldest first. In CSV no cell can be a formula."""
    is_csv = file_format == "csv"

    def batch_after(seq: int | None, connection: Connection) -> tuple[bytes, int | None]:
        rows = search.page(connection, past_seq=seq, limit=_EXPORTED_AT_ONCE, oldest_first=True)
        lines = [jsontext.encode(views.of_activity(row)) + b"\n" for row in rows]
        cells = (activity_table.cells_of(jsontext.loads(line, 2 * jsontext.MAX_DEPTH)) for line in lines)
        return _csv(*cells) if is_csv else b"".join(lines), rows[-1].seq if rows else None

    async def body() -> AsyncIterator[bytes]:
        # Without the byte order mark, a spreadsheet reads accents in the local code page.
        yield codecs.BOM_UTF8 + _csv(activity_table.COLUMNS) if is_csv else b""
        data, seq = await exchange.read(partial(batch_after, None))
        while seq is not None:
            yield data
            data, seq = await exchange.read(partial(batch_after, seq))

    headers = {
        "Content-Disposition": f"attachment; filename=activity.{file_format}",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(
        body(), headers=headers, media_type="text/csv" if is_csv else "application/jsonl"
    )


@router.get("/{activity_id}", **documented(views.Activity))
async def get_activity(exchange: Asking, activity_id: str) -> Response:
    caller, record = exchange.caller, await exchange.read(partial(activity.find, row_id=activity_id))
    if record is None or record.tenant != caller.tenant:
        raise not_found("record")
    if not (caller.has("auditor") or (record.actor == caller.user and caller.has("user"))):
        raise not_found("record")
    return json_response(views.of_activity(record))


def _csv(*rows: Sequence[str]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def _ms_of(time: datetime | None) -> int | None:
    return None if time is None else round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)

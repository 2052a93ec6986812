"""Calls that were sent, and resolving those whose outcome is unknown."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.durable import access
from sayso.errors import not_found
from sayso.gate import outcomes
from sayso.server.api.exchange import Body, Page, Remark
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking, Paged
from sayso.server.responses import json_response
from sayso.store.calls import calls

router = APIRouter(prefix="/calls", tags=["calls"])
CallStatus = Literal[
    "running", "waiting", "succeeded", "error", "outcome_unknown", "happened", "did_not_happen"
]


class WholeOutput(views.View, frozen=True):
    content: str


class Finding(Body):
    outcome: Literal["happened", "did_not_happen"]
    note: Remark = None


@router.get("", **documented(Page[views.Call]))
async def list_calls(
    exchange: Asking,
    paging: Paged,
    status: CallStatus | None = None,
    run_id: Annotated[str | None, Query(alias="runId")] = None,
) -> Response:
    """The tenant's calls for an approver or auditor; for a user, their own."""
    exchange.require("user", "approver", "auditor")
    caller = exchange.caller
    own = None if caller.has("approver", "auditor") else caller.user
    wanted = {"status": status, "run_id": run_id, "requested_by": own}
    rows = await exchange.read(lambda connection: paging.fetch(connection, calls, caller.tenant, **wanted))
    return paging.respond(rows, views.of_call)


@router.get("/{call_id}/output", **documented(WholeOutput))
async def get_output(exchange: Asking, call_id: str) -> Response:
    """The whole text of a result on a thread, of which the model and the events may have only a part."""

    def find(connection: Connection) -> WholeOutput:
        intent = calls.find(connection, call_id)
        if intent is None or intent.thread_id is None or intent.result is None:
            raise not_found("output")
        access.thread_for(connection, exchange.caller, intent.thread_id, called="output")
        return WholeOutput(intent.result.content)

    return json_response(await exchange.read(find))


@router.post("/{call_id}/resolve", **documented(views.Call, body=Finding))
async def resolve_call(exchange: Asking, call_id: str) -> Response:
    """Record what really happened. That lifts the guard against a repeat, and a paused run goes on."""
    await exchange.read(partial(outcomes.find_visible, caller=exchange.caller, call_id=call_id))
    exchange.require("approver")
    body = await exchange.body(Finding)
    resolve = partial(
        outcomes.resolve, caller=exchange.caller, call_id=call_id, outcome=body.outcome, note=body.note
    )
    return json_response(views.of_call(await exchange.transact(resolve)))

"""The caller, and one stream of what concerns them across threads."""

from contextlib import suppress
from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from sayso import events
from sayso.engine.views import View
from sayso.errors import RefusedError
from sayso.ids import now_ms
from sayso.server.api import event_payloads
from sayso.server.api.approvals import find_visible
from sayso.server.api.exchange import Asking
from sayso.server.api.openapi import documented
from sayso.server.api.streams import StreamResponse
from sayso.server.responses import EventStream, json_response
from sayso.store.runs import RunRef

router = APIRouter(tags=["caller"])
_ABOUT_APPROVALS = (events.ApprovalRequested, events.ApprovalResolved)
_ABOUT_RUNS = events.RunStarted | events.RunResumed | events.Ending


class Me(View, frozen=True):
    user: str
    tenant: str
    roles: list[str]


@router.get("/me", **documented(Me))
async def who_am_i(exchange: Asking) -> Response:
    caller = exchange.caller
    return json_response(
        Me(caller.user, caller.tenant, ["admin"] if caller.has_all_roles else sorted(caller.roles))
    )


@router.get("/events", **documented(streams=True))
async def stream_overview(exchange: Asking) -> Response:
    """Each start, pause and end of the caller's runs, and each change to an approval that they may see.

    It cannot be resumed, and ends if its client falls behind. After connecting, read the lists.
    """
    caller = exchange.caller
    if caller.roles <= {"mcp"}:
        exchange.require("user", "approver", "auditor")

    def may_concern(run: RunRef, fact: events.Fact) -> bool:
        is_own = run.user == caller.user and caller.has("user") and isinstance(fact, _ABOUT_RUNS)
        return run.tenant == caller.tenant and (is_own or isinstance(fact, _ABOUT_APPROVALS))

    async def produce(stream: EventStream) -> None:
        with exchange.services.feed.listen(may_concern) as mailbox:
            stream.comment("listening")
            while not mailbox.has_overflowed:
                for run, fact, seq in await mailbox.take():
                    with suppress(RefusedError):
                        if isinstance(fact, _ABOUT_APPROVALS):
                            await exchange.read(partial(find_visible, caller, fact.approval_id))
                        data = event_payloads.of_fact(fact, run.thread_id, run.id, seq, now_ms())
                        stream.add(data["type"].encode(), data)
                await stream.flush()

    return StreamResponse(exchange, produce, lambda *_: None)

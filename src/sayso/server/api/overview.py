"""One stream of what concerns the caller across threads."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query
from msgspec import UNSET
from sqlalchemy import Connection
from starlette.responses import Response

from sayso import events
from sayso.engine.durable import access
from sayso.errors import RefusedError
from sayso.gate.caller import CHATTING, Caller
from sayso.ids import timestamp
from sayso.server.api import event_payloads, streams
from sayso.server.api import event_types as shown
from sayso.server.api.approvals import find_visible
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import After, Asking
from sayso.server.responses import EventStream
from sayso.store.activity import Record
from sayso.store.news import News

router = APIRouter(tags=["events"])
_ABOUT_APPROVALS = (events.ApprovalRequested, events.ApprovalResolved)
_ABOUT_RUNS = events.RunStarted | events.RunResumed | events.Ending
_UNCERTAIN = ("outcome_unknown", "happened", "did_not_happen")


@router.get("/events", **documented(streams=True))
async def stream_overview(
    exchange: Asking,
    thread_id: Annotated[str | None, Query(alias="threadId", description="Also follow this thread.")] = None,
    after: After = None,
) -> Response:
    """Changes to the caller's threads and runs, and to the approvals and resources that they may see.

    Only the named thread's events can be resumed. It ends if its client falls behind. After connecting,
    read the lists.
    """
    caller, feed = exchange.caller, exchange.services.agent.feed
    exchange.require_a_person()
    resume_point = streams.resume_point(exchange, after)

    def check(connection: Connection, caller: Caller) -> None:
        if thread_id is not None:
            access.thread_for(connection, caller, thread_id)

    async def across_threads(stream: EventStream) -> None:
        with feed.listen(partial(_news, caller, thread_id)) as mailbox:
            stream.comment("listening")
            while not mailbox.has_overflowed:
                for event in await mailbox.take():
                    with suppress(RefusedError):
                        if isinstance(event, shown.ApprovalRequestedEvent | shown.ApprovalResolvedEvent):
                            await exchange.read(partial(find_visible, caller, event.approval_id))
                        streams.add(stream, caller, event, is_resumable=False)
                await stream.flush()

    producers: list[streams.Producer] = [across_threads]
    if thread_id is not None:
        await exchange.read(partial(check, caller=caller))
        producers.append(streams.thread_events(feed, caller, thread_id, resume_point))
    return streams.StreamResponse(exchange, producers, check)


def _news(caller: Caller, followed: str | None, news: News) -> Iterator[shown.ServerEvent]:
    now, own = news.now, caller.user if caller.has(*CHATTING) else None
    for run, fact in news.facts:
        is_wanted = isinstance(fact, _ABOUT_APPROVALS) or (run.user == own and isinstance(fact, _ABOUT_RUNS))
        if is_wanted and run.tenant == caller.tenant and (followed is None or run.thread_id != followed):
            seq = next((event.seq for event in news.stored if event.fact is fact), None)
            yield event_payloads.of_fact(fact, run.thread_id, run.id, run.parent_id, seq, now)
    for change, thread in news.thread_changes:
        if thread.tenant == caller.tenant and (thread.owner == own or thread.id == followed):
            state: dict[str, Any] = {
                name: getattr(thread, name) for name in ("title", "status", "pinned", "archived", "unread")
            }
            state |= {"at": timestamp(now), "active_at": timestamp(thread.active_at)}
            yield shown.ThreadUpdatedEvent(thread_id=thread.id, change=change, **state)
    for one in news.resource_changes:
        is_theirs = (own and one.owner in (own, None)) or (followed and one.thread_id == followed)
        if one.tenant in (caller.tenant, None) and is_theirs:
            thread_id = one.thread_id or UNSET
            yield shown.ResourceUpdatedEvent(
                one.kind, one.id, one.status, one.detail, thread_id, at=timestamp(now)
            )
    for record in news.activity:
        if update := _resource_update(caller, record, now):
            yield update


def _resource_update(caller: Caller, record: Record, now: int) -> shown.ResourceUpdatedEvent | None:
    is_involved = record.actor == caller.user or caller.has("approver", "auditor")
    is_visible = record.tenant == caller.tenant and is_involved
    update = partial(shown.ResourceUpdatedEvent, status=record.status, at=timestamp(now))
    if record.type == "server" and caller.has("user", "approver", "auditor"):
        return update(kind="server", id=record.server or "", detail=record.tool)
    if is_visible and record.status in ("granted", "grant_revoked"):
        return update(kind="grant", id=record.rule or "", detail=record.tool)
    if is_visible and record.type == "tool_call" and record.status in _UNCERTAIN:
        return update(kind="call", id=record.call_id or "", detail=record.tool)
    return None

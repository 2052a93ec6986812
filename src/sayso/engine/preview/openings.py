"""What a thread has previewed, as its journal tells it."""

from dataclasses import dataclass

from msgspec import convert
from sqlalchemy import Connection, select

from sayso.engine.durable.folding import is_within, living_spans
from sayso.events import BackgroundUpdated, Fact, ToolFinished
from sayso.store import events as journal
from sayso.store.news import ResourceChange
from sayso.store.runs import Thread, threads
from sayso.store.store import Transaction
from sayso.store.tables import events
from sayso.tools.builtin.open_preview import OpenPreview, PreviewResult

MAX_LISTED = 20
_MAX_SEARCHED = 200


@dataclass(frozen=True, slots=True)
class Opening:
    seq: int
    at: int
    call_id: str
    shown: PreviewResult


def latest(connection: Connection, thread: Thread) -> list[Opening]:
    """Newest first, each page or server once, and none from a turn that was rewound."""
    c, found = events.c, dict[PreviewResult, Opening]()
    spans = living_spans(connection, thread, thread.last_seq)
    query = select(c.seq).where(c.thread_id == thread.id, c.fact.contains('"data":{"kind":"preview"'))
    for seq in connection.scalars(query.order_by(c.seq.desc()).limit(_MAX_SEARCHED)).all():
        if is_within(spans, seq) and (one := find(connection, thread, seq)):
            found.setdefault(one.shown, one)
    return list(found.values())[:MAX_LISTED]


def find(connection: Connection, thread: Thread, seq: int) -> Opening | None:
    # A restored backup may end before it.
    if seq > thread.last_seq:
        return None
    event = journal.find(connection, thread.id, seq)
    if isinstance(event.fact, ToolFinished) and (shown := _shown_by(event.fact)):
        return Opening(seq, event.at, event.fact.call.id, shown)
    return None


def tell_watchers(transaction: Transaction) -> None:
    """Of each preview that this transaction opens, or whose process it ends."""
    connection = transaction.connection
    for event in transaction.stored:
        fact = event.fact
        has_ended = (
            isinstance(fact, BackgroundUpdated) and fact.kind == "process" and fact.status != "running"
        )
        if not (has_ended or _shown_by(fact)):
            continue
        thread = threads.get(connection, event.thread_id)
        about = (thread.tenant, thread.owner, thread.id)
        if isinstance(fact, ToolFinished):
            transaction.resource_changes.append(ResourceChange(*about, "preview", fact.call.id, "ready"))
        elif isinstance(fact, BackgroundUpdated):
            transaction.resource_changes += [
                ResourceChange(*about, "preview", one.call_id, "ended")
                for one in latest(connection, thread)
                if one.shown.process_id == fact.id
            ]


def _shown_by(fact: Fact) -> PreviewResult | None:
    if isinstance(fact, ToolFinished) and fact.call.name == OpenPreview.name and fact.result.data:
        return convert(fact.result.data, PreviewResult)
    return None

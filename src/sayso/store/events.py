"""The stored journal: each thread's facts under a sequence number without gaps."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TypeVar

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, bindparam, select, update

from sayso import jsontext
from sayso.events import ONGOING, BackgroundUpdated, Fact, RunCompleted, RunFailed, Standing, TasksUpdated
from sayso.store import runs
from sayso.store.prepared import PlainInsert, Prepared
from sayso.store.tables import events, threads

Kind = TypeVar("Kind", bound=msgspec.Struct)

PAGE_SIZE = 200
_MAX_PAGE_CHARS = 1024 * 1024
_BACKWARDS_AT_ONCE = 100


class StoredEvent(msgspec.Struct, frozen=True):
    thread_id: str
    seq: int
    run_id: str
    at: int
    fact: Fact
    parent_run_id: str | None = None


_decode = msgspec.json.Decoder(Fact, float_hook=Decimal).decode
_INSERT = PlainInsert(events)
_TAKE_NUMBERS = Prepared(
    update(threads)
    .where(threads.c.id == bindparam("thread_id"))
    .values(last_seq=threads.c.last_seq + bindparam("count"), updated_at=bindparam("at"))
    .returning(threads.c.last_seq)
)
_OF_THREAD = select(events).where(events.c.thread_id == bindparam("thread_id"))
_AFTER = Prepared(_OF_THREAD.where(events.c.seq > bindparam("after")).order_by(events.c.seq).limit(PAGE_SIZE))
_BACKWARDS = _OF_THREAD.where(events.c.seq.between(bindparam("first"), bindparam("last"))).order_by(
    events.c.seq.desc()
)


def append(
    connection: Connection, thread_id: str, facts: list[tuple[runs.RunRef, Fact]], at: int
) -> list[StoredEvent]:
    [taken] = _TAKE_NUMBERS.rows(connection, {"thread_id": thread_id, "count": len(facts), "at": at})
    stored = [
        StoredEvent(thread_id, seq, run.id, at, fact, run.parent_id)
        for seq, (run, fact) in enumerate(facts, taken["last_seq"] - len(facts) + 1)
    ]
    rows = [
        (thread_id, one.seq, one.run_id, at, jsontext.dumps(one.fact), one.parent_run_id) for one in stored
    ]
    _INSERT.run(connection, rows)
    if changes := dict(filter(None, map(_change_of_standing, stored))):
        merged = runs.threads.get(connection, thread_id).standing | changes
        runs.threads.set(connection, thread_id, standing={key: seq for key, seq in merged.items() if seq})
    return stored


def standing_key(kind: type[msgspec.Struct], subject: str | None = None) -> str:
    """Its key in a thread's `standing`. The subject is a child run, or a piece of background work."""
    tag = str(kind.__struct_config__.tag)
    return f"{tag}:{subject}" if subject else tag


def _change_of_standing(event: StoredEvent) -> tuple[str, int | None] | None:
    fact, child = event.fact, event.run_id if event.parent_run_id else None
    if isinstance(fact, BackgroundUpdated):
        return standing_key(BackgroundUpdated, fact.id), event.seq if fact.status in ONGOING else None
    if child and isinstance(fact, RunCompleted | RunFailed):
        return standing_key(TasksUpdated, child), None
    return (standing_key(type(fact), child), event.seq) if isinstance(fact, Standing) else None


def standing(
    connection: Connection, thread: runs.Thread, kind: type[Kind], subject: str | None = None
) -> Kind | None:
    seq = thread.standing.get(standing_key(kind, subject))
    fact = find(connection, thread.id, seq).fact if seq else None
    return fact if isinstance(fact, kind) else None


def _event(row: Row[Any]) -> StoredEvent:
    return StoredEvent(row.thread_id, row.seq, row.run_id, row.at, _decode(row.fact), row.parent_run_id)


def find(connection: Connection, thread_id: str, seq: int) -> StoredEvent:
    row = connection.execute(_OF_THREAD.where(events.c.seq == seq), {"thread_id": thread_id}).one()
    return _event(row)


def backwards(connection: Connection, thread_id: str, before: int) -> Iterator[tuple[StoredEvent, int]]:
    """Each event with its size."""
    while before > 1:
        # In pages, because PostgreSQL sends all of a result, and the caller seldom wants much.
        span = {"thread_id": thread_id, "first": before - _BACKWARDS_AT_ONCE, "last": before - 1}
        with connection.execute(_BACKWARDS, span) as rows:
            for row in rows:
                yield _event(row), len(row.fact)
        before -= _BACKWARDS_AT_ONCE


def is_of(kind: type[msgspec.Struct]) -> ColumnElement[bool]:
    """A fact's JSON begins with its tag."""
    return events.c.fact.startswith(f'{{"type":"{kind.__struct_config__.tag}"', autoescape=True)


def last_in(
    connection: Connection, thread_id: str, kind: type[Kind], after: int, until: int
) -> StoredEvent | None:
    """Of the thread itself, not of a child run."""
    wanted = (events.c.seq > after, events.c.seq <= until, events.c.parent_run_id.is_(None), is_of(kind))
    query = _OF_THREAD.where(*wanted).order_by(events.c.seq.desc()).limit(1)
    return next(map(_event, connection.execute(query, {"thread_id": thread_id}).all()), None)


def of_kind(connection: Connection, thread_id: str, kind: type[Kind]) -> Iterator[tuple[StoredEvent, Kind]]:
    query = _OF_THREAD.where(is_of(kind)).order_by(events.c.seq)
    for row in connection.execute(query, {"thread_id": thread_id}):
        if isinstance((event := _event(row)).fact, kind):
            yield event, event.fact


def latest(connection: Connection, thread_id: str, kind: type[Kind], until: int) -> Kind | None:
    """Of the thread itself, not of a child run."""
    event = last_in(connection, thread_id, kind, 0, until)
    return event.fact if event and isinstance(event.fact, kind) else None


def page_after(connection: Connection, thread_id: str, after: int) -> list[StoredEvent]:
    """The next events, bounded in count and size. Only an empty page means that there are no more."""
    page, chars = [], 0
    with _AFTER.cursor(connection, {"thread_id": thread_id, "after": after}) as rows:
        for _, seq, run_id, at, fact, parent_run_id in rows:
            page.append(StoredEvent(thread_id, seq, run_id, at, _decode(fact), parent_run_id))
            if (chars := chars + len(fact)) > _MAX_PAGE_CHARS:
                break
    return page


def replay(connection: Connection, thread_id: str, after: int = 0) -> Iterator[StoredEvent]:
    while page := page_after(connection, thread_id, after):
        yield from page
        after = page[-1].seq

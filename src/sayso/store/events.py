"""The stored journal: each thread's facts under a sequence number without gaps."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from sayso import jsontext
from sayso.events import Fact, Standing
from sayso.store import runs
from sayso.store.prepared import Prepared
from sayso.store.tables import events, threads

Kind = TypeVar("Kind", bound=msgspec.Struct)

PAGE_SIZE = 200
_MAX_PAGE_CHARS = 1024 * 1024


class StoredEvent(msgspec.Struct, frozen=True):
    thread_id: str
    seq: int
    run_id: str
    at: int
    fact: Fact


_decode = msgspec.json.Decoder(Fact, float_hook=Decimal).decode
_INSERT = Prepared(insert(events))
_TAKE_NUMBERS = Prepared(
    update(threads)
    .where(threads.c.id == bindparam("thread_id"))
    .values(last_seq=threads.c.last_seq + bindparam("count"), updated_at=bindparam("at"))
    .returning(threads.c.last_seq)
)
_OF_THREAD = select(events).where(events.c.thread_id == bindparam("thread_id"))
_AFTER = _OF_THREAD.where(events.c.seq > bindparam("after")).order_by(events.c.seq).limit(PAGE_SIZE)


def append(
    connection: Connection, thread_id: str, facts: list[tuple[str, Fact]], at: int
) -> list[StoredEvent]:
    """Each fact comes with the id of its run."""
    [taken] = _TAKE_NUMBERS.rows(connection, {"thread_id": thread_id, "count": len(facts), "at": at})
    stored = [
        StoredEvent(thread_id, seq, run_id, at, fact)
        for seq, (run_id, fact) in enumerate(facts, taken["last_seq"] - len(facts) + 1)
    ]
    for one in stored:
        _INSERT.run(connection, msgspec.structs.asdict(one) | {"fact": jsontext.dumps(one.fact)})
    if latest := {
        str(one.fact.__struct_config__.tag): one.seq for one in stored if isinstance(one.fact, Standing)
    }:
        earlier = runs.threads.get(connection, thread_id).standing
        runs.threads.set(connection, thread_id, standing=earlier | latest)
    return stored


def find(connection: Connection, thread_id: str, seq: int) -> StoredEvent:
    row = connection.execute(_OF_THREAD.where(events.c.seq == seq), {"thread_id": thread_id}).one()
    return StoredEvent(thread_id, seq, row.run_id, row.at, _decode(row.fact))


def backwards(connection: Connection, thread_id: str, before: int) -> Iterator[tuple[StoredEvent, int]]:
    """Each event with its size."""
    query = _OF_THREAD.where(events.c.seq < before).order_by(events.c.seq.desc())
    with connection.execute(query, {"thread_id": thread_id}) as rows:
        for row in rows:
            yield StoredEvent(thread_id, row.seq, row.run_id, row.at, _decode(row.fact)), len(row.fact)


def of_kind(connection: Connection, thread_id: str, kind: type[Kind]) -> Iterator[tuple[str, Kind]]:
    """Each with the id of its run."""
    is_of_kind = events.c.fact.startswith(f'{{"type":"{kind.__struct_config__.tag}"', autoescape=True)
    query = _OF_THREAD.where(is_of_kind).order_by(events.c.seq)
    for row in connection.execute(query, {"thread_id": thread_id}):
        if isinstance(fact := _decode(row.fact), kind):
            yield row.run_id, fact


def page_after(connection: Connection, thread_id: str, after: int) -> list[StoredEvent]:
    """The next events, bounded in count and size. Only an empty page means that there are no more."""
    page, chars = [], 0
    with connection.execute(_AFTER, {"thread_id": thread_id, "after": after}) as rows:
        for row in rows:
            page.append(StoredEvent(thread_id, row.seq, row.run_id, row.at, _decode(row.fact)))
            if (chars := chars + len(row.fact)) > _MAX_PAGE_CHARS:
                break
    return page


def replay(connection: Connection, thread_id: str, after: int = 0) -> Iterator[StoredEvent]:
    while page := page_after(connection, thread_id, after):
        yield from page
        after = page[-1].seq


def erase(connection: Connection, thread_id: str) -> None:
    connection.execute(delete(events).where(events.c.thread_id == thread_id))

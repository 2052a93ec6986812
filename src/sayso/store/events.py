"""The stored journal: each thread's facts under a sequence number without gaps."""

from collections.abc import Iterator
from decimal import Decimal

import msgspec
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from sayso import jsontext
from sayso.events import Fact
from sayso.store.prepared import Prepared
from sayso.store.tables import events, threads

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
_AFTER = (
    select(events)
    .where(events.c.thread_id == bindparam("thread_id"), events.c.seq > bindparam("after"))
    .order_by(events.c.seq)
    .limit(PAGE_SIZE)
)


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
    return stored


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

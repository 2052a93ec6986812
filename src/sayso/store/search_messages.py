"""The messages in a journal, as search shows them: what people and the main agent said to each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, select

from sayso.events import ModelReplied, UserSpoke
from sayso.messages import text_of
from sayso.store.events import is_of
from sayso.store.prepared import Prepared
from sayso.store.runs import Thread
from sayso.store.tables import events

MAX_TEXT_CHARS = 100_000
# PostgreSQL sends all of a result, and the caller seldom wants much.
_READ_AT_ONCE = 64
_SPOKEN = ("user", "steer", "schedule", "trigger")
_decode = msgspec.json.Decoder(UserSpoke | ModelReplied, float_hook=Decimal).decode
_MESSAGES = select(events.c.seq, events.c.run_id, events.c.at, events.c.fact).where(
    events.c.thread_id == bindparam("thread_id"),
    events.c.parent_run_id.is_(None),
    is_of(UserSpoke) | is_of(ModelReplied),
)
_AT = Prepared(_MESSAGES.where(events.c.seq == bindparam("seq")))


@dataclass(frozen=True, slots=True)
class Hit:
    thread_id: str
    title: str
    seq: int
    message_id: str
    role: Literal["user", "assistant"]
    at: int
    """In milliseconds since the epoch."""
    text: str
    """The whole message, up to `MAX_TEXT_CHARS`."""


def message_at(connection: Connection, thread: Thread, seq: int) -> Hit | None:
    rows = _AT.rows(connection, {"thread_id": thread.id, "seq": seq})
    return _message(thread, **rows[0]) if rows else None


def messages_in(
    connection: Connection,
    thread: Thread,
    spans: list[tuple[int, int]],
    *conditions: ColumnElement[bool],
    backwards: bool = False,
) -> Iterator[Hit]:
    """A span is the events after its first number, up to and with its second."""
    query = _MESSAGES.where(*conditions).order_by(events.c.seq.desc() if backwards else events.c.seq)
    for after, last in reversed(spans) if backwards else spans:
        while after < last:
            in_span = query.where(events.c.seq > after, events.c.seq <= last).limit(_READ_AT_ONCE)
            count = 0
            with connection.execute(in_span, {"thread_id": thread.id}) as rows:
                for row in rows:
                    count += 1
                    after, last = (after, row.seq - 1) if backwards else (row.seq, last)
                    if message := _message(thread, *row):
                        yield message
            if count < _READ_AT_ONCE:
                break


def _message(thread: Thread, seq: int, run_id: str, at: int, fact: Any) -> Hit | None:
    role: Literal["user", "assistant"]
    match said := _decode(fact):
        case ModelReplied():
            role, message_id, text = "assistant", f"{run_id}-{said.step}", text_of(said.reply.message, "\n")
        case UserSpoke() if said.origin in _SPOKEN:
            role, message_id, text = "user", f"{run_id}-in{seq}", text_of(said.message, "\n")
        case _:
            return None
    if not text.strip():
        return None
    return Hit(thread.id, thread.title, seq, message_id, role, at, text[:MAX_TEXT_CHARS])

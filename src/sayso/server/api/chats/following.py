"""Watching runs for a front end, until they end or wait for its user."""

from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import aclosing
from functools import partial

from sqlalchemy import Connection
from starlette.responses import Response

from sayso import events, jsontext
from sayso.engine.chats import waits
from sayso.engine.chats.waits import Wait
from sayso.engine.durable import access
from sayso.engine.durable.channel import Item
from sayso.gate.caller import Caller
from sayso.ids import now_ms
from sayso.server.api.chats.narration import Narrator
from sayso.server.api.chats.opening import Opening
from sayso.server.api.event_payloads import of_fact
from sayso.server.api.event_types import ServerEvent
from sayso.server.api.exchange import Exchange
from sayso.server.api.streams import Producer, StreamResponse
from sayso.server.responses import EventStream
from sayso.store.events import StoredEvent
from sayso.store.runs import RunRow

_CUT_SHORT = "The stream has ended before the run, which goes on. Reconnect to get the rest."


class Outlet:
    """Where a writer's JSON goes. It exists before the response does."""

    _stream: EventStream

    def __init__(self, headers: Sequence[tuple[bytes, bytes]] = (), last_line: bytes = b"") -> None:
        self._headers = headers
        self._last_line = last_line
        self._is_whole = False

    def add(self, value: object) -> None:
        self._stream.add_data(jsontext.encode(value))

    def respond(
        self, exchange: Exchange, opening: Opening, produce: Producer, fail: Callable[[str], None]
    ) -> Response:
        """Clients take any clean end for the run's, so `fail` tells of one that is not."""

        async def produce_all(stream: EventStream) -> None:
            self._stream = stream
            await produce(stream)
            self._is_whole = True

        def last_words(stream: EventStream) -> None:
            if not self._is_whole:
                fail(_CUT_SHORT)
            if self._last_line:
                stream.add_data(self._last_line)

        def check(connection: Connection, caller: Caller) -> None:
            if opening.runs:
                access.thread_for(connection, caller, opening.runs[0].thread_id)

        return StreamResponse(exchange, [produce_all], check, self._headers, last_words)


def recount(narrator: Narrator, past: Iterable[StoredEvent]) -> None:
    """Every run among these events."""
    for event in past:
        if isinstance(event.fact, events.RunStarted) and event.parent_run_id is None:
            narrator.turn_to(event.thread_id, event.run_id)
        narrator.tell(event)


async def follow(
    exchange: Exchange, stream: EventStream, narrator: Narrator, row: RunRow, after: int
) -> list[Wait]:
    """Gives what the run needs of the caller, or nothing once it has ended."""
    feed, seen = exchange.services.agent.feed, after
    narrator.turn_to(row.thread_id, row.id)
    if narrator.ending:
        return []
    await stream.flush()
    source: AsyncGenerator[Sequence[Item]]
    source = feed.stored_after(row.thread_id, after) if row.ending else feed.follow(row.thread_id, after)
    checked = None
    async with aclosing(source) as batches:
        async for batch in batches:
            for item in batch:
                narrator.tell(item)
                seen = item.seq if isinstance(item, StoredEvent) else seen
            if narrator.ending:
                return []
            await stream.flush()
            if narrator.is_paused and checked != seen:
                checked = seen
                find = partial(waits.for_caller_alone, caller=exchange.caller, run_id=row.id, seen_seq=seen)
                if found := await exchange.read(find):
                    return found
    # Its end is not among the events where a rewind or a fork has left that out.
    assert row.ending
    narrator.tell(StoredEvent(row.thread_id, seen, row.id, row.finished_at or 0, row.ending))
    return []


def notices_of(ignored: Sequence[str], opening: Opening) -> list[ServerEvent]:
    texts = list(opening.remarks)
    if ignored:
        texts.append(
            f"Only the server's file sets the agent's prompt and tools. Ignored: {', '.join(ignored)}."
        )
    return [of_fact(events.Noticed("input_ignored", text), None, "", None, None, now_ms()) for text in texts]

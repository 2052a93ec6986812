"""Event streams. They only watch: nothing that happens to one touches a run."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing, suppress
from functools import partial

from sqlalchemy import Connection
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from sayso import events
from sayso.engine.durable import access, family
from sayso.engine.durable.channel import Item
from sayso.engine.durable.feed import Feed
from sayso.errors import RefusedError, SaysoError, StoreUnavailableError
from sayso.gate.caller import Caller
from sayso.server.api import event_payloads, outside_view
from sayso.server.api.event_types import ServerEvent
from sayso.server.api.exchange import Exchange, invalid_request, is_number
from sayso.server.responses import EventStream
from sayso.store.events import StoredEvent
from sayso.store.runs import RunRow

Producer = Callable[[EventStream], Awaitable[None]]
_MAX_SEQ_DIGITS = 18


class StreamResponse(Response):
    """Ends when a producer does, the client leaves, the server stops, or the caller may no longer watch."""

    def __init__(
        self,
        exchange: Exchange,
        producers: Sequence[Producer],
        check: Callable[[Connection, Caller], object],
        headers: Sequence[tuple[bytes, bytes]] = (),
        last_words: Callable[[EventStream], None] | None = None,
        ends_by_itself: bool = False,
    ) -> None:
        super().__init__()
        self._own_headers = headers
        self._last_words = last_words
        self._ends_by_itself = ends_by_itself
        self._exchange = exchange
        self._producers = producers
        self._check = check
        self._heartbeat = exchange.services.agent.config.settings.server.heartbeat

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stream = EventStream(send, self._heartbeat)
        await stream.open(self._own_headers)
        endings = (
            *(produce(stream) for produce in self._producers),
            departure(receive),
            *(() if self._ends_by_itself else [self._exchange.services.stopping.wait()]),
            self._expulsion(),
        )
        tasks = [asyncio.ensure_future(ending) for ending in endings]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            stream.stop_heartbeat()
            for task in tasks:
                task.cancel()
        # A client that reconnects gets its 503 then.
        with suppress(StoreUnavailableError):
            for task in done:
                task.result()
        if self._last_words:
            self._last_words(stream)
        await stream.flush(last=True)

    def _check_as(self, caller: Caller, connection: Connection) -> None:
        self._check(connection, caller)

    async def _expulsion(self) -> None:
        """A stream can last for days, so a revoked key or an expired token has to end it."""
        exchange = self._exchange
        while True:
            await asyncio.sleep(self._heartbeat)
            try:
                caller = await exchange.services.identities.identify_for_api(exchange.request)
                if caller is None:
                    return
                await exchange.read(partial(self._check_as, caller))
            except RefusedError:
                return
            except SaysoError:
                continue


def resume_point(exchange: Exchange, after: int | None) -> int:
    written = exchange.request.headers.get("last-event-id", "").strip()
    if written and not is_number(written, _MAX_SEQ_DIGITS):
        raise invalid_request("Last-Event-ID must be the id of an event: a whole number.")
    return int(written) if written else after or 0


def thread_events(feed: Feed, caller: Caller, thread_id: str, after: int) -> Producer:
    async def produce(stream: EventStream) -> None:
        async with aclosing(feed.follow(thread_id, after)) as batches:
            async for batch in batches:
                for item in batch:
                    add(stream, caller, event_payloads.of_item(item))
                await stream.flush()

    return produce


async def resume_run(exchange: Exchange, watcher: Caller, row: RunRow, after: int) -> Response:
    """For a run that may have children already."""
    return of_run(
        exchange, watcher, row, after, await exchange.read(partial(family.ids_of_tree, run_id=row.id))
    )


def of_run(exchange: Exchange, watcher: Caller, row: RunRow, after: int, tree: Iterable[str]) -> Response:
    produce = _run_events(exchange.services.agent.feed, watcher, row, after, tree)
    check = partial(access.run_for, run_id=row.id)
    return StreamResponse(exchange, [produce], check, ends_by_itself=row.finished_at is not None)


def _run_events(feed: Feed, caller: Caller, row: RunRow, after: int, tree: Iterable[str]) -> Producer:
    """With those of its children, at any depth. `tree` has the ids of all that exist so far."""
    after, shown = max(after, row.after_seq), set(tree)

    async def produce(stream: EventStream) -> None:
        source: AsyncGenerator[Sequence[Item]]
        source = (
            feed.stored_after(row.thread_id, after) if row.finished_at else feed.follow(row.thread_id, after)
        )
        async with aclosing(source) as batches:
            async for batch in batches:
                for item in batch:
                    if item.run_id in shown or item.parent_run_id in shown:
                        shown.add(item.run_id)
                        add(stream, caller, event_payloads.of_item(item))
                    if isinstance(item, StoredEvent) and _is_ending_of(item, row):
                        return
                await stream.flush()

    return produce


def _is_ending_of(event: StoredEvent, row: RunRow) -> bool:
    return event.run_id == row.id and isinstance(event.fact, events.RunCompleted | events.RunFailed)


def add(stream: EventStream, caller: Caller, whole: ServerEvent, *, is_resumable: bool = True) -> None:
    if event := outside_view.event_for(caller, whole):
        event_id = getattr(event, "seq", None) if is_resumable else None
        stream.add(str(event.__struct_config__.tag).encode(), event, event_id)


async def departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass

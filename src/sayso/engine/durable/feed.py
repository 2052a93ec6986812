"""Getting a thread's events to whoever watches it: the stored ones, then the text so far, then what comes.

A run never waits for a watcher. One that falls too far behind loses its place in the live stream,
and catches up from the store.
"""

from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing, contextmanager
from functools import partial
from typing import Any, TypeVar

from msgspec import structs

from sayso import events
from sayso.engine.durable.channel import (
    SETTLING,
    Channel,
    Item,
    LiveItem,
    Mailbox,
    Settled,
    Watcher,
    is_tool_report,
)
from sayso.engine.durable.relay import Relay
from sayso.store.events import StoredEvent, page_after
from sayso.store.news import News
from sayso.store.store import Store

T = TypeVar("T")


class Feed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._channels: dict[str, Channel] = {}
        self._listeners: dict[Mailbox[Any], Callable[[News], Iterable[Any]]] = {}
        self.relay = Relay(store, store.bus, self._channels) if store.bus else None
        store.after_any_commit.append(self._publish)
        if store.bus:
            store.bus.on_gap.append(self._start_over)

    @contextmanager
    def channel(self, thread_id: str, own_run: str | None = None) -> Iterator[Channel]:
        """It exists only while a run or a watcher uses it, so a waiting run costs no memory."""
        channel = self._channels.get(thread_id) or self._channels.setdefault(thread_id, Channel())
        channel.users += 1
        channel.own_runs.update([own_run] if own_run else ())
        try:
            yield channel
        finally:
            channel.users -= 1
            channel.own_runs.discard(own_run)
            if not channel.users:
                del self._channels[thread_id]

    def show(self, item: LiveItem) -> None:
        if channel := self._channels.get(item.thread_id):
            channel.publish(item)
        if self.relay:
            self.relay.pass_on(item)

    async def texts_so_far(self, thread_id: str) -> dict[str, tuple[int, str]]:
        """By run: the step that its model is writing, and the text."""
        with self.channel(thread_id) as channel:
            if self.relay:
                await self.relay.catch_up(thread_id)
            return {
                run_id: (
                    draft[0].step,
                    "".join(one.event.text for one in draft if isinstance(one.event, events.TextStreamed)),
                )
                for run_id, draft in channel.drafts.items()
            }

    async def stored_after(self, thread_id: str, after: int) -> AsyncGenerator[list[StoredEvent]]:
        while page := await self._store.read(partial(page_after, thread_id=thread_id, after=after)):
            after = page[-1].seq
            yield page

    async def follow(self, thread_id: str, after: int) -> AsyncGenerator[list[Item]]:
        """Batches of all that comes after that event, without end."""
        place = _Place(after, Settled() if self.relay else None)
        with self.channel(thread_id) as channel:
            while True:
                watcher, so_far = Watcher(channel.last_seq), channel.unsettled
                channel.watchers.add(watcher)
                try:
                    if self.relay:
                        self.relay.ask_for(thread_id)
                    async with aclosing(self._backlog(channel, thread_id, watcher, place.seq)) as pages:
                        async for page in pages:
                            yield place.pass_over(page)
                    yield place.pass_over(so_far)
                    while not watcher.mailbox.has_overflowed:
                        yield place.pass_over(await watcher.mailbox.take())
                finally:
                    channel.watchers.discard(watcher)
                yield place.discard_unsettled()

    async def _backlog(
        self, channel: Channel, thread_id: str, watcher: Watcher, after: int
    ) -> AsyncGenerator[list[StoredEvent]]:
        if channel.opening and channel.opening[0].seq == after + 1:
            yield channel.opening
            return
        async for page in self.stored_after(thread_id, after):
            yield [event for event in page if watcher.horizon is None or event.seq <= watcher.horizon]
            if watcher.horizon is not None and page[-1].seq >= watcher.horizon:
                return

    @contextmanager
    def listen(self, pick: Callable[[News], Iterable[T]]) -> Iterator[Mailbox[T]]:
        """Whatever `pick` finds in each commit from now on."""
        mailbox: Mailbox[T] = Mailbox()
        self._listeners[mailbox] = pick
        try:
            yield mailbox
        finally:
            del self._listeners[mailbox]

    def _start_over(self) -> None:
        for channel in self._channels.values():
            channel.start_over()
        for mailbox in self._listeners:
            mailbox.overflow()

    def _publish(self, news: News) -> None:
        for event in news.stored:
            if channel := self._channels.get(event.thread_id):
                channel.publish(event)
        for mailbox, pick in self._listeners.items():
            for item in pick(news):
                mailbox.put(item)


class _Place:
    """What one watcher has been given."""

    def __init__(self, seq: int, settled: Settled | None) -> None:
        """`settled` is for replicas, where the store can be ahead of what has been heard from the others."""
        self.seq = seq
        self._settled = settled
        self._unsettled: dict[str, LiveItem] = {}

    def pass_over(self, items: Iterable[Item]) -> list[Item]:
        """Those that are new to it."""
        fresh: list[Item] = []
        for item in items:
            if isinstance(item, LiveItem):
                if self._settled and self._settled.covers(item):
                    continue
                if not is_tool_report(item):
                    self._unsettled[item.run_id] = item
            elif item.seq <= self.seq:
                continue
            else:
                self.seq = item.seq
                if self._settled:
                    self._settled.note(item)
                if isinstance(item.fact, SETTLING):
                    self._unsettled.pop(item.run_id, None)
            fresh.append(item)
        return fresh

    def discard_unsettled(self) -> list[Item]:
        """It holds the start of a message, and is about to get all of it again."""
        begun, self._unsettled = self._unsettled, {}
        return [structs.replace(one, offset=0, event=events.ReplyDiscarded()) for one in begun.values()]

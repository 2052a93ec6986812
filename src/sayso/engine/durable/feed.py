"""Getting a thread's events to whoever watches it: the stored ones, then the text so far, then what comes.

A run never waits for a watcher. One that falls too far behind loses its place in the live stream,
and catches up from the store.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import Struct

from sayso import events
from sayso.store.events import StoredEvent, page_after
from sayso.store.store import Store, Transaction

T = TypeVar("T")

_MAX_WAITING = 4096
_SETTLING = events.ModelReplied | events.RunResumed | events.RunCompleted | events.RunFailed


class LiveItem(Struct, frozen=True):
    thread_id: str
    run_id: str
    step: int
    offset: int
    """How many characters of its kind the same message had before it."""
    event: events.TextStreamed | events.ReasoningStreamed | events.ToolProgressed | events.ReplyDiscarded


Item = StoredEvent | LiveItem


class Mailbox(Generic[T]):
    def __init__(self) -> None:
        self._items: list[T] = []
        self._ready = asyncio.Event()
        self.has_overflowed = False

    def put(self, item: T) -> None:
        self.has_overflowed = self.has_overflowed or len(self._items) >= _MAX_WAITING
        if self.has_overflowed:
            self._items.clear()
        else:
            self._items.append(item)
        self._ready.set()

    async def take(self) -> list[T]:
        """All that has come. Empty once it has overflowed."""
        await self._ready.wait()
        self._ready.clear()
        items, self._items = self._items, []
        return items


@dataclass(eq=False)
class _Watcher:
    horizon: int | None
    """Events up to here are read from the store. Later ones come by mailbox, in order with the text."""
    mailbox: Mailbox[Item] = field(default_factory=Mailbox)


@dataclass
class Channel:
    users: int = 0
    watchers: set[_Watcher] = field(default_factory=set)
    draft: list[LiveItem] = field(default_factory=list)
    """What has been streamed of the message that the model is writing."""
    last_seq: int | None = None

    def publish(self, item: Item) -> None:
        if isinstance(item, StoredEvent):
            self.last_seq = item.seq
            if isinstance(item.fact, _SETTLING) and self.draft and self.draft[0].run_id == item.run_id:
                self.draft = []
        elif isinstance(item.event, events.ReplyDiscarded):
            self.draft = []
        elif not _is_tool_report(item):
            self.draft.append(item)
        for watcher in self.watchers:
            if watcher.horizon is None and isinstance(item, StoredEvent):
                watcher.horizon = item.seq - 1
            watcher.mailbox.put(item)


class Feed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._channels: dict[str, Channel] = {}
        self._listeners: dict[Mailbox[Any], Callable[[Transaction], Iterable[Any]]] = {}
        store.after_commit.append(self._publish)

    @contextmanager
    def channel(self, thread_id: str) -> Iterator[Channel]:
        """It exists only while a run or a watcher uses it, so a waiting run costs no memory."""
        channel = self._channels.setdefault(thread_id, Channel())
        channel.users += 1
        try:
            yield channel
        finally:
            channel.users -= 1
            if not channel.users:
                del self._channels[thread_id]

    def text_so_far(self, thread_id: str, run_id: str) -> tuple[int, str]:
        """The step that the run's model is writing, and its text."""
        draft = [item for item in self._channels.get(thread_id, Channel()).draft if item.run_id == run_id]
        text = "".join(item.event.text for item in draft if isinstance(item.event, events.TextStreamed))
        return (draft[0].step if draft else 0), text

    async def stored_after(self, thread_id: str, after: int) -> AsyncGenerator[list[StoredEvent]]:
        while page := await self._store.read(partial(page_after, thread_id=thread_id, after=after)):
            after = page[-1].seq
            yield page

    async def follow(self, thread_id: str, after: int) -> AsyncGenerator[list[Item]]:
        """Batches of all that comes after that event, without end."""
        with self.channel(thread_id) as channel:
            while True:
                unsettled = None
                async with aclosing(self._follow_until_behind(channel, thread_id, after)) as batches:
                    async for batch in batches:
                        for item in batch:
                            if isinstance(item, StoredEvent):
                                after = item.seq
                                unsettled = None if isinstance(item.fact, _SETTLING) else unsettled
                            elif not _is_tool_report(item):
                                unsettled = item
                        yield batch
                # The watcher holds the start of a message, and is about to get all of it again.
                if unsettled:
                    yield [LiveItem(thread_id, unsettled.run_id, unsettled.step, 0, events.ReplyDiscarded())]

    async def _follow_until_behind(
        self, channel: Channel, thread_id: str, after: int
    ) -> AsyncGenerator[list[Item]]:
        watcher, so_far = _Watcher(channel.last_seq), list[Item](channel.draft)
        channel.watchers.add(watcher)
        try:
            async for page in self.stored_after(thread_id, after):
                due = [event for event in page if watcher.horizon is None or event.seq <= watcher.horizon]
                after = due[-1].seq if due else after
                yield list(due)
                if len(due) < len(page):
                    break
            yield so_far
            while not watcher.mailbox.has_overflowed:
                batch = await watcher.mailbox.take()
                yield [item for item in batch if isinstance(item, LiveItem) or item.seq > after]
        finally:
            channel.watchers.discard(watcher)

    @contextmanager
    def listen(self, pick: Callable[[Transaction], Iterable[T]]) -> Iterator[Mailbox[T]]:
        """Whatever `pick` finds in each commit from now on."""
        mailbox: Mailbox[T] = Mailbox()
        self._listeners[mailbox] = pick
        try:
            yield mailbox
        finally:
            del self._listeners[mailbox]

    def _publish(self, transaction: Transaction) -> None:
        for event in transaction.stored:
            if channel := self._channels.get(event.thread_id):
                channel.publish(event)
        for mailbox, pick in self._listeners.items():
            for item in pick(transaction):
                mailbox.put(item)


def _is_tool_report(item: LiveItem) -> bool:
    return isinstance(item.event, events.ToolProgressed) and item.event.channel != "arguments"

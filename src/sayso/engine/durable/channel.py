"""What one process holds of a thread while something happens in it: its watchers, and the text so far."""

import asyncio
import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, TypeVar

from msgspec import Struct

from sayso import events
from sayso.store.events import StoredEvent

T = TypeVar("T")

_MAX_WAITING = 4096
_KEPT_OUTPUT_CHARS = 64 * 1024
_REMEMBERED_ENDS = 64
Delta = events.TextStreamed | events.ReasoningStreamed | events.ToolProgressed | events.ReplyDiscarded
SETTLING = events.ModelReplied | events.RunResumed | events.RunCompleted | events.RunFailed


class LiveItem(Struct, frozen=True, gc=False):
    thread_id: str
    run_id: str
    step: int
    offset: int
    """How many characters of its kind the same message had before it."""
    event: Delta
    parent_run_id: str | None = None


Item = StoredEvent | LiveItem


class Mailbox(Generic[T]):
    """For one reader."""

    def __init__(self) -> None:
        self._items: list[T] = []
        self.has_overflowed = self._has_news = False
        self._new_future = asyncio.get_running_loop().create_future
        self._waiter: asyncio.Future[None] | None = None

    def put(self, item: T) -> None:
        if self.has_overflowed or len(self._items) >= _MAX_WAITING:
            self.overflow()
        else:
            self._items.append(item)
            self._wake()

    def overflow(self) -> None:
        self.has_overflowed, self._items = True, []
        self._wake()

    async def take(self) -> list[T]:
        """All that has come. Empty once it has overflowed."""
        if not self._has_news:
            self._waiter = self._new_future()
            await self._waiter
        items, self._items, self._has_news = self._items, [], False
        return items

    def _wake(self) -> None:
        self._has_news = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


@dataclass(eq=False)
class Watcher:
    horizon: int | None
    """Events up to here are read from the store. Later ones come by mailbox, in order with the text."""
    mailbox: Mailbox[Item] = field(default_factory=Mailbox)


@dataclass
class Tail:
    items: deque[LiveItem] = field(default_factory=deque)
    chars: int = 0

    def add(self, item: LiveItem) -> None:
        self.items.append(item)
        self.chars += length_of(item)
        while len(self.items) > 1 and (
            self.chars > _KEPT_OUTPUT_CHARS or len(self.items) > _MAX_WAITING // 4
        ):
            self.chars -= length_of(self.items.popleft())

    def has(self, item: LiveItem) -> bool:
        same = (one for one in reversed(self.items) if kind_of(one.event) == kind_of(item.event))
        return any(item.offset <= latest.offset for latest in islice(same, 1))


class Settled:
    """How far the latest runs' messages are stored. Their text can still be on its way from a replica."""

    def __init__(self) -> None:
        self._steps: dict[str, float] = {}
        """By run, and by call for one that has finished."""

    def note(self, event: StoredEvent) -> None:
        if isinstance(fact := event.fact, events.ModelReplied):
            self._steps[event.run_id] = fact.step
        elif isinstance(fact, events.RunCompleted | events.RunFailed):
            self._steps[event.run_id] = math.inf
        elif isinstance(fact, events.ToolFinished):
            self._steps[fact.call.id] = math.inf
        if len(self._steps) > _REMEMBERED_ENDS:
            del self._steps[next(iter(self._steps))]

    def covers(self, item: LiveItem) -> bool:
        return item.step <= self._steps.get(item.run_id, -1) and not is_tool_report(item)

    def has_finished(self, call_id: str) -> bool:
        return call_id in self._steps


@dataclass
class Channel:
    users: int = 0
    own_runs: set[str] = field(default_factory=set)
    """Those that this process advances."""
    watchers: set[Watcher] = field(default_factory=set)
    drafts: defaultdict[str, list[LiveItem]] = field(default_factory=lambda: defaultdict(list))
    """By run: what has been streamed of the message that its model is writing."""
    outputs: dict[str, Tail] = field(default_factory=dict)
    """By running call: the latest of what it has printed."""
    last_seq: int | None = None
    opening: list[StoredEvent] = field(default_factory=list)
    """A run's first events while they are the latest, which spares its first watcher a look in the store."""
    heard: dict[str, Counter[object]] = field(default_factory=dict)
    """By run: how much has come from the replica that advances it."""
    settled: Settled = field(default_factory=Settled)

    @property
    def unsettled(self) -> list[LiveItem]:
        lists = (*self.drafts.values(), *(tail.items for tail in self.outputs.values()))
        return [item for items in lists for item in items]

    def open_with(self, opening: list[StoredEvent]) -> None:
        """At the commit of a run's first events, which may come before anybody watches."""
        self.opening, self.last_seq = opening, opening[-1].seq

    def publish(self, item: Item) -> None:
        if isinstance(item, StoredEvent):
            self.last_seq, self.opening = item.seq, []
            self.settled.note(item)
            if isinstance(item.fact, SETTLING):
                self.drafts.pop(item.run_id, None)
                self.heard.pop(item.run_id, None)
            elif isinstance(item.fact, events.ToolStarted):
                self.outputs[item.fact.call_id] = Tail()
            elif isinstance(item.fact, events.ToolFinished):
                self.outputs.pop(item.fact.call.id, None)
            for watcher in self.watchers:
                if watcher.horizon is None:
                    watcher.horizon = item.seq - 1
        elif isinstance(event := item.event, events.ReplyDiscarded):
            self.drafts.pop(item.run_id, None)
        elif isinstance(event, events.TextStreamed) or not is_tool_report(item):
            self.drafts[item.run_id].append(item)
        elif (
            isinstance(event, events.ToolProgressed)
            and event.offset is not None
            and event.call_id in self.outputs
        ):
            self.outputs[event.call_id].add(item)
        for watcher in self.watchers:
            watcher.mailbox.put(item)

    def mirror(self, item: LiveItem) -> None:
        """Publish what another replica has shown, unless it comes twice, too late, or without its start."""
        event = item.event
        if is_tool_report(item):
            assert isinstance(event, events.ToolProgressed)
            is_kept = event.offset is not None and not self.settled.has_finished(event.call_id)
            if is_kept and self.outputs.setdefault(event.call_id, Tail()).has(item):
                return
        elif self.settled.covers(item):
            return
        elif isinstance(event, events.ReplyDiscarded):
            self.heard.pop(item.run_id, None)
        elif (heard := self.heard.setdefault(item.run_id, Counter()))[kind_of(event)] == item.offset:
            heard[kind_of(event)] += length_of(item)
        else:
            return
        self.publish(item)

    def start_over(self) -> None:
        """After events have been missed. Its watchers catch up from the store."""
        for run_id in self.heard:
            self.drafts.pop(run_id, None)
        self.heard, self.last_seq, self.opening = {}, None, []
        for watcher in self.watchers:
            watcher.mailbox.overflow()


def kind_of(event: object) -> object:
    """What an item's offset counts."""
    return (event.call_id, event.channel) if isinstance(event, events.ToolProgressed) else type(event)


def length_of(item: LiveItem) -> int:
    return len(getattr(item.event, "text", ""))


def is_tool_report(item: LiveItem) -> bool:
    return isinstance(item.event, events.ToolProgressed) and item.event.channel != "arguments"

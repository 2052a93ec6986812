"""Getting live text from the replica that advances a run to those that watch it, and to no other."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

import msgspec
from sqlalchemy import select

from sayso import jsontext
from sayso.engine.chores.waiting import until_set
from sayso.engine.durable.channel import Channel, LiveItem
from sayso.store.bus import Bus
from sayso.store.runs import UNFINISHED, runs
from sayso.store.store import Store

_WATCHING, _ASKING, _SHOWN, _SO_FAR = "watching", "asking", "shown", "so far"
_DEAF = "deaf"
"""Its sender may have missed who watches what."""
_REMINDING_SECONDS = 10
_WANTED_SECONDS = 3 * _REMINDING_SECONDS
_MAX_WANTED = 200_000
_CATCH_UP_SECONDS = 0.5

_decode_ids = msgspec.json.Decoder(list[str]).decode
_decode_item = msgspec.json.Decoder(LiveItem, float_hook=Decimal).decode
_decode_so_far = msgspec.json.Decoder(tuple[str, list[LiveItem]], float_hook=Decimal).decode


@dataclass(eq=False)
class _Question:
    thread_id: str
    awaited: set[str]
    is_answered: asyncio.Event = field(default_factory=asyncio.Event)


class Relay:
    def __init__(self, store: Store, bus: Bus, channels: Mapping[str, Channel]) -> None:
        self._store = store
        self._bus = bus
        self._channels = channels
        self._wanted: dict[str, float] = {}
        """The threads that other replicas watch, each with the time until which that is believed."""
        self._questions: set[_Question] = set()
        bus.listen(_WATCHING, lambda _, said: self._note_wanted(_decode_ids(said)))
        bus.listen(_ASKING, lambda _, said: self._answer(_decode_ids(said)))
        bus.listen(_SHOWN, lambda _, said: self._mirror([_decode_item(said)]))
        bus.listen(_SO_FAR, self._hear_answer)
        bus.listen(_DEAF, lambda *_: self._ask_for_all())
        bus.on_gap.append(lambda: bus.send(_DEAF))
        store.presence.on_change.append(self._ask_for_all)

    def pass_on(self, item: LiveItem) -> None:
        if item.thread_id in self._wanted:
            self._bus.send(_SHOWN, jsontext.encode(item))

    def ask_for(self, thread_id: str) -> None:
        """For the text so far, and all that follows."""
        if self._store.presence.peers:
            self._bus.send(_ASKING, jsontext.encode([thread_id]))

    async def catch_up(self, thread_id: str) -> None:
        """Until the thread's channel holds what the other replicas have streamed, or for a moment."""
        if not self._store.presence.peers:
            return
        query = select(runs.c.owner).where(runs.c.thread_id == thread_id, runs.c.status.in_(UNFINISHED))
        owners = await self._store.read(lambda connection: set(connection.scalars(query)))
        if awaited := owners - {None, self._store.presence.id}:
            self._questions.add(question := _Question(thread_id, awaited))
            self.ask_for(thread_id)
            try:
                await until_set(question.is_answered, _CATCH_UP_SECONDS)
            finally:
                self._questions.discard(question)

    async def keep_asking(self) -> None:
        while True:
            await asyncio.sleep(_REMINDING_SECONDS)
            now = time.monotonic()
            self._wanted = {thread_id: until for thread_id, until in self._wanted.items() if until > now}
            self._name_watched(_WATCHING)

    def _ask_for_all(self) -> None:
        self._name_watched(_ASKING)

    def _name_watched(self, topic: str) -> None:
        watched = [thread_id for thread_id, channel in self._channels.items() if channel.watchers]
        if watched and self._store.presence.peers:
            self._bus.send(topic, jsontext.encode(watched))

    def _note_wanted(self, thread_ids: list[str]) -> None:
        if len(self._wanted) < _MAX_WANTED:
            self._wanted |= dict.fromkeys(thread_ids, time.monotonic() + _WANTED_SECONDS)

    def _answer(self, thread_ids: list[str]) -> None:
        self._note_wanted(thread_ids)
        for thread_id in thread_ids:
            if (channel := self._channels.get(thread_id)) and channel.own_runs:
                items = [item for item in channel.unsettled if item.run_id in channel.own_runs]
                self._bus.send(_SO_FAR, jsontext.encode((thread_id, items)))

    def _hear_answer(self, sender: str, said: bytes) -> None:
        thread_id, items = _decode_so_far(said)
        self._mirror(items)
        for question in self._questions:
            if question.thread_id == thread_id:
                question.awaited.discard(sender)
                if not question.awaited:
                    question.is_answered.set()

    def _mirror(self, items: list[LiveItem]) -> None:
        for item in items:
            if (channel := self._channels.get(item.thread_id)) and item.run_id not in channel.own_runs:
                channel.mirror(item)

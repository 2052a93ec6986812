"""Following the journals into the keyword index. What it has read is on record, so a crash loses nothing."""

import asyncio
import time
from functools import partial
from itertools import islice

from sqlalchemy import ColumnElement, Connection

from sayso.engine.chores.bell import Bell
from sayso.engine.durable.folding import latest_rewind, living_spans, spans_after
from sayso.events import ModelReplied, ThreadRewound, UserSpoke
from sayso.store import search_entries
from sayso.store.news import News
from sayso.store.runs import Thread, threads
from sayso.store.search_entries import IS_NOT_INDEXED, TITLE, Progress, Update
from sayso.store.search_messages import messages_in
from sayso.store.search_terms import indexed
from sayso.store.store import Store

# A batch holds the writer, for which runs wait, for a few milliseconds.
_BATCH_CHARS = 24_000
_CHARS_FOR_A_ROW = 150
_BATCH_THREADS = 16
_MAX_TOUCHED = 10_000
_MAX_NAMED = 500


class KeywordIndex:
    def __init__(self, store: Store) -> None:
        self.wanted = asyncio.Event()
        self.grown = asyncio.Event()
        self._store = store
        self._turn = asyncio.Lock()
        self._touched: dict[str, int] = {}
        """The threads that may be behind, each with the number of its last change."""
        self._changes = self._sweeps = 0
        self._sweep_below: str | None = None
        """Threads with a lower id may be behind without being in `_touched`."""
        self._growth: Bell | None = None
        self.sweep_all()

    def follow(self) -> None:
        self._store.after_any_commit.append(self._notice)
        self._growth = Bell(self._store, "search index grown", self.grown.set)
        if self._store.bus:
            self._store.bus.on_gap.append(self.sweep_all)

    def _notice(self, news: News) -> None:
        said = (one for one in news.stored if isinstance(one.fact, UserSpoke | ModelReplied | ThreadRewound))
        for thread_id in (*(one.thread_id for one in said), *(one.id for _, one in news.thread_changes)):
            self._changes += 1
            self._touched[thread_id] = self._changes
            self.wanted.set()
        if len(self._touched) > _MAX_TOUCHED:
            self.sweep_all()

    def sweep_all(self) -> None:
        self._touched, self._sweep_below = {}, "~"
        self._sweeps += 1
        self.wanted.set()

    async def step(self) -> bool:
        """One batch of anybody's. False if nothing is left."""
        if touched := dict(islice(self._touched.items(), _BATCH_THREADS)):
            if not await self._read_on(threads.c.id.in_(touched)):
                for thread_id, change in touched.items():
                    if self._touched.get(thread_id) == change:
                        del self._touched[thread_id]
            return True
        if (below := self._sweep_below) is None:
            return False
        sweeps = self._sweeps
        unfinished = await self._read_on(threads.c.id < below)
        if self._sweeps == sweeps:
            self._sweep_below = f"{unfinished[0]}~" if unfinished else None
        return True

    async def catch_up(self, tenant: str, owner: str, seconds: float) -> bool:
        """Whether all of the owner's threads are in the index, after at most about that long."""
        deadline = time.monotonic() + seconds
        # The news of another replica's commit may come after a search that has to find it.
        while self._touched or self._sweep_below or self._store.bus:
            if time.monotonic() >= deadline:
                return False
            if not await self._read_on(
                threads.c.tenant == tenant, threads.c.owner == owner, *self._suspects()
            ):
                break
        return True

    def _suspects(self) -> list[ColumnElement[bool]]:
        """Spares a search the look at each of its owner's threads."""
        if self._store.bus or len(self._touched) > _MAX_NAMED:
            return []
        is_touched = threads.c.id.in_(list(self._touched))
        return [is_touched | (threads.c.id < self._sweep_below) if self._sweep_below else is_touched]

    async def _read_on(self, *which: ColumnElement[bool]) -> list[str]:
        """Index one batch. Gives the threads that were behind, unless that batch was certainly the last."""
        async with self._turn:
            behind, updates = await self._store.read(partial(_next_batch, which=which))
            if not updates:
                return []
            is_whole = await self._store.transact(
                lambda transaction: search_entries.apply(transaction.connection, updates), self._announce
            )
        is_last = is_whole and len(updates) == len(behind) < _BATCH_THREADS
        return [] if is_last and updates[-1].progress.seq == updates[-1].thread.last_seq else behind

    def _announce(self, _: News) -> None:
        if self._growth:
            self._growth.ring()


def _next_batch(
    connection: Connection, which: tuple[ColumnElement[bool], ...]
) -> tuple[list[str], list[Update]]:
    behind = search_entries.behind(connection, *which, limit=_BATCH_THREADS)
    updates, room = [], _BATCH_CHARS
    for thread_id in behind:
        update, room = _update_of(connection, threads.get(connection, thread_id), room)
        updates.append(update)
        if room <= 0:
            break
    return behind, updates


def _update_of(connection: Connection, thread: Thread, room: int) -> tuple[Update, int]:
    """With the room that is left in the batch."""
    before = search_entries.progress_of(connection, thread.id)
    rewind_seq = latest_rewind(thread)
    living, is_rewound = living_spans(connection, thread, thread.last_seq), rewind_seq != before.rewind_seq
    # An undo brings back messages from before the point that had been reached.
    unread = spans_after(living, 0 if is_rewound else before.seq)
    terms = {} if thread.title == before.title else {TITLE: indexed(thread.title)}
    reached = thread.last_seq
    for message in messages_in(connection, thread, unread, IS_NOT_INDEXED):
        terms[message.seq] = indexed(message.text)
        if (room := room - len(message.text) - _CHARS_FOR_A_ROW) <= 0:
            reached = message.seq
            break
    progress = Progress(reached, rewind_seq, thread.title)
    return Update(thread, before, progress, terms, living if is_rewound else None), room

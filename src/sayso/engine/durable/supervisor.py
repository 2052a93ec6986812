"""Giving each run that has something to do a task, and no other run anything.

The process that wakes a run takes it. One that is stopping, or is far busier than another, hands it out.
A run whose thread has its home in another replica is left to that one.
"""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import Context
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, select

from sayso.engine.durable import assembly, lifecycle
from sayso.engine.durable.audience import RunAudience
from sayso.engine.durable.bookmarks import Bookmarks
from sayso.engine.durable.journal import ThreadJournal
from sayso.engine.homes.home import ElsewhereError, Home
from sayso.engine.loop import advance, failure_of
from sayso.engine.run import Agent
from sayso.errors import LeaseLostError, RunError, StoreUnavailableError
from sayso.events import RunCompleted, RunFailed
from sayso.store.news import News
from sayso.store.runs import RunRow, runs
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log

MAX_LIVE_RUNS = 4096
_RETRY_SECONDS = 1
_SENT_HOME = "sent home"
# Below this, a run is started sooner where it is than by way of the queue.
_LOAD_WORTH_SHARING = 32

_HeadStart = tuple[RunRow | None, assembly.Stored | None]
"""The run, if the commit that created it has also acquired it, and its journal if that has been read."""


@dataclass
class _Owner:
    task: asyncio.Task[None]
    journal: ThreadJournal | None = None
    look_again: bool = False
    head_start: _HeadStart = (None, None)

    def nudge(self) -> None:
        self.look_again = True
        if self.journal:
            self.journal.may_have_guidance = True
            self.journal.news.set()


class Supervisor:
    def __init__(self, agent: Agent, hand_out: Callable[[str], None]) -> None:
        self._agent = agent
        self._store = agent.store
        self._presence = agent.store.presence
        self._hand_out = hand_out
        self._begin = partial(assembly.begin, agent)
        self._homes = agent.capabilities.homes
        self._owners: dict[str, _Owner] = {}
        self._handed_out: set[str] = set()
        self._bookmarks = Bookmarks()
        self._may_have_missed_news = False
        self._is_draining = False
        self._beginning = 0
        self._store.after_any_commit.append(self._hear)
        self._store.after_commit.append(self._place_woken)
        if self._store.bus:
            self._store.bus.on_gap.append(self._note_gap)
            self._store.bus.listen(_SENT_HOME, self._take_sent)

    async def reconcile(self) -> None:
        """Place what is runnable and has no task: after a crash, a lost wake-up, or a time without room."""
        if self._may_have_missed_news:
            await self._check_fences()
        idle = [one for one in await self._store.read(self._unowned) if one[0] not in self._owners]
        # What the queue has not placed by the next round does not wait for it any longer.
        overdue, self._handed_out = self._handed_out, set()
        for run_id, owner in idle:
            if owner or run_id in overdue or not self._presence.peers:
                self.take(run_id)
            else:
                self._handed_out.add(run_id)
                self._hand_out(run_id)

    async def start(self, create: Callable[[Transaction], RunRow]) -> RunRow:
        """Create a run. If it can begin here and now, it does so in the same commit."""
        may_begin = self._homes is None and self._has_room and not self._is_far_busier
        head_start: _HeadStart

        def create_and_acquire(transaction: Transaction) -> RunRow:
            nonlocal head_start
            created = create(transaction)
            is_due = may_begin and created.id in transaction.woken
            row = lifecycle.acquire(transaction, created, self._presence, self._begin) if is_due else None
            if row:
                transaction.begun.add(row.id)
            head_start = row, assembly.read_if_short(transaction, row) if row else None
            return created

        def hand_to_owner(transaction: Transaction) -> None:
            if (row := head_start[0]) is None:
                return
            if self._is_draining:
                self._store.transact(
                    partial(lifecycle.release, run_id=row.id, owner=self._presence.id)
                ).cancel()
                return
            owner = self._owners.get(row.id) or self._new_owner(row.id)
            owner.head_start, held = head_start, ExitStack()
            channel = held.enter_context(self._agent.feed.channel(row.thread_id))
            channel.open_with([one for one in transaction.stored if one.thread_id == row.thread_id])
            owner.task.add_done_callback(lambda _: held.close())

        # It counts from now on, so that a burst is still shared out, and stays within the bound.
        self._beginning += may_begin
        try:
            return await self._store.transact(create_and_acquire, hand_to_owner)
        finally:
            self._beginning -= may_begin

    def take(self, run_id: str) -> None:
        if run_id not in self._owners and self._has_room:
            self._new_owner(run_id)

    def _new_owner(self, run_id: str) -> _Owner:
        task = asyncio.create_task(self._own(run_id), context=Context())
        owner = self._owners[run_id] = _Owner(task)
        self._presence.load = len(self._owners)
        task.add_done_callback(partial(self._release, run_id))
        return owner

    async def drain(self, timeout: float) -> None:
        """Let running tools finish, and the model too if another replica can go on from there."""
        self._is_draining = True
        owners = dict(self._owners)
        for owner in owners.values():
            if owner.journal and (owner.journal.state.open_calls or self._presence.peers):
                owner.journal.should_yield = True
            else:
                owner.task.cancel()
        handing_over = [self._hand_over(run_id, one.task, timeout) for run_id, one in owners.items()]
        await asyncio.gather(*handing_over, *([self._homes.leave(timeout)] if self._homes else []))

    async def _hand_over(self, run_id: str, task: asyncio.Task[None], timeout: float) -> None:
        await asyncio.wait([task], timeout=timeout)
        task.cancel()
        with suppress(StoreUnavailableError, TimeoutError):
            async with asyncio.timeout(timeout):
                await asyncio.wait([task])
                release = partial(lifecycle.release, run_id=run_id, owner=self._presence.id)
                if await self._store.transact(release) and self._presence.peers:
                    self._hand_out(run_id)

    def _unowned(self, connection: Connection) -> list[tuple[str, str | None]]:
        """Also this process's own. An owner that has left the roll has been cleared from its runs."""
        query = select(runs.c.id, runs.c.owner).where(runs.c.runnable.is_(True))
        if self._store.bus:
            query = query.where(runs.c.owner.is_(None) | (runs.c.owner == self._presence.id))
        return [
            (row.id, row.owner)
            for row in connection.execute(query.order_by(runs.c.id).limit(2 * MAX_LIVE_RUNS))
        ]

    def _note_gap(self) -> None:
        self._may_have_missed_news = True
        # The database may be back from an earlier state.
        self._bookmarks = Bookmarks()
        for owner in self._owners.values():
            owner.nudge()

    async def _check_fences(self) -> None:
        """Stop the runs that were cancelled or taken over while this process heard nothing."""
        self._may_have_missed_news = False
        held = {run_id: (one.task, one.journal.fence) for run_id, one in self._owners.items() if one.journal}
        query = select(runs.c.id, runs.c.fence).where(runs.c.id.in_(held))
        try:
            fences = {row.id: row.fence for row in await self._store.read(lambda c: c.execute(query).all())}
        except StoreUnavailableError:
            self._may_have_missed_news = True
            raise
        for run_id, (task, fence) in held.items():
            if fences.get(run_id) != fence:
                task.cancel()

    def _hear(self, news: News) -> None:
        for change, thread in news.thread_changes:
            if change == "deleted":
                self._bookmarks.take(thread.id)
        if not (news.aborted or news.woken):
            return
        for run_id in news.aborted & self._owners.keys():
            self._owners[run_id].task.cancel()
        for run_id in (news.woken - news.aborted) & self._owners.keys():
            self._owners[run_id].nudge()

    def _take_sent(self, _: str, said: bytes) -> None:
        replica, _, run_id = said.decode().partition(" ")
        if replica == self._presence.id:
            if owner := self._owners.get(run_id):
                owner.nudge()
            self.take(run_id)

    def _place_woken(self, transaction: Transaction) -> None:
        for run_id in transaction.woken:
            if not (run_id in transaction.aborted or run_id in transaction.begun or run_id in self._owners):
                self._place(run_id)

    def _place(self, run_id: str) -> None:
        if self._is_far_busier or (self._presence.peers and not self._has_room):
            self._hand_out(run_id)
        else:
            self.take(run_id)

    @property
    def _has_room(self) -> bool:
        return not self._is_draining and len(self._owners) + self._beginning < MAX_LIVE_RUNS

    @property
    def _is_far_busier(self) -> bool:
        load = len(self._owners) + self._beginning
        return any(load >= 2 * peer.load + _LOAD_WORTH_SHARING for peer in self._presence.peers)

    def _release(self, run_id: str, _: asyncio.Task[None]) -> None:
        owner = self._owners.pop(run_id)
        self._presence.load = len(self._owners)
        if owner.look_again:
            self.take(run_id)

    async def _own(self, run_id: str) -> None:
        owner = self._owners[run_id]
        try:
            if self._homes is None:
                await self._advance_once(run_id, owner, self._store)
            elif key := await self._homes.key_of_run(run_id):
                async with self._homes.staying(key) as home:
                    await self._advance_once(run_id, owner, home)
        except ElsewhereError as elsewhere:
            # It stays without an owner, so if this is not heard, the next round finds it.
            assert self._store.bus
            self._store.bus.send(_SENT_HOME, f"{elsewhere.replica} {run_id}".encode())
        except LeaseLostError:
            pass
        except StoreUnavailableError as error:
            log.warning("run is held up by the database", runId=run_id, err=error)
            await asyncio.sleep(_RETRY_SECONDS)
            owner.look_again = True
        except Exception as error:
            # It stays runnable, so it is tried again, and failed if it never gets further.
            log.error("agent run failed", runId=run_id, err=error)

    def _acquire(self, transaction: Transaction, run_id: str) -> RunRow | None:
        return lifecycle.acquire(
            transaction, runs.find(transaction.connection, run_id), self._presence, self._begin
        )

    async def _advance_once(self, run_id: str, owner: _Owner, place: Store | Home) -> None:
        agent, (row, stored), owner.head_start = self._agent, owner.head_start, (None, None)
        if not (row := row or await place.transact(partial(self._acquire, run_id=run_id))):
            return
        with agent.feed.channel(row.thread_id, row.id):
            stored = stored or await self._store.read(
                partial(assembly.read, row=row, bookmarks=self._bookmarks)
            )
            journal = owner.journal = ThreadJournal(self._store, row, stored.state, stored.bearings)
            journal.may_have_guidance |= owner.look_again
            audience = RunAudience(row, agent.feed, journal)
            try:
                run = await assembly.run_of(agent, row, stored, journal, audience)
            except RunError as error:
                await journal.append(failure_of(error))
                return
            ending = await advance(run, assembly.STEPS.get(row.task))
        if isinstance(ending, RunFailed):
            log.error("agent error", runId=run_id, code=ending.code, message=ending.message)
        elif isinstance(ending, RunCompleted):
            log.info("run finished", runId=run_id, steps=ending.steps)

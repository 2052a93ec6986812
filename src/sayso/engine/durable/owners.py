"""The runs that this process advances, each in a task of its own.

A run whose thread has its home in another replica is sent to that one.
"""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import Context
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select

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

HeadStart = tuple[RunRow, assembly.Stored | None]
"""A run that the commit which created it has also acquired, and its journal if that has been read."""


@dataclass
class _Owner:
    task: asyncio.Task[None]
    journal: ThreadJournal | None = None
    look_again: bool = False
    head_start: HeadStart | None = None

    def nudge(self) -> None:
        self.look_again = True
        if self.journal:
            self.journal.may_have_guidance = True
            self.journal.news.set()


class Owners:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._store = agent.store
        self._presence = agent.store.presence
        self._begin = partial(assembly.begin, agent)
        self._homes = agent.capabilities.homes
        self._owners: dict[str, _Owner] = {}
        self._expected = 0
        self._bookmarks = Bookmarks()
        self._may_have_missed_news = False
        self._is_draining = False
        self._store.after_any_commit.append(self._hear)
        if self._store.bus:
            self._store.bus.on_gap.append(self._note_gap)
            self._store.bus.listen(_SENT_HOME, self._take_sent)

    def __contains__(self, run_id: str) -> bool:
        return run_id in self._owners

    @property
    def load(self) -> int:
        return len(self._owners) + self._expected

    @property
    def has_room(self) -> bool:
        return not self._is_draining and self.load < MAX_LIVE_RUNS

    def take(self, run_id: str) -> None:
        if run_id not in self._owners and self.has_room:
            self._new_owner(run_id)

    async def take_new(self, create: Callable[[Transaction], RunRow]) -> RunRow:
        """Create a run. Unless it has to queue, it begins in the same commit."""
        head_start: HeadStart | None

        def create_and_acquire(transaction: Transaction) -> RunRow:
            nonlocal head_start
            created, head_start = create(transaction), None
            if created.id in transaction.woken and (
                row := lifecycle.acquire(transaction, created, self._presence, self._begin)
            ):
                transaction.begun.add(row.id)
                head_start = row, assembly.read_if_short(transaction, row)
            return created

        def hand_to_owner(transaction: Transaction) -> None:
            if head_start:
                self._adopt(head_start, transaction)

        # It counts from now on, so that a burst is still shared out, and stays within the bound.
        self._expected += 1
        try:
            return await self._store.transact(create_and_acquire, hand_to_owner)
        finally:
            self._expected -= 1

    async def check_fences(self) -> None:
        """Stop the runs that were cancelled or taken over while this process heard nothing."""
        if not self._may_have_missed_news:
            return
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

    async def drain(self, timeout: float, hand_out: Callable[[str], None]) -> None:
        """Let running tools finish, and the model too if another replica can go on from there."""

        async def hand_over(run_id: str, task: asyncio.Task[None]) -> None:
            await asyncio.wait([task], timeout=timeout)
            task.cancel()
            with suppress(StoreUnavailableError, TimeoutError):
                async with asyncio.timeout(timeout):
                    await asyncio.wait([task])
                    if await self._release(run_id) and self._presence.peers:
                        hand_out(run_id)

        self._is_draining = True
        for owner in self._owners.values():
            if owner.journal and (owner.journal.state.open_calls or self._presence.peers):
                owner.journal.should_yield = True
            else:
                owner.task.cancel()
        handing_over = [hand_over(run_id, one.task) for run_id, one in self._owners.items()]
        await asyncio.gather(*handing_over, *([self._homes.leave(timeout)] if self._homes else []))

    def _new_owner(self, run_id: str) -> _Owner:
        task = asyncio.create_task(self._own(run_id), context=Context())
        owner = self._owners[run_id] = _Owner(task)
        self._presence.load = len(self._owners)
        task.add_done_callback(partial(self._forget, run_id))
        return owner

    def _adopt(self, head_start: HeadStart, transaction: Transaction) -> None:
        row = head_start[0]
        if self._is_draining:
            self._release(row.id).cancel()
            return
        owner = self._owners.get(row.id) or self._new_owner(row.id)
        owner.head_start, held = head_start, ExitStack()
        channel = held.enter_context(self._agent.feed.channel(row.thread_id))
        channel.open_with([one for one in transaction.stored if one.thread_id == row.thread_id])
        owner.task.add_done_callback(lambda _: held.close())

    def _forget(self, run_id: str, _: asyncio.Task[None]) -> None:
        owner = self._owners.pop(run_id)
        self._presence.load = len(self._owners)
        if owner.look_again:
            self.take(run_id)

    def _release(self, run_id: str) -> asyncio.Future[bool]:
        return self._store.transact(partial(lifecycle.release, run_id=run_id, owner=self._presence.id))

    def _note_gap(self) -> None:
        self._may_have_missed_news = True
        # The database may be back from an earlier state.
        self._bookmarks = Bookmarks()
        for owner in self._owners.values():
            owner.nudge()

    def _hear(self, news: News) -> None:
        for thread in news.deleted_threads:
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
        agent, (row, stored) = self._agent, owner.head_start or (None, None)
        owner.head_start = None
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

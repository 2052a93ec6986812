"""A thread's journal as the owner of its current run writes to it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection

from sayso import events
from sayso.engine.durable import lifecycle, queue, reporting, standing
from sayso.engine.state import RunState
from sayso.errors import LeaseLostError, StoreUnavailableError
from sayso.store.runs import Lease, RunRow, Thread, lease_of, runs, threads
from sayso.store.store import Store, Transaction

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Bearings:
    """What others can change while the run goes on."""

    model: str
    mode: str | None
    goal: events.GoalUpdated | None
    plan: str | None

    @classmethod
    def of(cls, connection: Connection, row: RunRow, thread: Thread) -> "Bearings":
        return cls(
            row.model, thread.mode, standing.goal_of(connection, thread), standing.plan_of(connection, thread)
        )


class ThreadJournal:
    def __init__(self, store: Store, row: RunRow, state: RunState, bearings: Bearings) -> None:
        self._store = store
        self._row = row
        self._ref = row.ref
        self._ahead: list[events.Fact] = []
        """In the state, and not yet on their way to the store."""
        self._carrier: asyncio.Future[Any] | None = None
        """The commit of such facts. Nothing may be written after them unless it succeeds."""
        self._fault: BaseException | None = None
        """That commit failed, so the state may hold what the journal does not."""
        self.fence = row.fence
        self.state = state
        self.bearings = bearings
        self.news = asyncio.Event()
        self.may_have_guidance = bool(row.guidance) or row.unreported
        """Set from outside, which spares each step a look into the store."""
        self.should_yield = False
        """The server is stopping, so the run is to be left where it would next ask the model."""

    async def append(self, *facts: events.Fact) -> None:
        def add(transaction: Transaction) -> None:
            for fact in facts:
                if isinstance(fact, events.RunPaused):
                    lifecycle.pause(transaction, self._current_row(transaction), fact)
                elif isinstance(fact, events.RunCompleted | events.RunFailed):
                    lifecycle.end(transaction, self._current_row(transaction), fact)
                else:
                    transaction.append(self._ref, fact)

        # A failure is worked out from the journal alone. If the store failed, the run is read again instead.
        if isinstance(facts[-1], events.RunFailed) and not isinstance(
            self._fault, StoreUnavailableError | None
        ):
            self._fault, self._ahead = None, []
        await self.transact(add)

    async def append_ahead(self, *facts: events.Fact) -> None:
        if not self._ahead:
            # If the run waits for anything else first, they go alone.
            asyncio.get_running_loop().call_soon(self._send_ahead)
        self._ahead += facts
        for fact in facts:
            self.state.apply(fact)

    async def append_after(self, record: Callable[[Transaction], None], facts: Sequence[events.Fact]) -> None:
        is_in_order = not (self._ahead or self._carrier or self._fault)

        def add(transaction: Transaction) -> None:
            record(transaction)
            if facts and is_in_order and self._own_lease(transaction):
                transaction.append(self._ref, *facts)

        await self._store.transact(add, partial(self._fold, known=0))

    async def take_guidance(self) -> bool:
        if self.should_yield and self.state.reply is None:
            raise LeaseLostError
        if not self.may_have_guidance:
            return False
        self.may_have_guidance = False

        def take(transaction: Transaction) -> tuple[Bearings, bool]:
            connection, row = transaction.connection, self._current_row(transaction)
            has_news = row.unreported and reporting.deliver(transaction, row.ref)
            transaction.append(row.ref, *(events.UserSpoke(message, "steer") for message in row.guidance))
            runs.set(connection, row.id, guidance=(), unreported=False)
            if row.guidance:
                queue.move_on(transaction, row.thread_id)
            bearings = Bearings.of(connection, row, threads.get(connection, row.thread_id))
            return bearings, has_news or bool(row.guidance)

        before = self.bearings
        self.bearings, has_heard = await self.transact(take)
        if self.bearings.plan != before.plan:
            self.state.steps_before_round = self.state.steps
        return has_heard

    async def transact(self, work: Callable[[Transaction], T]) -> T:
        while self._carrier:
            await asyncio.wait([self._carrier])
        if self._fault:
            raise self._fault
        commit = self._commit(work)
        if (done := await (asyncio.shield(commit) if self._carrier else commit)) is None:
            raise LeaseLostError
        return done[0]

    def _send_ahead(self) -> None:
        if self._ahead and not (self._carrier or self._fault):
            self._commit(lambda _: None)

    def _commit(self, work: Callable[[Transaction], T]) -> asyncio.Future[tuple[T] | None]:
        ahead, self._ahead = self._ahead, []

        def fenced(transaction: Transaction) -> tuple[T] | None:
            if (lease := self._own_lease(transaction)) is None:
                return None
            transaction.append(self._ref, *ahead)
            # Before the work, which may end the run with its usage.
            self._charge(transaction, lease, ahead)
            value = work(transaction)
            later = [fact for run, fact in transaction.facts[len(ahead) :] if run.id == self._ref.id]
            self._charge(transaction, lease, later)
            return (value,)

        commit = self._store.transact(fenced, partial(self._fold, known=len(ahead)))
        if ahead:
            self._carrier = commit
            commit.add_done_callback(self._note_arrival)
        return commit

    def _note_arrival(self, commit: asyncio.Future[Any]) -> None:
        self._carrier = None
        if error := commit.exception():
            self._fault, self._ahead = error, []
        elif self._ahead:
            asyncio.get_running_loop().call_soon(self._send_ahead)

    def _own_lease(self, transaction: Transaction) -> Lease | None:
        lease = lease_of(transaction.connection, self._row.id)
        return lease if lease and lease.fence == self.fence else None

    def _charge(self, transaction: Transaction, lease: Lease, facts: list[events.Fact]) -> None:
        connection = transaction.connection
        for fact in facts:
            if isinstance(fact, events.ModelReplied):
                runs.set(connection, self._row.id, usage=lease.usage + fact.reply.usage, restarts=0)
                for link in self._row.ancestry:
                    if above := lease_of(connection, link.parent_id):
                        runs.set(connection, link.parent_id, usage=above.usage + fact.reply.usage)

    def _current_row(self, transaction: Transaction) -> RunRow:
        return runs.find(transaction.connection, self._row.id) or self._row

    def _fold(self, transaction: Transaction, known: int) -> None:
        for event in transaction.stored[known:]:
            if event.run_id == self._row.id:
                self.state.apply(event.fact)

"""A thread's journal as the owner of its current run writes to it."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from sayso import events
from sayso.engine.durable import lifecycle, queue
from sayso.engine.state import RunState
from sayso.errors import LeaseLostError
from sayso.store.runs import RunRow, lease_of, runs
from sayso.store.store import Store, Transaction

T = TypeVar("T")


class ThreadJournal:
    def __init__(self, store: Store, row: RunRow, state: RunState) -> None:
        self._store = store
        self._row = row
        self.state = state
        self.model = row.model
        self.news = asyncio.Event()
        self.may_have_guidance = bool(row.guidance)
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
                    transaction.append(self._row.ref, fact)

        await self.transact(add)

    async def take_guidance(self) -> bool:
        if self.should_yield and self.state.reply is None:
            raise LeaseLostError
        if not self.may_have_guidance:
            return False
        self.may_have_guidance = False

        def take(transaction: Transaction) -> RunRow:
            row = self._current_row(transaction)
            transaction.append(row.ref, *(events.UserSpoke(message, "steer") for message in row.guidance))
            runs.set(transaction.connection, row.id, guidance=())
            if row.guidance:
                queue.move_on(transaction, row.thread_id)
            return row

        row = await self.transact(take)
        self.model = row.model
        return bool(row.guidance)

    async def transact(self, work: Callable[[Transaction], T]) -> T:
        def fenced(transaction: Transaction) -> tuple[T] | None:
            lease = lease_of(transaction.connection, self._row.id)
            if lease is None or lease.fence != self._row.fence:
                return None
            value = work(transaction)
            for _, fact in transaction.facts:
                if isinstance(fact, events.ModelReplied):
                    runs.set(
                        transaction.connection, self._row.id, usage=lease.usage + fact.reply.usage, restarts=0
                    )
            return (value,)

        if (done := await self._store.transact(fenced, self._fold)) is None:
            raise LeaseLostError
        return done[0]

    def _current_row(self, transaction: Transaction) -> RunRow:
        return runs.find(transaction.connection, self._row.id) or self._row

    def _fold(self, transaction: Transaction) -> None:
        for event in transaction.stored:
            if event.run_id == self._row.id:
                self.state.apply(event.fact)

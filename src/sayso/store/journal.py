"""Where a run's facts go."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from sayso.events import Audience, Fact
from sayso.store.runs import RunRef
from sayso.store.store import Store, Transaction

T = TypeVar("T")


class Journal(Protocol):
    news: asyncio.Event
    """Set when somebody else has done something that a held call may be waiting for."""

    async def append(self, *facts: Fact) -> None: ...

    async def append_ahead(self, *facts: Fact) -> None:
        """Like `append`, but they may share the next commit. The run knows them at once, and nobody else."""

    async def append_after(self, record: Callable[[Transaction], None], facts: Sequence[Fact]) -> None:
        """Commit `record`, whoever owns the run by now. The facts go with it where that saves a commit."""

    async def transact(self, work: Callable[[Transaction], T]) -> T:
        """Change tables and append facts as one. `work` is bound by the rules of `Database.transact`."""

    async def take_guidance(self) -> bool:
        """Append what has come for the model since the last step, and tell whether there was anything."""


class MemoryJournal:
    """The journal of a stateless run: facts are folded and shown, and only the tables keep anything."""

    def __init__(self, store: Store, run: RunRef, fold: Callable[[Fact], None], audience: Audience) -> None:
        self.news = asyncio.Event()
        self._store = store
        self._run = run
        self._fold = fold
        self._audience = audience

    async def append(self, *facts: Fact) -> None:
        self._apply(*facts)
        await self._audience.flush()

    append_ahead = append

    async def append_after(self, record: Callable[[Transaction], None], facts: Sequence[Fact]) -> None:
        await self._store.transact(record)

    async def transact(self, work: Callable[[Transaction], T]) -> T:
        facts: list[tuple[RunRef, Fact]] = []
        value = await self._store.transact(work, lambda transaction: facts.extend(transaction.facts))
        # No flush here: a client that reads slowly must not stand between an intent and its call.
        self._apply(*(fact for run, fact in facts if run is self._run))
        return value

    async def take_guidance(self) -> bool:
        return False

    def _apply(self, *facts: Fact) -> None:
        for fact in facts:
            self._fold(fact)
            self._audience.show(fact)

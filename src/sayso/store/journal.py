"""Where a run's facts go."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from sqlalchemy import Connection

from sayso.events import Audience, Fact
from sayso.store.database import Database

T = TypeVar("T")


@dataclass(slots=True)
class Transaction:
    connection: Connection
    facts: list[Fact] = field(default_factory=list)
    """Appended to the journal if, and only if, the transaction commits."""


class Journal(Protocol):
    async def append(self, *facts: Fact) -> None: ...

    async def transact(self, work: Callable[[Transaction], T]) -> T:
        """Change tables and append facts as one. `work` is bound by the rules of `Database.transact`."""


class MemoryJournal:
    """The journal of a stateless run: facts are folded and shown, and only the tables keep anything."""

    def __init__(self, database: Database, fold: Callable[[Fact], None], audience: Audience) -> None:
        self._database = database
        self._fold = fold
        self._audience = audience

    async def append(self, *facts: Fact) -> None:
        self._apply(*facts)
        await self._audience.flush()

    async def transact(self, work: Callable[[Transaction], T]) -> T:
        def run(connection: Connection) -> tuple[T, list[Fact]]:
            transaction = Transaction(connection)
            return work(transaction), transaction.facts

        value, facts = await self._database.transact(run)
        # No flush here: a client that reads slowly must not stand between an intent and its call.
        self._apply(*facts)
        return value

    def _apply(self, *facts: Fact) -> None:
        for fact in facts:
            self._fold(fact)
            self._audience.show(fact)

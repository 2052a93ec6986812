"""Transactions that change tables and journals as one, and tell the rest of the process afterwards."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import Connection

from sayso.events import Fact
from sayso.ids import now_ms
from sayso.store import bulletins, events
from sayso.store.activity import Chain, Record
from sayso.store.approvals import Approval
from sayso.store.calls import Intent
from sayso.store.database import Database
from sayso.store.news import News
from sayso.store.reservations import Ledger
from sayso.store.runs import RunRef, RunRow, Thread, mark_woken, threads

T = TypeVar("T")


@dataclass(slots=True, kw_only=True)
class Transaction(News):
    """All that is gathered here takes effect if, and only if, the transaction commits."""

    connection: Connection
    noteworthy: list[Approval | Intent | RunRow] = field(default_factory=list)
    """New approvals, calls whose outcome became unknown, and runs that failed."""
    begun: set[str] = field(default_factory=set)
    """Woken runs that it has also acquired, which therefore need no placing."""
    _written: int = 0

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.connection, self.now)

    def append(self, run: RunRef, *facts: Fact) -> None:
        self.facts += [(run, fact) for fact in facts]

    def write_journals(self) -> None:
        """It happens by itself after the work. Work that reads what it has appended does it first."""
        by_thread: dict[str, list[tuple[RunRef, Fact]]] = {}
        for run, fact in self.facts[self._written :]:
            if run.thread_id:
                by_thread.setdefault(run.thread_id, []).append((run, fact))
        self._written = len(self.facts)
        for thread_id, facts in by_thread.items():
            self.stored += events.append(self.connection, thread_id, facts, self.now)

    def change_thread(self, thread_id: str, **changes: Any) -> Thread:
        """For what a list of threads shows."""
        thread = threads.set_and_get(self.connection, thread_id, **changes)
        self.thread_changes.append(("changed", thread))
        return thread

    def wake(self, run: RunRef) -> None:
        """Have a durable run look at its calls again."""
        if run.thread_id and mark_woken(self.connection, run.id):
            self.woken.add(run.id)


class Store:
    def __init__(self, database: Database, chain: Chain, config_hash: str) -> None:
        self.chain = chain
        self._config_hash = config_hash
        self._database = database
        self.read = database.read
        self.tally = database.tally
        self.presence = database.presence
        self.bus = database.bus
        self.before_commit: list[Callable[[Transaction], None]] = []
        """Called on the writer thread, to add to each transaction."""
        self.after_commit: list[Callable[[Transaction], None]] = []
        """Called on the event loop, in the order of this process's commits."""
        self.after_any_commit: list[Callable[[News], None]] = []
        """The same for those of all replicas. Some can be missed, which the bus reports as a gap."""
        if self.bus:
            self.bus.listen(bulletins.TOPIC, self._hear)

    def transact(
        self, work: Callable[[Transaction], T], committed: Callable[[Transaction], None] | None = None
    ) -> asyncio.Future[T]:
        """`work` is bound by the rules of `Database.transact`."""
        transaction: Transaction

        def run(connection: Connection) -> T:
            nonlocal transaction
            transaction = Transaction(connection=connection, now=now_ms())
            value = work(transaction)
            transaction.write_journals()
            if transaction.activity:
                self.chain.append(connection, transaction.activity, transaction.now, self._config_hash)
            for extend in self.before_commit:
                extend(transaction)
            if self.bus and (bulletin := bulletins.encode(transaction)):
                self.bus.attached.append((bulletins.TOPIC, bulletin))
            return value

        def tell() -> None:
            for listener in (*self.after_any_commit, *self.after_commit, committed):
                if listener:
                    listener(transaction)

        return self._database.transact(run, tell)

    def put_on_record(self, record: Record) -> None:
        """For what changes no table. Nobody waits for it, so it is lost if the store is down."""
        self.transact(lambda transaction: transaction.activity.append(record)).cancel()

    def _hear(self, _: str, bulletin: bytes) -> None:
        news = bulletins.decode(bulletin)
        for listener in self.after_any_commit:
            listener(news)

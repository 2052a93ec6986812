"""Observational memory, as the rest of the server uses it."""

from functools import partial

from sqlalchemy import Connection, Text, type_coerce

from sayso import events
from sayso.config.memory_settings import MemorySettings
from sayso.engine.durable import folding
from sayso.engine.memory import cycle_log, notebook
from sayso.engine.memory.framing import MemoryFraming
from sayso.engine.memory.recalling import Recaller
from sayso.engine.memory.worker import Worker, make_due
from sayso.engine.run import Agent, Framing
from sayso.store import events as journal
from sayso.store import memory
from sayso.store.memory import Cycle, Note, Priority, cycles, marks
from sayso.store.news import News
from sayso.store.runs import RunRow, Thread, threads
from sayso.store.store import Store, Transaction
from sayso.store.tables import memory as tables

_CHANGES_THE_BACKLOG = events.RunCompleted | events.RunFailed | events.ThreadRewound


class Memory:
    def __init__(self, settings: MemorySettings, store: Store, recaller: Recaller) -> None:
        self.settings = settings
        self.worker = Worker(settings, store)
        self._store = store
        self._recaller = recaller
        store.before_commit.append(self._follow)
        store.after_any_commit.append(self._wake)

    async def framing_for(self, agent: Agent, row: RunRow) -> Framing:
        """Whoever writes in another's thread gets neither that person's memory nor their own."""
        thread = await agent.store.read(partial(threads.get, row_id=row.thread_id))
        if row.requested_by != thread.owner:
            return Framing()
        return MemoryFraming(self.settings, self.worker, self._recaller, thread)

    async def recover(self) -> None:
        await self.end_lost_cycles()
        for thread_id in await self._store.read(_rewound_unnoticed):
            await self._store.transact(partial(_follow_rewind, thread_id))

    async def end_lost_cycles(self) -> None:
        """Those of a process that has died, and those of this one whose end the database did not take."""
        if lost := [one for one in await self._store.read(self._unattended) if not self._may_be_running(one)]:
            await self._store.transact(partial(self._end, lost))

    def urge(self, transaction: Transaction, thread: Thread) -> None:
        memory.change_mark(transaction.connection, thread, due_at=transaction.now, urged_at=transaction.now)
        cycle_log.tell(transaction, thread.tenant, thread.owner)

    def exclude(self, transaction: Transaction, thread: Thread, is_excluded: bool) -> None:
        connection = transaction.connection
        if memory.mark_of(connection, thread).is_excluded != is_excluded:
            memory.change_mark(connection, thread, is_excluded=is_excluded, due_at=transaction.now)
            notebook.reconcile(connection, thread)
            cycle_log.record(transaction, self.settings.scope, cycle_log.new(thread, "edit"), "done")

    def correct(self, transaction: Transaction, note: Note, text: str, priority: Priority) -> Note:
        corrected = notebook.correct(transaction.connection, note, text, priority)
        self._record_edit(transaction, note)
        return corrected

    def delete(self, transaction: Transaction, note: Note) -> None:
        notebook.strike(transaction.connection, note)
        self._record_edit(transaction, note)

    def _record_edit(self, transaction: Transaction, note: Note) -> None:
        thread = threads.get(transaction.connection, note.sources[-1].thread_id)
        cycle_log.record(transaction, self.settings.scope, cycle_log.new(thread, "edit"), "done")

    def _follow(self, transaction: Transaction) -> None:
        connection = transaction.connection
        for event in transaction.stored:
            if isinstance(event.fact, _CHANGES_THE_BACKLOG) and event.parent_run_id is None:
                make_due(transaction, event.thread_id)
                thread = threads.get(connection, event.thread_id)
                if isinstance(event.fact, events.ThreadRewound):
                    notebook.reconcile(connection, thread)
                cycle_log.tell(transaction, thread.tenant, thread.owner)
        for thread in transaction.deleted_threads:
            cycle_log.tell(transaction, thread.tenant, thread.owner)

    def _wake(self, news: News) -> None:
        if any(change.kind == "memory" for change in news.resource_changes):
            self.worker.news.set()

    def _unattended(self, connection: Connection) -> list[Cycle]:
        """By any other process."""
        presence = self._store.presence
        return [
            cycle
            for cycle in cycles.where(connection, cycles.c.status == "started")
            if cycle.process_id in (None, presence.id)
            or not presence.is_alive(connection, cycle.process_id or "")
        ]

    def _may_be_running(self, cycle: Cycle) -> bool:
        return cycle.process_id == self._store.presence.id and self.worker.may_be_running(cycle)

    def _end(self, lost: list[Cycle], transaction: Transaction) -> None:
        for cycle in self._unattended(transaction.connection):
            if cycle in lost:
                cycle_log.record(transaction, self.settings.scope, cycle, "failed", "The server was stopped.")
                make_due(transaction, cycle.thread_id)


def _rewound_unnoticed(connection: Connection) -> list[str]:
    """A thread may have been rewound while the file had no `memory`."""
    was_rewound = type_coerce(threads.c.standing, Text).contains(journal.standing_key(events.ThreadRewound))
    query = threads.all.join(tables.marks, marks.c.id == threads.c.id).where(was_rewound)
    return [
        thread.id
        for thread in threads.fetch(connection, query)
        if memory.mark_of(connection, thread).rewind_seq != folding.latest_rewind(thread)
    ]


def _follow_rewind(thread_id: str, transaction: Transaction) -> None:
    if thread := threads.find(transaction.connection, thread_id):
        notebook.reconcile(transaction.connection, thread)

"""What waits behind a thread's current run. All of it runs inside a transaction."""

from collections.abc import Iterator

from sqlalchemy import Connection, bindparam, literal

from sayso.events import QueuedMessage, QueueUpdated, RunTask
from sayso.ids import new_id
from sayso.messages import UserMessage, stored_ids_of, text_of
from sayso.store import events as journal
from sayso.store.prepared import Prepared
from sayso.store.runs import UNFINISHED, RunRow, Thread, runs, threads
from sayso.store.store import Transaction

_SHOWN_CHARS = 8000
_UNFINISHED = Prepared(
    runs.all.where(
        runs.c.thread_id == bindparam("thread_id"),
        runs.c.status.in_([*map(literal, UNFINISHED)]),
        runs.c.parent_id.is_(None),
    )
)


def unfinished_runs(connection: Connection, thread_id: str) -> list[RunRow]:
    """The thread's current run, and then its queue."""
    return sorted(runs.fetch(connection, _UNFINISHED, thread_id=thread_id), key=lambda row: row.position)


def current_run(connection: Connection, thread_id: str) -> RunRow | None:
    return next((row for row in unfinished_runs(connection, thread_id) if not row.is_in_queue), None)


def put_first(
    transaction: Transaction, like: RunRow, message: UserMessage, task: RunTask, *, has_news: bool
) -> None:
    """Start a run for the same user, ahead of the queue. The thread must have no other going."""
    connection = transaction.connection
    thread, waiting = threads.get(connection, like.thread_id), unfinished_runs(connection, like.thread_id)
    row = RunRow(
        id=new_id("run"),
        tenant=like.tenant,
        requested_by=like.requested_by,
        source=like.source,
        thread_id=thread.id,
        position=waiting[0].position - 1 if waiting else 0,
        after_seq=thread.last_seq,
        model=thread.model or like.model,
        input=message,
        context=like.context,
        created_at=transaction.now,
        runnable=True,
        task=task,
        unreported=has_news,
        schedule=like.schedule,
        via=like.via,
    )
    runs.add(connection, row)
    transaction.woken.add(row.id)


def move_on(transaction: Transaction, thread_id: str, *, hold: bool | None = None) -> None:
    """Start the next run if it is due, and tell watchers of any change. None leaves a hold as it is."""
    connection = transaction.connection
    thread, rows = threads.get(connection, thread_id), unfinished_runs(connection, thread_id)
    held = any(row.is_in_queue for row in rows) and (thread.queue_held if hold is None else hold)
    if held != thread.queue_held:
        threads.set(connection, thread_id, queue_held=held)
    if rows and rows[0].is_in_queue and not held:
        transaction.wake(rows.pop(0).ref)
    listing = QueueUpdated(tuple(item for row in rows for item in _items_of(row)), held)
    if listing != _last_listing(transaction, thread):
        transaction.append(thread.ref, listing)


def _items_of(row: RunRow) -> Iterator[QueuedMessage]:
    if row.is_in_queue:
        yield _item(row.id, row.input, steer=False)
    else:
        yield from (_item(f"{row.id}-steer{n}", one, steer=True) for n, one in enumerate(row.guidance))


def _item(item_id: str, message: UserMessage, *, steer: bool) -> QueuedMessage:
    text = text_of(message, "\n\n")
    return QueuedMessage(
        item_id, text[:_SHOWN_CHARS], stored_ids_of(message), steer, len(text) > _SHOWN_CHARS
    )


def _last_listing(transaction: Transaction, thread: Thread) -> QueueUpdated:
    for run, fact in reversed(transaction.facts):
        if run.thread_id == thread.id and isinstance(fact, QueueUpdated):
            return fact
    return journal.standing(transaction.connection, thread, QueueUpdated) or QueueUpdated((), False)

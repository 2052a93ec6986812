"""What a person can do to a thread as a whole. All of it runs inside a transaction."""

from typing import Any

from sayso.engine.durable import access, commands, queue
from sayso.errors import RefusedError
from sayso.events import ModelChanged
from sayso.gate.caller import Caller
from sayso.store import events, files
from sayso.store.grants import grants
from sayso.store.runs import Thread, runs, threads
from sayso.store.store import Transaction


def change(
    transaction: Transaction, caller: Caller, thread_id: str, changes: dict[str, Any], default_model: str
) -> Thread:
    connection = transaction.connection
    thread = access.thread_for(connection, caller, thread_id, to_change=True)
    previous = thread.model or default_model
    if (model := changes.get("model", previous)) != previous:
        transaction.append(thread.ref, ModelChanged(model, previous, "user"))
        for row in queue.unfinished_runs(connection, thread_id):
            runs.set(connection, row.id, model=model)
            # Only its owner is told, so a run that waits goes on waiting.
            transaction.woken.add(row.id)
    if "title" in changes:
        changes = {**changes, "is_named": True}
    # Retention goes by this time, and merely reading a thread does not keep it.
    touched = {} if changes.keys() == {"unread"} else {"updated_at": transaction.now}
    return transaction.change_thread(thread_id, **changes, **touched)


def cancel_all(transaction: Transaction, caller: Caller, thread_id: str) -> None:
    access.thread_for(transaction.connection, caller, thread_id, to_change=True)
    for row in reversed(queue.unfinished_runs(transaction.connection, thread_id)):
        commands.cancel(transaction, caller, row.id, (0, ""))


def erase(transaction: Transaction, thread_id: str) -> None:
    """Its approvals and calls stay: they say who allowed what, and retention removes them in time."""
    connection = transaction.connection
    if queue.unfinished_runs(connection, thread_id):
        raise RefusedError("conflict", "thread_busy", "The thread has just been given a new run.")
    if thread := threads.find(connection, thread_id):
        transaction.thread_changes.append(("deleted", thread))
    events.erase(connection, thread_id)
    files.release(connection, thread_id)
    runs.remove(connection, runs.c.thread_id == thread_id)
    grants.remove(connection, grants.c.thread_id == thread_id)
    threads.remove(connection, threads.c.id == thread_id)

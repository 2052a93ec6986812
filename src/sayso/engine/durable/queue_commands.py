"""What a person can do to a thread's queue. All of it runs inside a transaction."""

from collections.abc import Sequence

from sayso.engine.durable import access, commands, queue
from sayso.errors import RefusedError
from sayso.gate.caller import Caller
from sayso.store.runs import RunRow, runs
from sayso.store.store import Transaction


def reword(transaction: Transaction, caller: Caller, run_id: str, text: str) -> RunRow:
    row = access.root_run_for(transaction.connection, caller, run_id)
    if not row.is_in_queue:
        raise _taken()
    _require_author(caller, row)
    row = runs.change(transaction.connection, row, input=commands.reworded(row.input, text))
    queue.move_on(transaction, row.thread_id)
    return row


def promote(transaction: Transaction, caller: Caller, run_id: str) -> RunRow:
    """Make it steer the current run, or start at once if there is none. Gives the run that will hear it."""
    row = access.root_run_for(transaction.connection, caller, run_id)
    if not row.is_in_queue:
        return row
    _require_author(caller, row)
    first = queue.unfinished_runs(transaction.connection, row.thread_id)[0]
    if first.is_in_queue:
        runs.set(transaction.connection, row.id, position=first.position - 1)
        transaction.wake(row.ref)
        queue.move_on(transaction, row.thread_id)
        return row
    commands.cancel(transaction, caller, row.id, {})
    for message in (row.input, *row.guidance):
        first = commands.steer(transaction, caller, first.id, message)
    return first


def withdraw(transaction: Transaction, caller: Caller, run_id: str) -> RunRow:
    """Unlike cancelling, this does nothing to a run that has started meanwhile."""
    if not access.root_run_for(transaction.connection, caller, run_id).is_in_queue:
        raise _taken()
    return commands.cancel(transaction, caller, run_id, {})


def arrange(
    transaction: Transaction, caller: Caller, thread_id: str, order: Sequence[str], held: bool | None
) -> None:
    """The runs in `order` go first, in that order. One that has left the queue is passed over."""
    connection = transaction.connection
    access.thread_for(connection, caller, thread_id, to_change=True)
    waiting = [row for row in queue.unfinished_runs(connection, thread_id) if row.is_in_queue]
    rank = {run_id: place for place, run_id in enumerate(order)}
    arranged = sorted(waiting, key=lambda row: rank.get(row.id, len(order)))
    for row, before in zip(arranged, waiting, strict=True):
        runs.set(connection, row.id, position=before.position)
    queue.move_on(transaction, thread_id, hold=held)


def _require_author(caller: Caller, row: RunRow) -> None:
    if row.requested_by != access.speaker_in(caller, row).user:
        raise RefusedError("forbidden", "not_owner", "Only who queued a message may change it.")


def _taken() -> RefusedError:
    return RefusedError("conflict", "not_queued", "The message has left the queue.")

"""What a person can do to runs and threads. All of it runs inside a transaction."""

from dataclasses import dataclass
from typing import Any

from sayso.engine.durable import access, lifecycle
from sayso.errors import RefusedError
from sayso.gate import records
from sayso.gate.caller import Caller
from sayso.ids import new_id
from sayso.messages import UserMessage, text_of
from sayso.store import events
from sayso.store.approvals import Decision
from sayso.store.grants import grants
from sayso.store.runs import RunRow, Thread, runs, threads
from sayso.store.store import Transaction

MAX_QUEUED = 20
_TITLE_CHARS = 60


@dataclass(frozen=True, slots=True)
class Start:
    input: UserMessage
    thread_id: str | None
    model: str
    context: dict[str, Any]
    idempotency_key: str | None = None
    request_hash: str | None = None


def start(transaction: Transaction, caller: Caller, request: Start) -> RunRow:
    connection = transaction.connection
    if earlier := _started_before(transaction, caller, request):
        return earlier
    if request.thread_id is None:
        title = " ".join(text_of(request.input, " ")[: 10 * _TITLE_CHARS].split())[:_TITLE_CHARS]
        thread = Thread(new_id("thread"), caller.tenant, caller.user, title, transaction.now, transaction.now)
        threads.add(connection, thread)
        queue = []
    else:
        thread = access.thread_for(connection, caller, request.thread_id, to_change=True)
        queue = lifecycle.unfinished_runs(connection, thread.id)
    if len(queue) > MAX_QUEUED:
        raise _queue_full()
    row = RunRow(
        id=new_id("run"),
        tenant=caller.tenant,
        requested_by=caller.user,
        source="api",
        thread_id=thread.id,
        position=queue[-1].position + 1 if queue else 0,
        after_seq=thread.last_seq,
        model=request.model,
        input=request.input,
        context=request.context,
        created_at=transaction.now,
        runnable=not queue,
        idempotency_key=request.idempotency_key,
        request_hash=request.request_hash,
    )
    runs.add(connection, row)
    if row.runnable:
        transaction.woken.add(row.id)
    return row


def steer(transaction: Transaction, caller: Caller, run_id: str, message: UserMessage) -> RunRow:
    """Gives the run that will hear it: this one, or the next if this one is over."""
    row = access.run_for(transaction.connection, caller, run_id, to_change=True)
    if row.finished_at is not None:
        return start(transaction, caller, Start(message, row.thread_id, row.model, row.context))
    # Its calls are judged as its requester's, so nobody else may put words into it.
    if row.requested_by != caller.user:
        raise RefusedError("forbidden", "not_owner", "Only who started a run may steer it. Start your own.")
    if len(row.guidance) >= MAX_QUEUED:
        raise _queue_full()
    if row.status != "queued":
        records.revoke_all(transaction, row.id, _revocation(transaction, caller, "The user steered the run."))
        transaction.wake(row.ref)
    return runs.change(transaction.connection, row, guidance=(*row.guidance, message))


def cancel(transaction: Transaction, caller: Caller, run_id: str, draft: tuple[int, str]) -> RunRow:
    row = access.run_for(transaction.connection, caller, run_id, to_change=True)
    if row.finished_at is not None:
        return row
    return lifecycle.cancel(
        transaction, row, _revocation(transaction, caller, "The run was cancelled."), draft
    )


def cancel_all(transaction: Transaction, caller: Caller, thread_id: str) -> None:
    access.thread_for(transaction.connection, caller, thread_id, to_change=True)
    for row in reversed(lifecycle.unfinished_runs(transaction.connection, thread_id)):
        cancel(transaction, caller, row.id, (0, ""))


def erase_thread(transaction: Transaction, thread_id: str) -> None:
    """Its approvals and calls stay: they say who allowed what, and retention removes them in time."""
    connection = transaction.connection
    if lifecycle.unfinished_runs(connection, thread_id):
        raise RefusedError("conflict", "thread_busy", "The thread has just been given a new run.")
    events.erase(connection, thread_id)
    runs.remove(connection, runs.c.thread_id == thread_id)
    grants.remove(connection, grants.c.thread_id == thread_id)
    threads.remove(connection, threads.c.id == thread_id)


def _started_before(transaction: Transaction, caller: Caller, request: Start) -> RunRow | None:
    if request.idempotency_key is None:
        return None
    same_key = (runs.c.requested_by == caller.user, runs.c.idempotency_key == request.idempotency_key)
    for row in runs.where(transaction.connection, runs.c.tenant == caller.tenant, *same_key):
        if row.request_hash != request.request_hash:
            message = "This Idempotency-Key was used for a different request. Use a new one."
            raise RefusedError("conflict", "idempotency_conflict", message)
        return row
    return None


def _revocation(transaction: Transaction, caller: Caller, reason: str) -> Decision:
    return Decision(caller.user, caller.authenticated, "revoke", reason, transaction.now)


def _queue_full() -> RefusedError:
    return RefusedError(
        "conflict", "queue_full", f"{MAX_QUEUED} messages are waiting already. Let the run get on first."
    )

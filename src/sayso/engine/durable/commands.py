"""What a person can do to runs. All of it runs inside a transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sayso.engine.durable import access, family, history, lifecycle, queue
from sayso.errors import RefusedError, not_found
from sayso.events import ModelChanged, RunFailed, RunTask
from sayso.gate.caller import Caller
from sayso.ids import new_id
from sayso.messages import File, Text, UserMessage, stored_ids_of, text_of
from sayso.store import files
from sayso.store.approvals import Decision
from sayso.store.runs import SCHEDULED, TRIGGERED, RunRow, ScheduleRef, Setup, Thread, runs, threads
from sayso.store.store import Transaction

MAX_QUEUED = 20
RETRIABLE = ("stream_error", "rate_limit_tokens", "agent_failed", "limit_exceeded")
_TITLE_CHARS = 60


@dataclass(frozen=True, slots=True)
class Start:
    input: UserMessage
    thread_id: str | None
    models: Sequence[str]
    """Those to choose from: the thread's own if it is among them, else the first."""
    context: dict[str, Any]
    idempotency_key: str | None = None
    request_hash: str | None = None
    task: RunTask = "reply"
    setup: Setup | None = None
    schedule: ScheduleRef | None = None
    is_triggered: bool = False

    def carrying_on(self, row: RunRow) -> "Start":
        """With what a schedule or a trigger asked of that run, so the rules for those still hold."""
        return replace(self, schedule=row.schedule, is_triggered=row.source == TRIGGERED)


def start(transaction: Transaction, caller: Caller, request: Start) -> RunRow:
    connection = transaction.connection
    if earlier := _started_before(transaction, caller, request):
        return earlier
    thread = _thread_of(transaction, caller, request)
    ahead = queue.unfinished_runs(connection, thread.id) if request.thread_id else []
    # A message to a thread whose queue is held goes first, and the queue stays held.
    is_next = all(row.is_in_queue for row in ahead)
    if not is_next and request.task != "reply":
        raise RefusedError("conflict", "thread_busy", "The thread has a run going. Wait for it, or stop it.")
    if not is_next and len(ahead) > MAX_QUEUED:
        raise _queue_full()
    row = RunRow(
        id=new_id("run"),
        tenant=caller.tenant,
        requested_by=caller.user,
        source=SCHEDULED if request.schedule else TRIGGERED if request.is_triggered else "api",
        schedule=request.schedule,
        via=caller.via,
        thread_id=thread.id,
        position=0 if not ahead else ahead[0].position - 1 if is_next else ahead[-1].position + 1,
        after_seq=thread.last_seq,
        model=thread.model or request.models[0],
        input=request.input,
        context=request.context,
        created_at=transaction.now,
        runnable=is_next,
        task=request.task,
        setup=request.setup,
        idempotency_key=request.idempotency_key,
        request_hash=request.request_hash,
    )
    runs.add(connection, row)
    _use_files(transaction, request.input, thread.id)
    if is_next:
        transaction.woken.add(row.id)
    else:
        queue.move_on(transaction, thread.id)
    return row


def retry(transaction: Transaction, caller: Caller, run_id: str, models: Sequence[str]) -> RunRow:
    """Ask the model again from where the run failed. No call is made again by this."""
    connection = transaction.connection
    row = access.root_run_for(connection, caller, run_id)
    is_latest = history.latest_run(connection, threads.get(connection, row.thread_id)) == row.id
    if not (isinstance(row.ending, RunFailed) and row.ending.code in RETRIABLE and is_latest):
        message = (
            "Only a thread's latest run can be retried, and only if it failed for a cause that may pass."
        )
        raise RefusedError("conflict", "not_retriable", message)
    task: RunTask = "compact" if row.task == "compact" else "retry"
    request = Start(UserMessage(()), row.thread_id, models, row.context, task=task)
    return start(transaction, access.speaker_in(caller, row), request.carrying_on(row))


def compact(transaction: Transaction, caller: Caller, thread_id: str, models: Sequence[str]) -> RunRow:
    connection = transaction.connection
    thread = access.thread_for(connection, caller, thread_id, to_change=True)
    request = Start(
        UserMessage(()), thread_id, models, history.latest_context(connection, thread), task="compact"
    )
    return start(transaction, caller, request)


def steer(transaction: Transaction, caller: Caller, run_id: str, message: UserMessage) -> RunRow:
    """Gives the run that will hear it: this one, or the next if this one is over."""
    row = access.root_run_for(transaction.connection, caller, run_id)
    caller = access.speaker_in(caller, row)
    if row.finished_at is not None:
        model = threads.get(transaction.connection, row.thread_id).model or row.model
        return start(transaction, caller, Start(message, row.thread_id, [model], row.context))
    # Its calls are judged as its requester's, so nobody else may put words into it.
    if row.requested_by != caller.user:
        raise RefusedError("forbidden", "not_owner", "Only who started a run may steer it. Start your own.")
    if len(row.guidance) >= MAX_QUEUED:
        raise _queue_full()
    if row.status != "queued":
        for one in family.with_foreground(transaction.connection, row):
            lifecycle.withdraw_requests(
                transaction, one, revocation(transaction, caller, "The user steered the run.")
            )
        transaction.wake(row.ref)
    _use_files(transaction, message, row.thread_id)
    row = runs.change(transaction.connection, row, guidance=(*row.guidance, message))
    queue.move_on(transaction, row.thread_id)
    return row


def cancel(transaction: Transaction, caller: Caller, run_id: str, drafts: lifecycle.Drafts) -> RunRow:
    row = access.run_for(transaction.connection, caller, run_id, to_change=True)
    if row.finished_at is not None:
        return row
    return lifecycle.cancel(
        transaction, row, revocation(transaction, caller, "The run was cancelled."), drafts
    )


def reworded(message: UserMessage, text: str) -> UserMessage:
    """Its files stay."""
    return UserMessage((Text(text), *(part for part in message.parts if isinstance(part, File))))


def _thread_of(transaction: Transaction, caller: Caller, request: Start) -> Thread:
    connection, now, first = transaction.connection, transaction.now, request.models[0]
    if request.thread_id is None:
        title = request.schedule.name if request.schedule else _title_of(request.input)
        fresh: dict[str, Any] = {"model": first, "active_at": now, "is_named": request.schedule is not None}
        thread = Thread(new_id("thread"), caller.tenant, caller.user, title, now, now, **fresh)
        threads.add(connection, thread)
        transaction.thread_changes.append(("created", thread))
        return thread
    thread = access.thread_for(connection, caller, request.thread_id, to_change=True)
    if thread.owner != caller.user and not caller.has("admin"):
        raise RefusedError("forbidden", "not_owner", f"This thread is {thread.owner}'s. Send onBehalfOf.")
    if thread.model in request.models:
        return thread
    if thread.model:
        transaction.append(thread.ref, ModelChanged(first, thread.model, "user"))
    return transaction.change_thread(thread.id, model=first)


def _title_of(message: UserMessage) -> str:
    names = (part.filename or "" for part in message.parts if isinstance(part, File))
    text = text_of(message, " ")[: 10 * _TITLE_CHARS].strip() or " ".join(names)
    return " ".join(text.split())[:_TITLE_CHARS]


def _use_files(transaction: Transaction, message: UserMessage, thread_id: str) -> None:
    file_ids = stored_ids_of(message)
    if not all(files.files.find(transaction.connection, file_id) for file_id in file_ids):
        raise not_found("file")
    files.use(transaction.connection, file_ids, thread_id)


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


def revocation(transaction: Transaction, caller: Caller, reason: str) -> Decision:
    return Decision(caller.user, caller.authenticated, "revoke", reason, transaction.now)


def _queue_full() -> RefusedError:
    return RefusedError(
        "conflict", "queue_full", f"{MAX_QUEUED} messages are waiting already. Let the run get on first."
    )

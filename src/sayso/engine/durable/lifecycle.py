"""A run's way from queued to finished. All of it runs inside a transaction."""

from collections.abc import Iterator

from msgspec import structs
from sqlalchemy import Connection

from sayso import events
from sayso.engine.durable import queue
from sayso.engine.state import RunState, StepCall
from sayso.engine.summaries import excerpt
from sayso.gate import audit, outcomes, records, results
from sayso.ids import new_id
from sayso.messages import AssistantMessage, Reply, Text, ToolResult, Usage, UserMessage
from sayso.store import events as journal
from sayso.store.approvals import Decision, approvals
from sayso.store.calls import calls
from sayso.store.runs import RunRow, RunStatus, runs, threads
from sayso.store.store import Transaction

CANCELLED: RunStatus = "cancelled"
MAX_RESTARTS = 10
_MAX_CLOSING_CHARS = 4000


def fold(connection: Connection, thread_id: str, after: int = 0) -> RunState:
    state = RunState()
    for event in journal.replay(connection, thread_id, after):
        state.apply(event.fact)
    return state


def acquire(transaction: Transaction, run_id: str) -> RunRow | None:
    """Take the run over, if it has something to do. Whoever had it before can append no more."""
    row = runs.find(transaction.connection, run_id)
    if row is None or not row.runnable:
        return None
    restarts = row.restarts + (row.status == "running")
    if restarts > MAX_RESTARTS:
        message = f"The run was cut off {MAX_RESTARTS} times in a row without getting any further."
        end(transaction, row, events.RunFailed("agent_failed", message))
        return None
    if row.status == "queued":
        transaction.append(row.ref, events.RunStarted(row.model, row.task))
        if row.task == "reply":
            transaction.append(row.ref, events.UserSpoke(row.input, "user"))
        transaction.change_thread(row.thread_id, status="running", active_at=transaction.now, unread=False)
    else:
        transaction.change_thread(row.thread_id, status="running")
        transaction.append(row.ref, events.RunResumed("restart" if row.status == "running" else "answered"))
    taken = {"status": "running", "woken": False, "fence": row.fence + 1, "restarts": restarts}
    return runs.change(transaction.connection, row, **taken)


def pause(transaction: Transaction, row: RunRow, paused: events.RunPaused) -> None:
    transaction.append(row.ref, paused)
    runs.set(transaction.connection, row.id, status="waiting", runnable=row.woken)
    transaction.change_thread(row.thread_id, status="waiting")
    if row.woken:
        transaction.woken.add(row.id)
    # The user spoke before these calls were made, and the model has not heard it yet.
    if row.guidance:
        records.revoke_all(transaction, row.id)


def cancel(transaction: Transaction, row: RunRow, decision: Decision, draft: tuple[int, str]) -> RunRow:
    """`draft` is the step that the model was writing, and its text so far."""
    records.revoke_all(transaction, row.id, decision)
    state = _own_state(transaction.connection, row)
    # The whole reply may have been committed since the draft was looked at.
    partial_text = draft[1] if draft[0] == state.steps + 1 else ""
    steps = state.steps + bool(partial_text)
    if partial_text:
        reply = Reply(AssistantMessage((Text(partial_text),)), "other", Usage(), model=row.model)
        transaction.append(row.ref, events.ModelReplied(reply, 0, steps, is_partial=True))
    return end(transaction, row, events.RunCompleted(partial_text, CANCELLED, steps, row.usage))


def end(
    transaction: Transaction,
    row: RunRow,
    ending: events.RunCompleted | events.RunFailed,
    *,
    may_have_run: bool = False,
) -> RunRow:
    """Leave the thread fit for its next run: every call has a result, and no approval is open.

    `may_have_run` says that the store cannot vouch for a call even where it has no intent for it.
    """
    connection = transaction.connection
    status: RunStatus = "failed"
    was_current = not row.is_in_queue
    if isinstance(ending, events.RunCompleted):
        status = CANCELLED if ending.stop_reason == CANCELLED else "completed"
    if status != "completed":
        records.revoke_all(transaction, row.id)
        for entry in _own_state(connection, row).open_calls:
            transaction.append(row.ref, *_close_call(transaction, row, entry, may_have_run))
    if row.guidance and status == "completed":
        _carry_over(transaction, row)
    elif row.status != "queued":
        transaction.append(row.ref, *(events.UserSpoke(message, "steer") for message in row.guidance))
    transaction.append(row.ref, ending)
    finished = {"status": status, "ending": ending, "finished_at": transaction.now, "guidance": ()}
    row = runs.change(connection, row, runnable=False, fence=row.fence + 1, **finished)
    if status == "failed":
        transaction.noteworthy.append(row)
    if was_current:
        shown = "failed" if status == "failed" else "idle"
        transaction.change_thread(row.thread_id, status=shown, unread=status != CANCELLED)
    # What was queued counted on this run's work, so after a stop or an error it waits for a person.
    queue.move_on(transaction, row.thread_id, hold=True if was_current and status != "completed" else None)
    return row


def _own_state(connection: Connection, row: RunRow) -> RunState:
    state = RunState()
    for event in journal.replay(connection, row.thread_id, row.after_seq):
        if event.run_id == row.id:
            state.apply(event.fact)
    return state


def _close_call(
    transaction: Transaction, row: RunRow, entry: StepCall, may_have_run: bool
) -> Iterator[events.Fact]:
    if not entry.is_announced:
        yield events.ToolCalled(entry.call)
    yield events.ToolFinished(entry.call, _last_word_on(transaction, row, entry, may_have_run))


def _last_word_on(transaction: Transaction, row: RunRow, entry: StepCall, may_have_run: bool) -> ToolResult:
    if intent := calls.find(transaction.connection, entry.call.id):
        unknown = results.outcome_unknown("the run was cancelled or failed before it replied")
        if intent.status == "running":
            intent = outcomes.record(transaction, intent, unknown)
        result = intent.result or unknown
        # No summary can be waited for here, and the next run must still be able to read it.
        content = excerpt(result.content, _MAX_CLOSING_CHARS)
        return structs.replace(result, content=content, truncated=content != result.content)
    if may_have_run:
        return results.lost_with_backup()
    approval = approvals.find(transaction.connection, entry.approval_id) if entry.approval_id else None
    result = records.refusal_of(approval) if approval else results.cancelled()
    audit.call_refused(transaction, row.ref, entry.call, None, result, entry.approval_id)
    return result


def _carry_over(transaction: Transaction, row: RunRow) -> None:
    """Steering that came too late for this run starts the next, ahead of the queue."""
    thread = threads.get(transaction.connection, row.thread_id)
    successor = RunRow(
        id=new_id("run"),
        tenant=row.tenant,
        requested_by=row.requested_by,
        source=row.source,
        thread_id=row.thread_id,
        position=row.position,
        after_seq=thread.last_seq,
        model=row.model,
        input=UserMessage(tuple(part for message in row.guidance for part in message.parts)),
        context=row.context,
        created_at=transaction.now,
        runnable=True,
    )
    runs.add(transaction.connection, successor)
    transaction.woken.add(successor.id)

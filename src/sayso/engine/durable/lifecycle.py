"""A run's way from queued to finished. All of it runs inside a transaction."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import structs

from sayso import events
from sayso.asks import FormAsk
from sayso.engine.durable import closing, family, folding, questions, queue, reporting, standing
from sayso.gate import records
from sayso.messages import AssistantMessage, Reply, Text, Usage, UserMessage
from sayso.store.approvals import Decision
from sayso.store.presence import Presence
from sayso.store.runs import TRIGGERED, RunRow, RunStatus, ThreadStatus, runs
from sayso.store.store import Transaction

CANCELLED: RunStatus = "cancelled"
MAX_RESTARTS = 10

Drafts = Mapping[str, tuple[int, str]]
"""By run: the step that its model is writing, and the text so far."""
Opening = Callable[[Transaction, RunRow], None]
"""Appends a run's first events."""


def acquire(
    transaction: Transaction, row: RunRow | None, presence: Presence, begin: Opening
) -> RunRow | None:
    """Take the run, if it has something to do and no other live owner. Whoever had it can append no more."""
    if row is None or not row.runnable:
        return None
    if row.owner and row.owner != presence.id and presence.is_alive(transaction.connection, row.owner):
        return None
    was_cut_off = row.status != "queued" and row.waits_for is None
    if row.restarts + was_cut_off > MAX_RESTARTS:
        message = f"The run was cut off {MAX_RESTARTS} times in a row without getting any further."
        end(transaction, row, events.RunFailed("agent_failed", message))
        return None
    if row.status == "queued":
        begin(transaction, row)
        row = runs.get(transaction.connection, row.id) if row.setup else row
    elif was_cut_off:
        # A form is answered on its call's connection, which is gone.
        questions.close_all(transaction, row, FormAsk)
        transaction.append(row.ref, events.RunResumed("restart"))
    elif row.status == "waiting":
        transaction.append(row.ref, events.RunResumed("answered"))
    taken = {
        "owner": presence.id,
        "woken": False,
        "waits_for": None,
        "fence": row.fence + 1,
        "restarts": row.restarts + was_cut_off,
    }
    return set_status(transaction, row, "running", **taken)


def release(transaction: Transaction, run_id: str, owner: str) -> bool:
    """Leave the run to another process. True if it has something to do."""
    row = runs.find(transaction.connection, run_id)
    if row and row.owner == owner:
        row = runs.change(transaction.connection, row, owner=None, fence=row.fence + 1)
    return bool(row and row.runnable and row.owner is None)


def pause(transaction: Transaction, row: RunRow, paused: events.RunPaused) -> None:
    needs_person = paused.reason != "subagent"
    if needs_person:
        transaction.append(row.ref, paused)
    status: RunStatus = "waiting" if needs_person else "running"
    set_status(transaction, row, status, runnable=row.woken, waits_for=paused.reason, owner=None)
    if row.woken:
        transaction.woken.add(row.id)
    # The user spoke before these calls were made, and the model has not heard it yet.
    if row.guidance:
        withdraw_requests(transaction, row)


def set_status(transaction: Transaction, row: RunRow, status: RunStatus, **changes: Any) -> RunRow:
    """For a run that goes on. Whoever shows its status, or waits for it, is told."""
    before, now = row.status, transaction.now
    if row.time_left is not None and status != before:
        left = row.time_left if row.due_at is None else max(row.due_at - now, 0)
        changes |= {"time_left": left, "due_at": now + left if status == "running" else None}
    row = runs.change(transaction.connection, row, status=status, **changes)
    if status == before:
        return row
    if row.parent_id is None:
        fresh = {"active_at": now, "unread": False} if before == "queued" else {}
        transaction.change_thread(row.thread_id, status=status, **fresh)
    elif row.in_background:
        reporting.announce(transaction, row)
    elif before != "queued":
        _wake_parent(transaction, row)
    return row


def withdraw_requests(transaction: Transaction, row: RunRow, decision: Decision | None = None) -> None:
    """All that the run has asked of a person."""
    records.revoke_all(transaction, row.id, decision)
    questions.close_all(transaction, row)


def cancel(transaction: Transaction, row: RunRow, decision: Decision, drafts: Drafts) -> RunRow:
    for child in family.foreground_children(transaction.connection, row):
        cancel(transaction, child, decision, drafts)
    withdraw_requests(transaction, row, decision)
    state, (step, text) = folding.own_state(transaction.connection, row), drafts.get(row.id, (0, ""))
    # The whole reply may have been committed since the draft was looked at.
    partial_text = text if step == state.steps + 1 else ""
    steps = state.steps + bool(partial_text)
    if partial_text:
        reply = Reply(AssistantMessage((Text(partial_text),)), "other", Usage(), model=row.model)
        transaction.append(row.ref, events.ModelReplied(reply, 0, steps, is_partial=True))
    if row.parent_id is None and not row.is_in_queue:
        standing.pause_goal(transaction, row.thread_id, "The run was stopped.")
    return abort(transaction, row, events.RunCompleted(partial_text, CANCELLED, steps, row.usage))


def abort(transaction: Transaction, row: RunRow, ending: events.RunCompleted | events.RunFailed) -> RunRow:
    """End a run that somebody else may own."""
    transaction.aborted.add(row.id)
    return end(transaction, row, ending)


def end(
    transaction: Transaction,
    row: RunRow,
    ending: events.RunCompleted | events.RunFailed,
    *,
    may_have_run: bool = False,
) -> RunRow:
    """Leave the thread fit for its next run: every call has a result, and nothing waits for a person.

    `may_have_run` says that the store cannot vouch for a call even where it has no intent for it.
    """
    connection, before = transaction.connection, row
    status: RunStatus = "failed"
    if isinstance(ending, events.RunCompleted):
        status = CANCELLED if ending.stop_reason == CANCELLED else "completed"
        ending = structs.replace(ending, usage=row.usage)
    # The file may have lost a tool while the run waited, which leaves that call's child or question open.
    if status != "completed" or row.fence > 1:
        for child in family.foreground_children(connection, row):
            abort(transaction, child, events.RunCompleted("", CANCELLED, 0, child.usage))
        questions.close_all(transaction, row)
    if status != "completed":
        records.revoke_all(transaction, row.id)
        closing.close_calls(transaction, row, may_have_run=may_have_run)
        if row.status != "queued":
            transaction.append(row.ref, *(events.UserSpoke(message, "steer") for message in row.guidance))
        if row.parent_id is None and row.unreported:
            reporting.deliver(transaction, row.ref)
    transaction.append(row.ref, ending)
    finished = {"status": status, "ending": ending, "finished_at": transaction.now, "guidance": ()}
    row = runs.change(
        connection, row, runnable=False, fence=row.fence + 1, due_at=None, owner=None, **finished
    )
    if row.parent_id is None:
        _hand_thread_on(transaction, before, row)
    elif row.in_background:
        reporting.announce(transaction, row)
        reporting.pass_on(transaction, row, may_start_run=status != CANCELLED and not may_have_run)
    else:
        _wake_parent(transaction, row)
    return row


def _hand_thread_on(transaction: Transaction, before: RunRow, row: RunRow) -> None:
    was_current, has_completed = not before.is_in_queue, row.status == "completed"
    if row.status == "failed":
        transaction.noteworthy.append(row)
    has_news = has_completed and row.unreported
    # What came too late for this run starts the next, ahead of the queue.
    if has_completed and before.guidance:
        late = UserMessage(tuple(part for message in before.guidance for part in message.parts))
        by_a_person = structs.replace(
            row, source="api", schedule=None, via=None if row.source == TRIGGERED else row.via
        )
        queue.put_first(transaction, by_a_person, late, "reply", has_news=has_news)
    elif has_news and reporting.unreported(transaction.connection, row.thread_id):
        reporting.start_report(transaction, row)
    if was_current:
        shown: ThreadStatus = "failed" if row.status == "failed" else "idle"
        thread = transaction.change_thread(row.thread_id, status=shown, unread=row.status != CANCELLED)
        if standing.has_background_work(thread):
            reporting.show_need(transaction, thread.id)
    # What was queued counted on this run's work, so after a stop or an error it waits for a person.
    queue.move_on(transaction, row.thread_id, hold=True if was_current and not has_completed else None)


def _wake_parent(transaction: Transaction, row: RunRow) -> None:
    transaction.wake(structs.replace(row.ref, id=row.parent_id))

"""Recording how a call ended, and what to do when nobody knows. All of it runs inside a transaction."""

from collections.abc import Callable
from typing import Literal

from msgspec import structs
from sqlalchemy import Connection

from sayso.errors import RefusedError, not_found
from sayso.gate import audit, results
from sayso.gate.caller import Caller
from sayso.gate.inspection import Violation
from sayso.messages import ToolResult
from sayso.store.calls import OUTCOME_UNKNOWN, Intent, Resolution, calls, finish
from sayso.store.store import Transaction


def record(
    transaction: Transaction,
    intent: Intent,
    result: ToolResult,
    violation: Violation | None = None,
    mode: str | None = None,
) -> Intent:
    status = OUTCOME_UNKNOWN if result.code == OUTCOME_UNKNOWN else result.status
    # An ungated call of a stateless run cannot be presented again. Its result is conversation, and not kept.
    kept = result if intent.approval_id or intent.thread_id else None
    finished = structs.replace(intent, status=status, result=kept, finished_at=transaction.now)
    if finish(transaction.connection, intent, status, kept):
        audit.call_finished(transaction, finished, result, violation, mode)
        if status == OUTCOME_UNKNOWN:
            transaction.noteworthy.append(finished)
        elif intent.reserves:
            transaction.ledger.settle(intent.id, took_effect=took_effect(status, result.code))
    return finished


def took_effect(status: str, code: str | None) -> bool:
    """A result that is withheld is an error too, but its tool did run."""
    return status == "succeeded" or code == results.OUTPUT_BLOCKED


def give_up_on(transaction: Transaction, intent: Intent) -> Intent:
    cause = "the server stopped, or could not store, before a reply was recorded"
    return record(transaction, intent, results.outcome_unknown(cause))


def sweep(transaction: Transaction, is_lost: Callable[[Intent], bool]) -> None:
    """Mark what was cut off, so that it is on the list and guarded even if nobody asks for it again."""
    for intent in calls.where(transaction.connection, calls.c.status == "running"):
        if is_lost(intent):
            give_up_on(transaction, intent)


def find_visible(connection: Connection, caller: Caller, call_id: str) -> Intent:
    intent = calls.find(connection, call_id)
    if intent is None or intent.tenant != caller.tenant:
        raise not_found("call")
    if not (caller.has("approver", "auditor") or (caller.user == intent.requested_by and caller.has("user"))):
        raise not_found("call")
    return intent


def resolve(
    transaction: Transaction,
    caller: Caller,
    call_id: str,
    outcome: Literal["happened", "did_not_happen"],
    note: str | None,
) -> Intent:
    intent = find_visible(transaction.connection, caller, call_id)
    if intent.resolution and intent.resolution.outcome == outcome:
        return intent
    if intent.status != OUTCOME_UNKNOWN:
        raise RefusedError("conflict", "outcome_known", f"The call's status is {intent.status}, not unknown.")
    resolution = Resolution(outcome, note, caller.user, transaction.now)
    transaction.wake(intent.run)
    result = results.resolved(resolution)
    intent = calls.change(
        transaction.connection, intent, status=outcome, resolution=resolution, result=result
    )
    audit.call_finished(transaction, intent, result)
    transaction.ledger.settle(intent.id, took_effect=outcome == "happened")
    return intent

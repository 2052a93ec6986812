"""Giving each call of a run that ends early its one result. All of it runs inside a transaction."""

from msgspec import structs

from sayso import events
from sayso.engine.durable import folding
from sayso.engine.excerpts import excerpt
from sayso.engine.state import StepCall
from sayso.gate import audit, outcomes, records, results
from sayso.messages import ToolResult
from sayso.store.approvals import approvals
from sayso.store.calls import WAITING, calls
from sayso.store.runs import RunRow
from sayso.store.store import Transaction

_MAX_CLOSING_CHARS = 4000


def close_calls(transaction: Transaction, row: RunRow, *, may_have_run: bool) -> None:
    """`may_have_run` says that the store cannot vouch for a call even where it has no intent for it."""
    transaction.write_journals()
    for entry in folding.own_state(transaction.connection, row).open_calls:
        if not entry.is_announced:
            transaction.append(row.ref, events.ToolCalled(entry.call))
        result = _last_word_on(transaction, row, entry, may_have_run)
        transaction.append(row.ref, events.ToolFinished(entry.call, result))


def _last_word_on(transaction: Transaction, row: RunRow, entry: StepCall, may_have_run: bool) -> ToolResult:
    if intent := calls.find(transaction.connection, entry.call.id):
        unknown = results.outcome_unknown("the run was cancelled or failed before it replied")
        if intent.status == "running":
            intent = outcomes.record(transaction, intent, unknown)
        elif intent.status == WAITING:
            intent = outcomes.record(transaction, intent, results.cancelled("the call was broken off"))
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

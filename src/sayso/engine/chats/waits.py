"""What a run waits for, as far as one caller can give it."""

from sqlalchemy import Connection

from sayso.engine.durable import family, questions
from sayso.gate import decisions, entitlement
from sayso.gate.caller import Caller
from sayso.ids import now_ms
from sayso.store.approvals import Approval, approvals
from sayso.store.questions import Question
from sayso.store.runs import runs, threads

Wait = Approval | Question


def for_caller_alone(connection: Connection, caller: Caller, run_id: str, seen_seq: int) -> list[Wait]:
    """Empty while the run goes on or needs somebody else, or if there are events after `seen_seq`."""
    row = runs.find(connection, run_id)
    # One that waits for a form keeps its owner, and has no `waits_for`.
    if row is None or row.status != "waiting" or (row.runnable and row.waits_for):
        return []
    tree = [one.id for one in family.with_foreground(connection, row)]
    open_ones: list[Wait] = [
        *approvals.where(connection, approvals.c.run_id.in_(tree), approvals.c.status == "pending"),
        *(one for one in questions.of_thread(connection, row.thread_id, "pending") if one.run_id in tree),
    ]
    thread = threads.find(connection, row.thread_id)
    if thread is None or thread.last_seq > seen_seq or not all(_may_settle(caller, one) for one in open_ones):
        return []
    return sorted(open_ones, key=lambda one: (one.created_at, one.id))


def _may_settle(caller: Caller, wait: Wait) -> bool:
    if wait.expires_at <= now_ms():
        return False
    if isinstance(wait, Question):
        return wait.owner == caller.user
    return bool(entitlement.terms_met_by(caller, wait)) and not decisions.has_voted(caller, wait)

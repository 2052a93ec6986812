"""Counting what has been committed."""

from sayso.events import RunCompleted, RunFailed
from sayso.store.activity import Record
from sayso.store.store import Transaction
from sayso.telemetry import metrics

_NEVER_SENT = ("no_such_tool", "invalid_arguments", "tool_changed")


def count_commit(transaction: Transaction) -> None:
    for run, fact in transaction.facts:
        if isinstance(fact, RunFailed):
            metrics.runs.labels(run.source, "failed").inc()
        elif isinstance(fact, RunCompleted):
            metrics.runs.labels(
                run.source, "cancelled" if fact.stop_reason == "cancelled" else "completed"
            ).inc()
    for record in transaction.activity:
        tool = (record.server, record.tool) if record.server else ("", "")
        if record.type == "tool_call" and record.status not in ("happened", "did_not_happen"):
            metrics.of(metrics.tool_calls, *tool, _verdict_of(record), record.status).inc()
            if record.duration_ms is not None:
                metrics.of(metrics.tool_latency, *tool).observe(record.duration_ms / 1000)
        elif record.type == "policy_decision" and record.mode:
            metrics.output_violations.labels(*tool, record.status).inc()
        elif record.type == "approval" and record.duration_ms is not None:
            metrics.approval_wait.labels(record.status).observe(record.duration_ms / 1000)


def _verdict_of(record: Record) -> str:
    if record.reason in _NEVER_SENT:
        return "invalid"
    if record.reason in ("policy_deny", "not_allowed_in_mode"):
        return "deny"
    return "ask" if record.approval_id else "allow"

"""Activity records as the steps of a story, in words."""

from collections.abc import Mapping
from typing import Any, Literal

from sayso.engine.views import View
from sayso.gate.results import NOT_SENT
from sayso.ids import timestamp
from sayso.store.activity import HANDED_OVER, Record, input_hash_of
from sayso.store.approvals import Approval
from sayso.store.calls import BY_MODE, Intent

Stage = Literal["trigger", "asked", "rule", "decision", "sent", "result", "other"]

_WAYS_IN = {
    "api": "a thread",
    "invoke": "/invoke",
    "run": "sayso run",
    "mcp": "the MCP gateway",
    "schedule": "a schedule",
    "trigger": "a trigger",
}
_DECISIONS = {"approved": "approved", "voted": "voted for", "denied": "denied", "revoked": "revoked"}
_FINDINGS = {"happened": "took effect", "did_not_happen": "did not take effect"}
_HASH_CHARS = 12


class Step(View, frozen=True):
    at: str
    stage: Stage
    text: str
    args: Any = None
    activity_id: str | None = None


def asked(first: Record, at: int, agents: list[str]) -> Step:
    kind, _, name = (first.via or "").partition(":")
    way = f"the {kind} {name}" if first.via else _WAYS_IN.get(first.source or "", first.source)
    by = f", by the subagent {' > '.join(agents)}" if agents else ""
    text = f"{first.tool} ({first.server or 'no known server'}) was called for {first.actor}, through {way}"
    return Step(timestamp(at), "asked", f"{text}, in {first.run_id}{by}.", first.original_args or first.args)


def sent(call_id: str | None, at: int, arguments: Any, is_repeated: bool) -> Step:
    times = "more than once, as safety.retrySafe allows" if is_repeated else "once"
    return Step(timestamp(at), "sent", f"Sent {times}, with the idempotency key {call_id}.", arguments)


def allowed(rule: str | None, config_hash: str | None, at: int) -> Step:
    what = "the approval mode, as no rule applies" if rule in (None, BY_MODE) else rule
    return Step(timestamp(at), "rule", f"Allowed without asking by {what}{_of_config(config_hash)}.")


def unrecorded_end(intent: Intent) -> Step:
    if intent.finished_at:
        text = f"It ended as {intent.status}, but the log no longer holds the record of that."
        return Step(timestamp(intent.finished_at), "result", text)
    return Step(timestamp(intent.started_at), "result", "No reply has been recorded yet.")


def step_of(record: Record, known: Mapping[str, Approval]) -> Step:
    stage, text, shows_arguments = _told(record, known.get(record.approval_id or ""))
    return Step(timestamp(record.at), stage, text, record.args if shows_arguments else None, record.id)


def _told(record: Record, approval: Approval | None) -> tuple[Stage, str, bool]:
    by, why = ", ".join(record.decided_by or ()), f" Reason: {record.reason}" if record.reason else ""
    config = _of_config(record.config_hash)
    match record.type, record.status:
        case "trigger", _:
            key = f" with the key {record.reason}" if record.reason else ""
            return "trigger", f"The trigger {(record.via or '').partition(':')[2]} fired{key}.", False
        case "approval", "pending":
            return (
                "rule",
                f"Held by {record.rule or 'the approval mode'}{config}, as {record.approval_id}.",
                False,
            )
        case "approval", "edited":
            return "decision", f"{by} edited the arguments.", True
        case "approval", "approved" | "voted" | "denied" | "revoked" if by:
            return (
                "decision",
                f"{by} {_DECISIONS[record.status]} the input {_hash_of(record, approval)}.{why}",
                False,
            )
        case "approval", "consumed":
            return "decision", f"{record.approval_id} was used up.", False
        case "approval", "granted":
            return "decision", f"{by} made the grant {record.rule}, for {record.reason}.", False
        case "approval", status:
            return "decision", f"{record.approval_id or record.rule} was {status}.{why}", False
        case "policy_decision", "denied":
            return "rule", f"Denied by {record.rule}{config}.{why}", False
        case "policy_decision", status:
            return "result", f"The result broke the tool's output schema ({status}).{why}", False
        case "tool_call", "succeeded" if record.mode == HANDED_OVER:
            return "other", "It was handed to a background task.", False
        case "tool_call", _:
            return "result", _ending(record, by, why), False
    return "other", f"{record.type}: {record.status}.{why}", record.args is not None


def _ending(record: Record, by: str, why: str) -> str:
    if record.status in _FINDINGS:
        return f"{by} checked, and found that it {_FINDINGS[record.status]}.{why}"
    if record.status == "outcome_unknown":
        return "No reply was recorded, so it may or may not have taken effect."
    if record.reason == NOT_SENT:
        return "It was not sent: the tool was unavailable, or the call was stopped first."
    if record.duration_ms is None:
        return f"It was not sent: {record.reason or record.status}."
    outcome = "It succeeded" if record.status == "succeeded" else f"It failed ({record.reason or 'an error'})"
    return f"{outcome} after {record.duration_ms} ms."


def _hash_of(record: Record, approval: Approval | None) -> str:
    """The chain does not vouch for the approval's row, so that is asked only where the log cannot tell."""
    theirs = [one for one in (approval.decisions if approval else ()) if [one.approver] == record.decided_by]
    exact = next((one.input_hash for one in reversed(theirs) if one.at <= record.at), None)
    known = input_hash_of(record) or exact
    return str(known)[:_HASH_CHARS] if known else "whose hash is no longer known"


def _of_config(config_hash: str | None) -> str:
    return f" of the config {config_hash[:_HASH_CHARS]}" if config_hash else ""

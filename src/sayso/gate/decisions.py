"""A person's decision on an approval record, from whichever surface. All of it runs inside a transaction."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import structs

from sayso import jsontext
from sayso.errors import RefusedError, not_found
from sayso.events import ApprovalResolved
from sayso.gate import audit, entitlement, grants, records, results
from sayso.gate.caller import Caller
from sayso.gate.examining import Examined
from sayso.gate.policy import Policy
from sayso.gate.ticket import GATEWAY
from sayso.messages import ToolCall, ToolResult
from sayso.store.approvals import OPEN, Approval, Decision, approvals
from sayso.store.calls import calls
from sayso.store.runs import RunRef, RunRow, child_of_call
from sayso.store.store import Transaction
from sayso.tools import binding
from sayso.tools.base import ToolError
from sayso.tools.catalog import Toolset

# An edit is checked, judged and hashed while the database waits.
MAX_EDIT_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class Vote:
    approves: bool
    reason: str | None = None
    input_hash: str | None = None
    """The input that the voter saw."""
    args: dict[str, Any] | None = None
    remember: grants.Scope | None = None
    examined: Examined | RefusedError = Examined()  # noqa: RUF009  It is frozen.
    """What a built-in makes of `args`."""


def decide(
    transaction: Transaction, caller: Caller, approval_id: str, vote: Vote, policy: Policy, tools: Toolset
) -> Approval:
    approval = _visible(transaction, caller, approval_id)
    if _is_repeat(caller, approval, vote, tools):
        return approval
    is_entitled = entitlement.terms_met_by if vote.approves else entitlement.may_refuse
    if not is_entitled(caller, approval):
        raise not_entitled(caller, approval)
    if approval.status in ("expired", "revoked"):
        raise RefusedError("conflict", f"approval_{approval.status}", f"The approval is {approval.status}.")
    if vote.input_hash != approval.input_hash and (vote.input_hash or approval.original_args is not None):
        message = "The arguments are not those of this inputHash. Read the record, and send its inputHash."
        raise RefusedError("conflict", "stale_input", message)
    arguments = None if vote.args is None else as_edited(approval, vote.args, tools)
    is_edit = arguments is not None and jsontext.fingerprint(arguments) != approval.input_hash
    if approval.status != "pending":
        if is_edit or vote.approves == (approval.status == "denied"):
            raise RefusedError("conflict", "already_decided", f"The approval is already {approval.status}.")
        return approval
    if not vote.approves:
        return _deny(transaction, caller, approval, vote)
    if vote.remember and approval.terms:
        raise grants.not_allowed()
    if arguments is not None and is_edit:
        approval = _edit(transaction, approval, arguments, vote.examined, policy, tools)
        audit.approval_changed(transaction, approval, caller.user, status="edited")
    return _approve(transaction, caller, approval, vote, is_edit)


def as_edited(approval: Approval, arguments: dict[str, Any], tools: Toolset) -> dict[str, Any]:
    """Not even an approver chooses a bound argument."""
    tool = tools.get(approval.tool)
    try:
        return binding.edited(tool.spec, arguments, approval.args) if tool else arguments
    except ToolError as error:
        raise RefusedError("invalid", "bound_argument", str(error)) from None


def decide_from_history(
    transaction: Transaction, caller: Caller, run: RunRef, approval_id: str, call: ToolCall, vote: Vote
) -> ToolResult | None:
    """Count a stateless client's vote, if it counts. If no record is for this call, give its result."""
    approval = records.current(transaction, caller.tenant, approval_id)
    if approval and (
        approval.thread_id or approval.source == GATEWAY or not entitlement.may_refuse(caller, approval)
    ):
        approval = None
    is_for_call = approval is not None and records.is_for(approval, call)
    if approval and approval.status == "pending":
        # A refusal counts even where the client has garbled the call, since it can only close the gate.
        if not vote.approves:
            _deny(transaction, caller, approval, vote)
        elif is_for_call and approval.original_args is None and not has_voted(caller, approval):
            _approve(transaction, caller, approval, vote, is_edit=False)
    if is_for_call:
        return None
    result = results.refused("approval_invalid") if vote.approves else results.denied_by_person(vote.reason)
    audit.call_refused(transaction, run, call, None, result, approval.id if approval else None)
    return result


def revoke(transaction: Transaction, caller: Caller, approval_id: str, reason: str | None) -> Approval:
    approval = _visible(transaction, caller, approval_id)
    if not (entitlement.may_refuse(caller, approval) or caller.has("admin")):
        raise not_entitled(caller, approval)
    if approval.status == "consumed" and (task := _unsent_task(transaction, approval)):
        # It is started only to find its approval gone, and to report that.
        transaction.wake(task.ref)
    elif approval.status == "consumed":
        raise RefusedError(
            "conflict", "already_consumed", "The call has been sent, so it is too late to revoke."
        )
    elif approval.status not in OPEN:
        return approval
    return records.close(
        transaction, approval, "revoked", _decision(transaction, caller, approval, "revoke", reason)
    )


def _unsent_task(transaction: Transaction, approval: Approval) -> RunRow | None:
    """The background task that the approval was used for, while its call still waits for its turn."""
    task = child_of_call(transaction.connection, approval.call_id)
    call = task.assignment.call if task and task.assignment and task.finished_at is None else None
    return task if call and calls.find(transaction.connection, call.id) is None else None


def _visible(transaction: Transaction, caller: Caller, approval_id: str) -> Approval:
    approval = records.current(transaction, caller.tenant, approval_id)
    if approval is None or not entitlement.may_see(caller, approval):
        raise not_found("approval")
    return approval


def _is_repeat(caller: Caller, approval: Approval, vote: Vote, tools: Toolset) -> bool:
    """The same yes again, as from a client that retries. An edit's retry carries a hash that is now stale."""
    if not vote.approves or approval.status not in (*OPEN, "consumed") or not has_voted(caller, approval):
        return False
    if vote.args is not None:
        return jsontext.fingerprint(as_edited(approval, vote.args, tools)) == approval.input_hash
    return vote.input_hash == approval.input_hash or (
        vote.input_hash is None and approval.original_args is None
    )


def has_voted(caller: Caller, approval: Approval) -> bool:
    return any(one.approver == caller.user and one.counts_for for one in approval.decisions)


def _deny(transaction: Transaction, caller: Caller, approval: Approval, vote: Vote) -> Approval:
    decision = _decision(transaction, caller, approval, "deny", vote.reason)
    return records.close(transaction, approval, "denied", decision)


def _approve(
    transaction: Transaction, caller: Caller, approval: Approval, vote: Vote, is_edit: bool
) -> Approval:
    counts_for = entitlement.terms_met_by(caller, approval)
    if not (counts_for or is_edit):
        return approval
    grant_id = grants.make(transaction, caller, approval, vote.remember).id if vote.remember else None
    decision = structs.replace(
        _decision(transaction, caller, approval, "approve", vote.reason), counts_for=counts_for
    )
    decisions = (*approval.decisions, decision)
    status = "approved" if entitlement.has_enough(approval, decisions) else "pending"
    edited = approval.args if is_edit else None
    transaction.append(
        approval.run,
        ApprovalResolved(approval.id, approval.call_id, status, caller.user, vote.reason, edited, grant_id),
    )
    if status == "approved":
        transaction.wake(approval.run)
    approval = approvals.change(transaction.connection, approval, status=status, decisions=decisions)
    if counts_for:
        step = "voted" if status == "pending" else status
        audit.approval_changed(transaction, approval, caller.user, vote.reason, status=step)
    return approval


def _edit(
    transaction: Transaction,
    approval: Approval,
    arguments: dict[str, Any],
    examined: Examined | RefusedError,
    policy: Policy,
    tools: Toolset,
) -> Approval:
    """The new arguments are judged as if the model had sent them, and no earlier vote counts for them."""
    if (tool := tools.get(approval.tool)) is None:
        raise RefusedError(
            "conflict", "no_such_tool", f"{approval.tool} is not on offer, so an edit cannot be checked."
        )
    if problems := tool.spec.whole_schema.problems(arguments):
        raise RefusedError(
            "invalid", "invalid_arguments", f"The tool would refuse these: {'; '.join(problems)}."
        )
    if isinstance(examined, RefusedError):
        raise examined
    verdict = policy.judge(tool.spec, arguments, approval.run, examined.resource, transaction.ledger)
    if verdict.action == "deny":
        denial = results.denied_by_policy(verdict)
        raise RefusedError("invalid", denial.denied_reason or "policy_deny", denial.content)
    return approvals.change(
        transaction.connection,
        approval,
        args=arguments,
        input_hash=jsontext.fingerprint(arguments),
        original_args=approval.args if approval.original_args is None else approval.original_args,
        rule=verdict.rule,
        resource=verdict.resource,
        terms=verdict.terms,
        preview=examined.preview,
        may_remember=verdict.may_remember,
        decisions=tuple(structs.replace(one, counts_for=()) for one in approval.decisions),
        expires_at=min(approval.expires_at, transaction.now + round(verdict.lifetime * 1000)),
    )


def _decision(
    transaction: Transaction,
    caller: Caller,
    approval: Approval,
    kind: Literal["approve", "deny", "revoke"],
    reason: str | None,
) -> Decision:
    return Decision(caller.user, caller.authenticated, kind, reason, transaction.now, approval.input_hash)


def not_entitled(caller: Caller, approval: Approval) -> RefusedError:
    if approval.credential and approval.credential == caller.credential:
        message = "This credential made the call on /mcp, so it cannot approve it. Sign in with another."
        return RefusedError("forbidden", "not_entitled", message)
    named = (
        ", ".join(dict.fromkeys(one for term in approval.terms for one in term.approvers)) or "an approver"
    )
    other = ", other than the person who asked" if caller.user == approval.requested_by else ""
    return RefusedError("forbidden", "not_entitled", f"This is for {named} to decide{other}.")

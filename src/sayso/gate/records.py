"""Making, closing and using up approval records. All of it runs inside a transaction."""

from typing import Literal

from msgspec import structs

from sayso import jsontext
from sayso.events import ApprovalRequested, ApprovalResolved
from sayso.gate import audit, results
from sayso.gate.modes import Modes
from sayso.gate.policy import Policy, Verdict
from sayso.gate.signatures import Signer
from sayso.gate.ticket import Allowed, Held, Order, Origin
from sayso.ids import new_id
from sayso.messages import ToolCall, ToolResult
from sayso.store.approvals import OPEN, Approval, Decision, approvals
from sayso.store.calls import Intent, calls
from sayso.store.store import Transaction
from sayso.tools import binding
from sayso.tools.base import Tool, ToolError, ToolSpec

_EXPIRY_BATCH = 200


def current(transaction: Transaction, tenant: str, approval_id: str) -> Approval | None:
    """The record as of now: one whose time is up expires here, if nothing has noticed before."""
    approval = approvals.find(transaction.connection, approval_id)
    if approval is None or approval.tenant != tenant:
        return None
    return _expire_if_due(transaction, approval)


def _expire_if_due(transaction: Transaction, approval: Approval) -> Approval:
    if approval.status_at(transaction.now) != approval.status:
        return close(transaction, approval, "expired")
    return approval


def close(
    transaction: Transaction,
    approval: Approval,
    status: Literal["denied", "expired", "revoked"],
    decision: Decision | None = None,
    *,
    wake: bool = True,
) -> Approval:
    decisions = (*approval.decisions, decision) if decision else approval.decisions
    closed = approvals.change(transaction.connection, approval, status=status, decisions=decisions)
    by, reason = (decision.approver, decision.reason) if decision else (None, None)
    transaction.append(approval.run, ApprovalResolved(approval.id, approval.call_id, status, by, reason))
    audit.approval_changed(transaction, closed, by, reason)
    if wake:
        transaction.wake(approval.run)
    return closed


def revoke_all(transaction: Transaction, run_id: str, decision: Decision | None = None) -> None:
    for approval in approvals.where(transaction.connection, approvals.c.run_id == run_id):
        # One whose time is up is already shown as expired, and has to stay so.
        if _expire_if_due(transaction, approval).status in OPEN:
            close(transaction, approval, "revoked", decision)


def expire_due(transaction: Transaction) -> None:
    due = (approvals.c.status.in_(OPEN), approvals.c.expires_at <= transaction.now)
    for approval in approvals.where(transaction.connection, *due, limit=_EXPIRY_BATCH):
        close(transaction, approval, "expired")


def is_for(approval: Approval, call: ToolCall) -> bool:
    """A call keeps the arguments that the model gave it, whatever an approver has made of them."""
    asked = approval.asked_hash or (
        approval.input_hash
        if approval.original_args is None
        else jsontext.fingerprint(approval.original_args)
    )
    presented = (call.provider_id, call.name, jsontext.fingerprint(call.input))
    return presented == (approval.provider_call_id, approval.tool, asked)


def still_covers(approval: Approval, tool: ToolSpec, verdict: Verdict) -> bool:
    """False if the tool is no longer what the person agreed to, or a rule now demands more than that."""
    return approval.definition_hash == tool.definition_hash and set(verdict.terms) <= set(approval.terms)


def refusal_of(approval: Approval) -> ToolResult:
    match approval.status:
        case "denied":
            return results.denied_by_person(approval.decisions[-1].reason)
        case "expired":
            return results.refused("approval_expired")
        case "revoked":
            return results.refused("approval_revoked")
    return results.refused("approval_invalid")


class Records:
    def __init__(self, signer: Signer, policy: Policy, modes: Modes) -> None:
        self._modes = modes
        self._signer = signer
        self._policy = policy

    def request(
        self, transaction: Transaction, origin: Origin, permit: Allowed, replacing: Approval | None = None
    ) -> Held:
        call, tool, verdict = permit.call, permit.tool.spec, permit.verdict
        asked_hash = jsontext.fingerprint(call.input)
        run = replacing.run if replacing else origin.run
        approval = Approval(
            id=new_id("approval"),
            tenant=run.tenant,
            requested_by=run.user,
            source=run.source,
            run_id=run.id,
            thread_id=run.thread_id,
            call_id=replacing.call_id if replacing else call.id,
            provider_call_id=call.provider_id,
            server=tool.server,
            tool=call.name,
            args=permit.arguments,
            input_hash=jsontext.fingerprint(permit.arguments) if tool.binding else asked_hash,
            definition_hash=tool.definition_hash,
            rule=verdict.rule,
            resource=verdict.resource,
            terms=verdict.terms,
            created_at=transaction.now,
            expires_at=transaction.now + round(verdict.lifetime * 1000),
            credential=run.credential if origin.is_gateway else None,
            join_hash=asked_hash if origin.is_gateway else None,
            preview=permit.preview,
            may_remember=verdict.may_remember,
            ancestry=run.ancestry,
            schedule=run.schedule,
            via=run.via,
            asked_hash=asked_hash if tool.binding else None,
        )
        approvals.add(transaction.connection, approval)
        transaction.noteworthy.append(approval)
        audit.approval_changed(transaction, approval)
        return self._announce(transaction, origin, call, approval)

    def claim(
        self, transaction: Transaction, origin: Origin, approval_id: str, call: ToolCall, tool: Tool | None
    ) -> Order | Intent | Held | ToolResult:
        """Follow the record. An `Intent` comes back where the call has already been sent."""
        approval = current(transaction, origin.run.tenant, approval_id)
        if approval is None or approval.thread_id != origin.run.thread_id or not is_for(approval, call):
            return results.refused("approval_invalid")
        if intent := calls.find(transaction.connection, approval.call_id):
            return intent
        if (
            tool
            and approval.status in OPEN
            and (refusal := self._modes.refusal(transaction.connection, origin.run, tool.spec))
        ):
            close(transaction, approval, "revoked", wake=False)
            return refusal
        if approval.status == "pending":
            # A stateless client has to be asked anew each time. A thread has the request in its journal.
            return Held() if origin.is_durable else self._announce(transaction, origin, call, approval)
        if approval.status != "approved":
            return refusal_of(approval)
        if tool is None:
            return refusal_of(close(transaction, approval, "revoked", wake=False))

        verdict = self._policy.judge(
            tool.spec, approval.args, approval.run, approval.resource, transaction.ledger
        )
        if verdict.action == "deny":
            close(transaction, approval, "revoked", wake=False)
            audit.policy_denied(
                transaction, origin.run, structs.replace(call, input=approval.args), tool.spec, verdict
            )
            return results.denied_by_policy(verdict)
        if not still_covers(approval, tool.spec, verdict):
            return self._ask_again(transaction, origin, call, tool, approval)
        audit.approval_changed(
            transaction, approvals.change(transaction.connection, approval, status="consumed")
        )
        return Order(
            approval.call_id,
            tool,
            approval.args,
            allowed_by=approval.id,
            approval_id=approval.id,
            is_edited=approval.original_args is not None,
            resource=approval.resource,
            approved=approval.preview,
            reservations=verdict.reservations,
        )

    def _ask_again(
        self, transaction: Transaction, origin: Origin, call: ToolCall, tool: Tool, approval: Approval
    ) -> Held | ToolResult:
        revoked, spec = close(transaction, approval, "revoked", wake=False), tool.spec
        try:
            arguments = binding.filled(spec, call.input, origin.principal(approval))
        except ToolError:
            return refusal_of(revoked)
        verdict = self._policy.judge(spec, arguments, approval.run, approval.resource, transaction.ledger)
        # The record's resource and preview are then those of the edit, not of the model's call.
        is_outdated = spec.examiner and approval.original_args is not None
        if is_outdated or verdict.action == "deny" or spec.whole_schema.problems(arguments):
            return refusal_of(revoked)
        # The new record takes over the call, so a later one through the gateway must not join the old.
        approvals.set(transaction.connection, approval.id, join_hash=None)
        return self.request(
            transaction, origin, Allowed(call, tool, arguments, verdict, approval.preview), approval
        )

    def _announce(self, transaction: Transaction, origin: Origin, call: ToolCall, approval: Approval) -> Held:
        signature = "" if origin.is_durable else self._signer.sign(approval.id, call)
        transaction.append(origin.run, ApprovalRequested(call, approval.id, signature, approval.expires_at))
        return Held()

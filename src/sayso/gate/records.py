"""The life of an approval record. Each method is one transaction's work, so no two callers interleave."""

from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection

from sayso import jsontext
from sayso.events import ApprovalRequested
from sayso.gate import results
from sayso.gate.caller import Caller
from sayso.gate.signatures import Signer
from sayso.gate.ticket import Held, Origin
from sayso.ids import new_id, now_ms
from sayso.messages import ToolCall, ToolResult
from sayso.store import approvals, calls
from sayso.store.approvals import Approval, Decision
from sayso.store.calls import Intent
from sayso.store.journal import Transaction
from sayso.tools.base import ToolSpec


@dataclass(frozen=True, slots=True)
class Claimed:
    """The record was approved and unused, and is now used up by this caller."""

    approval: Approval


class Records:
    def __init__(self, signer: Signer, lifetime_seconds: float) -> None:
        self._signer = signer
        self._lifetime_ms = round(lifetime_seconds * 1000)

    def request(self, transaction: Transaction, origin: Origin, call: ToolCall, tool: ToolSpec) -> Held:
        now = now_ms()
        approval = Approval(
            id=new_id("approval"),
            tenant=origin.caller.tenant,
            requested_by=origin.caller.user,
            source=origin.caller.source,
            run_id=origin.run_id,
            call_id=call.id,
            provider_call_id=call.provider_id,
            server=tool.server,
            tool=call.name,
            args=call.input,
            input_hash=jsontext.fingerprint(call.input),
            definition_hash=tool.definition_hash,
            status="pending",
            decisions=(),
            created_at=now,
            expires_at=now + self._lifetime_ms,
        )
        approvals.add(transaction.connection, approval)
        return self._hold(transaction, call, approval)

    def decide(
        self, connection: Connection, caller: Caller, approval_id: str, call: ToolCall, decision: Decision
    ) -> ToolResult | None:
        """Put the decision on a pending record. If no record is for this call, give the call's result."""
        approval = _current(connection, caller, approval_id)
        is_for_call = approval is not None and _is_for(approval, call)
        is_refusal = decision.decision == "deny"
        # A refusal counts even where the client has garbled the call, since it can only close the gate.
        if approval and approval.status == "pending" and (is_for_call or is_refusal):
            status = "denied" if is_refusal else "approved"
            approvals.change(connection, approval, status=status, decisions=(*approval.decisions, decision))
        if is_for_call:
            return None
        return (
            results.denied_by_person(decision.reason) if is_refusal else results.refused("approval_invalid")
        )

    def claim(
        self,
        transaction: Transaction,
        origin: Origin,
        approval_id: str,
        call: ToolCall,
        tool: ToolSpec | None,
    ) -> Claimed | Intent | Held | ToolResult:
        """Follow the record. An `Intent` comes back where the call has already been sent."""
        connection = transaction.connection
        approval = _current(connection, origin.caller, approval_id)
        if approval is None or not _is_for(approval, call):
            return results.refused("approval_invalid")
        if intent := calls.find(connection, approval.call_id):
            return intent
        match approval.status:
            case "pending":
                return self._hold(transaction, call, approval)
            case "approved" if tool and tool.definition_hash == approval.definition_hash:
                return Claimed(approvals.change(connection, approval, status="consumed"))
            case "approved":
                # The person agreed to a tool that is no longer there in that form.
                approvals.change(connection, approval, status="revoked")
                if tool is None or tool.input_schema.problems(call.input):
                    return results.refused("approval_revoked")
                asked_again = msgspec.structs.replace(
                    approval,
                    id=new_id("approval"),
                    server=tool.server,
                    definition_hash=tool.definition_hash,
                    status="pending",
                    decisions=(),
                    created_at=now_ms(),
                    expires_at=now_ms() + self._lifetime_ms,
                )
                approvals.add(connection, asked_again)
                return self._hold(transaction, call, asked_again)
            case "denied":
                return results.denied_by_person(approval.decisions[-1].reason)
            case "expired":
                return results.refused("approval_expired")
            case "revoked":
                return results.refused("approval_revoked")
        return results.refused("approval_invalid")

    def _hold(self, transaction: Transaction, call: ToolCall, approval: Approval) -> Held:
        transaction.facts.append(ApprovalRequested(call, approval.id, self._signer.sign(approval.id, call)))
        return Held()


def _current(connection: Connection, caller: Caller, approval_id: str) -> Approval | None:
    approval = approvals.find(connection, caller.tenant, approval_id)
    if approval and approval.status in ("pending", "approved") and now_ms() >= approval.expires_at:
        return approvals.change(connection, approval, status="expired")
    return approval


def _is_for(approval: Approval, call: ToolCall) -> bool:
    presented = (call.provider_id, call.name, jsontext.fingerprint(call.input))
    return presented == (approval.provider_call_id, approval.tool, approval.input_hash)

"""Calls that have passed the gate before: suspended, left without a reply, or queued in the background."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from sayso import jsontext
from sayso.gate import grants, outcomes, records, results
from sayso.gate.modes import Modes
from sayso.gate.policy import Policy
from sayso.gate.ticket import Order, Origin
from sayso.messages import ToolCall, ToolResult
from sayso.store.approvals import approvals
from sayso.store.calls import BY_MODE, OUTCOME_UNKNOWN, RETRY_SAFE, WAITING, Intent, calls, find_unanswered
from sayso.store.presence import Presence
from sayso.store.runs import RunRef
from sayso.store.store import Transaction
from sayso.tools.base import Tool, ToolSpec

_GUARDED_MS = 24 * 3600 * 1000


class Continuations:
    def __init__(
        self,
        policy: Policy,
        modes: Modes,
        presence: Presence,
        is_abandoned: Callable[[Connection, Intent], bool],
    ) -> None:
        self._is_abandoned = is_abandoned
        self._policy = policy
        self._modes = modes
        self._presence = presence

    def carry_on(
        self, transaction: Transaction, intent: Intent, call: ToolCall, tool: Tool | None
    ) -> Order | Intent:
        """For a call that has been sent before."""
        if tool is None:
            gone = results.outcome_unknown(f"{call.name} is no longer on offer, so its result cannot be had")
            return outcomes.record(transaction, intent, gone) if intent.status == WAITING else intent
        if intent.status != WAITING and not self.may_repeat(transaction.connection, intent, tool):
            return intent
        spec = tool.spec
        sent, asked = (spec.chosen(spec.essence(one)) for one in (intent.args, call.input))
        is_edited = jsontext.fingerprint(sent) != jsontext.fingerprint(asked)
        again = Order(
            intent.id, tool, intent.args, RETRY_SAFE, intent.approval_id, is_edited, resource=intent.resource
        )
        return replace(again, resumes=intent) if intent.status == WAITING else replace(again, is_repeat=True)

    def may_repeat(self, connection: Connection, intent: Intent, tool: Tool) -> bool:
        """Only what an earlier process left without a reply, of a tool that the file calls safe to repeat."""
        if (
            intent.owner == self._presence.id
            or intent.args is None
            or not self._policy.is_retry_safe(tool.spec)
        ):
            return False
        was_cut_off = intent.status == "running" and not self._presence.is_alive(connection, intent.owner)
        is_denied = self._policy.judge(tool.spec, intent.args, intent.run, intent.resource).action == "deny"
        return (was_cut_off or intent.status == OUTCOME_UNKNOWN) and not is_denied

    def clear_detached(
        self, transaction: Transaction, origin: Origin, call: ToolCall, cleared_as: str, tool: Tool | None
    ) -> Order | ToolResult:
        """It may have queued for long, so whatever has turned against it since still stops it."""
        connection = transaction.connection
        if tool is None:
            return results.not_sent(f"{call.name} is no longer on offer")
        cleared = calls.get(connection, cleared_as)
        verdict = self._policy.judge(tool.spec, call.input, origin.run, cleared.resource, transaction.ledger)
        if verdict.action == "deny":
            return results.denied_by_policy(verdict)
        if refusal := self._modes.refusal(connection, origin.run, tool.spec):
            return refusal
        if approval := approvals.find(connection, cleared.approval_id or ""):
            if approval.status != "consumed" or not records.still_covers(approval, tool.spec, verdict):
                return results.refused("approval_revoked")
            if approval.expires_at <= transaction.now:
                return results.refused("approval_expired")
        elif verdict.action == "ask" and not grants.covering(
            transaction, origin.run, tool.spec, verdict, None
        ):
            return results.not_sent("it needs an approval now, so make the call again")
        is_spared = verdict.action == "allow" and tool.spec.read_only
        lost = None if is_spared else self.lost_twin(transaction, origin.run, tool.spec, call.input)
        # Whoever approved this call was warned of a loss that was known by then.
        if lost and not (approval and lost.id in (approval.rule or "")):
            return results.not_sent(
                f"the same call, {lost.id}, has an unknown outcome. Check what became of it"
            )
        return Order(
            call.id,
            tool,
            call.input,
            allowed_by=cleared.allowed_by or BY_MODE,
            approval_id=cleared.approval_id,
            resource=cleared.resource,
            is_detached=True,
            approved=approval.preview if approval else None,
            reservations=verdict.reservations,
        )

    def lost_twin(
        self, transaction: Transaction, run: RunRef, tool: ToolSpec, arguments: dict[str, Any]
    ) -> Intent | None:
        """The same call, made earlier, of which nobody knows how it ended."""
        if self._policy.is_retry_safe(tool):
            return None
        same = (run.tenant, tool.server, tool.name, jsontext.fingerprint(tool.essence(arguments)))
        unanswered = find_unanswered(transaction.connection, *same, since=transaction.now - _GUARDED_MS)
        for one in unanswered:
            if one.status == OUTCOME_UNKNOWN or self._is_abandoned(transaction.connection, one):
                return one
        return None

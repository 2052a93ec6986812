"""The stages of the gate, in their order."""

from sayso.config.settings import SafetySettings
from sayso.gate import results
from sayso.gate.dispatch import Dispatcher, Order
from sayso.gate.policy import Policy
from sayso.gate.records import Claimed, Records
from sayso.gate.signatures import Signer
from sayso.gate.ticket import Allowed, Held, Origin
from sayso.ids import now_ms
from sayso.messages import ToolCall, ToolResult
from sayso.store.approvals import Decision
from sayso.store.calls import Intent
from sayso.store.database import Database
from sayso.store.journal import Transaction
from sayso.store.presence import Presence
from sayso.tools.catalog import Toolset

_NOT_JSON = "the arguments are not one complete JSON object; they may have been cut off at the output limit"


class Gate:
    def __init__(
        self, safety: SafetySettings, signer: Signer, database: Database, presence: Presence
    ) -> None:
        self._policy = Policy(safety.approval)
        self.signer = signer
        self._records = Records(signer, safety.approval.expires_in)
        self._dispatcher = Dispatcher(database, presence, safety.tool_timeout)

    async def admit(self, origin: Origin, call: ToolCall, tools: Toolset) -> Allowed | Held | ToolResult:
        """Judge a call that the model has just made."""
        tool = tools.get(call.name)
        if tool is None:
            return results.no_such_tool(call.name, (known.spec.name for known in tools))
        if call.malformed_input is not None:
            return results.invalid_input(call.name, [_NOT_JSON])
        if problems := tool.spec.input_schema.problems(call.input):
            return results.invalid_input(call.name, problems)
        if self._policy.verdict(tool.spec) == "allow":
            return Allowed(call, tool)
        return await origin.journal.transact(lambda tx: self._records.request(tx, origin, call, tool.spec))

    async def decide(
        self, origin: Origin, approval_id: str, call: ToolCall, approved: bool, reason: str | None
    ) -> ToolResult | None:
        """Record the caller's decision, unless one stands already. A call with no record gets its result."""
        caller = origin.caller
        decision = Decision(
            caller.user, caller.authenticated, "approve" if approved else "deny", reason, now_ms()
        )
        return await origin.journal.transact(
            lambda tx: self._records.decide(tx.connection, caller, approval_id, call, decision)
        )

    async def run_allowed(self, origin: Origin, allowed: Allowed) -> Held | ToolResult:
        call = allowed.call
        return await self._dispatcher.send(origin, call, lambda _: Order(call.id, allowed.tool, call.input))

    async def follow_record(
        self, origin: Origin, approval_id: str, call: ToolCall, tools: Toolset
    ) -> Held | ToolResult:
        """Do with a call what its record says, whatever the policy would say now."""
        tool = tools.get(call.name)

        def claim(transaction: Transaction) -> Order | Intent | Held | ToolResult:
            outcome = self._records.claim(transaction, origin, approval_id, call, tool.spec if tool else None)
            if not isinstance(outcome, Claimed):
                return outcome
            assert tool
            return Order(outcome.approval.call_id, tool, outcome.approval.args, outcome.approval.id)

        return await self._dispatcher.send(origin, call, claim)

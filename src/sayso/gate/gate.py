"""The stages of the gate, in their order."""

from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from sayso.config.settings import Settings
from sayso.gate import audit, examining, grants, joining, outcomes, results
from sayso.gate.continuing import Continuations
from sayso.gate.dispatch import Claim, Dispatcher, Sequel
from sayso.gate.execution import Executor
from sayso.gate.inspection import Inspector
from sayso.gate.modes import Modes
from sayso.gate.policy import Policy, Verdict
from sayso.gate.records import Records
from sayso.gate.signatures import Signer
from sayso.gate.ticket import Allowed, Held, Order, Origin
from sayso.messages import ToolCall, ToolResult
from sayso.store.calls import BY_MODE, OUTCOME_UNKNOWN, Intent, calls
from sayso.store.grants import grants as grant_rows
from sayso.store.store import Store, Transaction
from sayso.tools import binding
from sayso.tools.base import Tool, ToolError, ToolSpec
from sayso.tools.builtin.gallery import Gallery
from sayso.tools.catalog import Toolset

_NOT_JSON = "the arguments are not one complete JSON object; they may have been cut off at the output limit"


class Gate:
    def __init__(self, settings: Settings, signer: Signer, store: Store, gallery: Gallery) -> None:
        safety = settings.safety
        self.modes = Modes(settings.all_modes)
        self._store = store
        self.policy = Policy(safety)
        self.signer = signer
        self._pauses_on_unknown = safety.on_unknown == "pause"
        self._records = Records(signer, self.policy, self.modes)
        executor = Executor(self.policy, Inspector(safety.output_validation), safety.tool_timeout, gallery)
        self._dispatcher = Dispatcher(store, executor)
        self._continuations = Continuations(
            self.policy, self.modes, store.presence, self._dispatcher.is_abandoned
        )

    async def admit(self, origin: Origin, call: ToolCall, tools: Toolset) -> Allowed | Held | ToolResult:
        """Judge a call that the model has just made."""
        tool = tools.get(call.name)
        if tool is None:
            is_held = any(spec.name == call.name for spec in tools.held)
            unknown = results.no_such_tool(call.name, (known.spec.name for known in tools))
            return await _refuse(origin, call, None, results.tool_changed(call.name) if is_held else unknown)
        if call.malformed_input is not None:
            return await _refuse(origin, call, tool.spec, results.invalid_input(call.name, [_NOT_JSON]))
        try:
            permit = await self._judge(origin, call, tool)
        except ToolError as error:
            return await _refuse(origin, call, tool.spec, error.result)
        if not isinstance(permit, Allowed) or permit.verdict.action == "allow":
            return permit
        cleared = await origin.journal.transact(lambda transaction: self._clear(transaction, origin, permit))
        return permit if isinstance(cleared, Order) else cleared

    async def _judge(self, origin: Origin, call: ToolCall, tool: Tool) -> Allowed | Held | ToolResult:
        """Refusals come before preconditions, so that a forbidden call learns nothing about its target."""
        spec, examiner, principal = tool.spec, tool.spec.examiner, origin.principal()
        arguments = binding.filled(spec, call.input, principal)
        refuse = partial(_refuse, origin, call, spec, arguments=arguments)
        if problems := spec.whole_schema.problems(arguments):
            return await refuse(results.invalid_input(call.name, problems))
        if self.modes.all and (
            refusal := await self._store.read(
                lambda connection: self.modes.refusal(connection, origin.run, spec)
            )
        ):
            return await refuse(refusal)
        if spec.screen:
            spec.screen(spec.essence(arguments), principal)
        resource = await examiner.resource_of(spec.essence(arguments), origin.site) if examiner else None
        verdict = self.policy.judge(spec, arguments, origin.run, resource)
        if verdict.action == "deny":
            return await refuse(results.denied_by_policy(verdict), verdict)
        may_ask = verdict.action == "ask" or self.policy.remembers(spec)
        preview = await examining.preview_of(spec, arguments, origin.site) if may_ask else None
        return Allowed(call, tool, arguments, verdict, preview)

    async def run_allowed(
        self, origin: Origin, permit: Allowed, sequel: Sequel | None = None
    ) -> Held | ToolResult:
        return await self._send(
            origin, permit.call, partial(self._clear, origin=origin, permit=permit), sequel
        )

    async def follow_record(
        self,
        origin: Origin,
        call: ToolCall,
        approval_id: str | None,
        tools: Toolset,
        sequel: Sequel | None = None,
    ) -> Held | ToolResult:
        """Do with a call what its approval or its intent says. No later allow runs it, or runs it again."""
        tool = tools.get(call.name)

        def claim(transaction: Transaction) -> Order | Intent | Held | ToolResult:
            if approval_id:
                outcome = self._records.claim(transaction, origin, approval_id, call, tool)
            else:
                outcome = calls.find(transaction.connection, call.id) or results.outcome_unknown(
                    "its record is gone"
                )
            if isinstance(outcome, ToolResult):
                audit.call_refused(
                    transaction, origin.run, call, tool.spec if tool else None, outcome, approval_id
                )
            return (
                self._continuations.carry_on(transaction, outcome, call, tool)
                if isinstance(outcome, Intent)
                else outcome
            )

        return await self._send(origin, call, claim, sequel)

    async def run_detached(
        self, origin: Origin, call: ToolCall, cleared_as: str, tools: Toolset
    ) -> Held | ToolResult:
        """Make the call that passed the gate under another id, and was handed to the background there."""
        tool = tools.get(call.name)

        def claim(transaction: Transaction) -> Order | Intent | ToolResult:
            if intent := calls.find(transaction.connection, call.id):
                return self._continuations.carry_on(transaction, intent, call, tool)
            outcome = self._continuations.clear_detached(transaction, origin, call, cleared_as, tool)
            if isinstance(outcome, ToolResult):
                audit.call_refused(transaction, origin.run, call, tool.spec if tool else None, outcome)
            return outcome

        return await self._dispatcher.send(origin, call, claim)

    def mark_cut_off_calls(self, transaction: Transaction, tools: Toolset) -> None:
        def is_lost(intent: Intent) -> bool:
            connection, tool = transaction.connection, tools.get(intent.tool)
            if not self._dispatcher.is_abandoned(connection, intent):
                return False
            return not (
                intent.thread_id and tool and self._continuations.may_repeat(connection, intent, tool)
            )

        outcomes.sweep(transaction, is_lost)

    async def _send(
        self, origin: Origin, call: ToolCall, claim: Claim, sequel: Sequel | None
    ) -> Held | ToolResult:
        outcome = await self._dispatcher.send(origin, call, claim, sequel)
        is_unknown = isinstance(outcome, ToolResult) and outcome.code == OUTCOME_UNKNOWN
        return (
            Held("outcome_unknown")
            if is_unknown and origin.is_durable and self._pauses_on_unknown
            else outcome
        )

    def _clear(self, transaction: Transaction, origin: Origin, permit: Allowed) -> Order | Held | ToolResult:
        """What only the store knows: earlier calls, and grants. Asked again as the intent is written."""
        call, spec, verdict, arguments = permit.call, permit.tool.spec, permit.verdict, permit.arguments
        if refusal := self.modes.refusal(transaction.connection, origin.run, spec):
            audit.call_refused(transaction, origin.run, permit.bound_call, spec, refusal)
            return refusal
        if self.policy.remembers(spec):
            verdict = self.policy.judge(spec, arguments, origin.run, verdict.resource, transaction.ledger)
        is_spared = verdict.action == "allow" and (
            spec.read_only or not (origin.is_durable or origin.is_gateway)
        )
        if not is_spared and (held := joining.earlier_record(transaction, origin, call)):
            return held
        if verdict.action == "deny":
            refusal = results.denied_by_policy(verdict)
            audit.policy_denied(transaction, origin.run, permit.bound_call, spec, verdict)
            audit.call_refused(transaction, origin.run, permit.bound_call, spec, refusal)
            return refusal
        if not is_spared and (
            earlier := self._continuations.lost_twin(transaction, origin.run, spec, arguments)
        ):
            why = f"{OUTCOME_UNKNOWN}: {earlier.id}"
            verdict = replace(verdict, rule=f"{verdict.rule}, {why}" if verdict.rule else why)
            return self._ask(transaction, origin, replace(permit, verdict=verdict))
        if verdict.action == "allow":
            allowed_by = verdict.rule or BY_MODE
        elif grant := grants.covering(transaction, origin.run, spec, verdict, permit.preview):
            grant_rows.set(transaction.connection, allowed_by := grant.id, last_used_at=transaction.now)
        else:
            return self._ask(transaction, origin, replace(permit, verdict=verdict))
        return Order(
            call.id,
            permit.tool,
            arguments,
            allowed_by,
            resource=verdict.resource,
            reservations=verdict.reservations,
        )

    def _ask(self, transaction: Transaction, origin: Origin, permit: Allowed) -> Held | ToolResult:
        traits = permit.tool.spec.traits
        if (
            permit.verdict.in_background
            and origin.defer
            and not (traits.is_reentrant or traits.main_agent_only)
        ):
            return origin.defer(transaction, permit.call, permit.tool.spec)
        return self._records.request(transaction, origin, permit)


async def _refuse(
    origin: Origin,
    call: ToolCall,
    tool: ToolSpec | None,
    result: ToolResult,
    verdict: Verdict | None = None,
    *,
    arguments: dict[str, Any] | None = None,
) -> Held | ToolResult:
    judged = call if arguments is None else structs.replace(call, input=arguments)

    def put_on_record(transaction: Transaction) -> Held | ToolResult:
        # It may have run before the tool or the policy changed, and then that result is the answer.
        if held := joining.earlier_record(transaction, origin, call):
            return held
        if tool and verdict:
            audit.policy_denied(transaction, origin.run, judged, tool, verdict)
        audit.call_refused(transaction, origin.run, judged, tool, result)
        return result

    return await origin.journal.transact(put_on_record)

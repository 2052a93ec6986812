"""One stateless run, from the request to its ending."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass

from sayso.engine.loop import advance, failure_of
from sayso.engine.run import Agent, Run
from sayso.engine.state import RunState
from sayso.engine.stateless.history import read_history
from sayso.engine.stateless.request import Request
from sayso.errors import SaysoError
from sayso.events import Audience, Ending, ToolFinished
from sayso.gate.caller import Caller
from sayso.gate.ticket import Origin
from sayso.ids import new_id
from sayso.store.database import Database
from sayso.store.journal import MemoryJournal
from sayso.telemetry import traces

_ATTRIBUTES = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "configurable-agent.agent"}


@dataclass(frozen=True)
class StatelessRunner:
    agent: Agent
    database: Database

    async def run(self, request: Request, caller: Caller, audience: Audience) -> Ending:
        with traces.span(f"invoke_agent {self.agent.model.settings.name}", _ATTRIBUTES) as span:
            try:
                run = await self._prepare(request, caller, audience)
            except SaysoError as error:
                ending: Ending = failure_of(error)
                audience.show(ending)
                await audience.flush()
            else:
                ending = await advance(run)
            if code := getattr(ending, "code", None):
                traces.mark_failed(span, code)
            return ending

    async def _prepare(self, request: Request, caller: Caller, audience: Audience) -> Run:
        agent = self.agent
        system_prompt = await agent.render_prompt(request.context)
        if request.is_large:
            history = await asyncio.to_thread(read_history, request.messages, agent.gate.signer)
        else:
            history = read_history(request.messages, agent.gate.signer)

        state = RunState(history.messages, history.step_calls)
        journal = MemoryJournal(self.database, state.apply, audience)
        full_outputs: OrderedDict[str, str] = OrderedDict()
        origin = Origin(new_id("run"), caller, journal, audience, full_outputs)
        for decision in history.decisions:
            call = decision.call
            result = await agent.gate.decide(
                origin, decision.approval_id, call, decision.approved, decision.reason
            )
            if result and not decision.has_result:
                await journal.append(ToolFinished(call, result))
        return Run(agent, origin, state, system_prompt, full_outputs)

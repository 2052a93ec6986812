"""The agent loop. It knows only the run's state, so starting, resuming and recovering are one call."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from sayso import events
from sayso.engine import compaction, limits
from sayso.engine.conclusion import conclude, is_last_step
from sayso.engine.run import Run, offer_of
from sayso.engine.shortening import shorten
from sayso.errors import LeaseLostError, RunError, SaysoError, StoreUnavailableError
from sayso.gate.ticket import Allowed, Held
from sayso.messages import ToolCall, ToolResult
from sayso.providers.base import build_request
from sayso.providers.client import ContextOverflowError
from sayso.telemetry import traces
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import redact
from sayso.tools.catalog import Toolset

_ATTRIBUTES = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "configurable-agent.agent"}


async def advance(run: Run) -> events.Ending:
    """Carry a run forward until it ends or needs a person."""
    with traces.span(f"invoke_agent {run.model.settings.name}", _ATTRIBUTES) as span:
        try:
            ending = None
            while ending is None:
                ending = await _take_step(run)
        except Exception as error:
            # These say nothing against a durable run, which goes on later from its journal.
            if run.origin.is_durable and isinstance(error, LeaseLostError | StoreUnavailableError):
                raise
            ending = failure_of(error)
            traces.mark_failed(span, ending.code)
        await run.journal.append(ending)
        return ending


def failure_of(error: Exception) -> events.RunFailed:
    if isinstance(error, RunError):
        return events.RunFailed(error.code, redact(str(error)), error.details, error.partial_content or None)
    log.error("agent run failed", err=error)
    message = str(error) if isinstance(error, SaysoError) else f"{type(error).__name__}: {error}"
    return events.RunFailed("agent_failed", redact(message))


async def _take_step(run: Run) -> events.Ending | None:
    state = run.state
    needs_reply = state.reply is None and not state.open_calls
    with traces.span(f"step {state.steps + needs_reply}"):
        if needs_reply:
            await run.journal.take_guidance()
            await _ask_model(run, await run.tools())
        if state.reply and is_last_step(run, state.steps):
            return await conclude(run, state.reply)
        if state.reply and not state.open_calls:
            return None if await run.journal.take_guidance() else await conclude(run, state.reply)
        return await _settle_calls(run, await run.tools())


async def _ask_model(run: Run, tools: Toolset) -> None:
    state, offer, output = run.state, offer_of(tools), run.agent.config.settings.output
    await limits.check(run)
    await compaction.fit_context(run, offer)

    async def ask() -> None:
        request = build_request(
            state.messages,
            system=run.system_prompt,
            offer=offer,
            may_call_tools=not is_last_step(run, state.steps + 1),
            output_schema=output.json_schema if output else None,
            is_step=True,
        )
        reply = await run.model.reply(request, run.origin.audience)
        replied = events.ModelReplied(reply, compaction.estimate_prompt(run, offer), state.steps + 1)
        await limits.charge(run, reply, "agent", replied)

    try:
        await ask()
    except ContextOverflowError:
        if not await compaction.make_room(run, offer):
            raise
        await ask()


async def _settle_calls(run: Run, tools: Toolset) -> events.RunPaused | None:
    """Judge new calls one by one, in the model's order. Then run together all that need nobody."""
    gate, origin = run.agent.gate, run.origin
    with_record = [entry for entry in run.state.open_calls if entry.has_record]
    allowed: list[Allowed] = []
    held: list[Held] = []
    for entry in [entry for entry in run.state.open_calls if not entry.has_record]:
        if not entry.is_announced:
            await run.journal.append(events.ToolCalled(entry.call))
        match await gate.admit(origin, entry.call, tools):
            case Allowed() as permit:
                allowed.append(permit)
            case ToolResult() as refusal:
                await run.journal.append(events.ToolFinished(entry.call, refusal))
            case Held() as hold:
                held.append(hold)
                await origin.audience.flush()

    async def finish(call: ToolCall, passage: Coroutine[Any, Any, Held | ToolResult]) -> None:
        if isinstance(outcome := await passage, Held):
            held.append(outcome)
        else:
            await run.journal.append(events.ToolFinished(call, await shorten(run, call, outcome, tools)))

    await _together(
        [
            finish(one.call, gate.follow_record(origin, one.call, one.approval_id, tools))
            for one in with_record
        ]
        + [finish(permit.call, gate.run_allowed(origin, permit)) for permit in allowed]
    )
    if not held:
        return None
    reason = Held().reason if Held() in held else held[0].reason
    return events.RunPaused(reason, tuple(entry.call.id for entry in run.state.open_calls))


async def _together(work: list[Coroutine[Any, Any, None]]) -> None:
    """One call's failure does not cancel the others, since that would make their outcomes unknown."""
    if len(work) == 1:
        return await work[0]
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if outcome is not None:
            raise outcome
    return None

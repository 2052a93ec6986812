"""The agent loop. All that it knows comes from the run's state, so starting and resuming are one call."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from sayso import events
from sayso.engine import compaction
from sayso.engine.conclusion import conclude, is_last_step
from sayso.engine.run import Run, offer_of
from sayso.engine.shortening import shorten
from sayso.errors import RunError, SaysoError
from sayso.gate.ticket import Allowed, Held
from sayso.messages import ToolCall, ToolResult
from sayso.providers.base import build_request
from sayso.providers.client import ContextOverflowError
from sayso.telemetry import traces
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import redact
from sayso.tools.catalog import Toolset


async def advance(run: Run) -> events.Ending:
    """Carry a run forward until it ends or needs a person."""
    try:
        ending = None
        while ending is None:
            ending = await _take_step(run)
    except Exception as error:
        ending = failure_of(error)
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
        tools = await run.tools()
        if needs_reply:
            await _ask_model(run, tools)
        if state.reply and (not state.open_calls or is_last_step(run, state.steps)):
            return await conclude(run, state.reply)
        await _settle_calls(run, await run.tools())
    return events.RunPaused("tool_approval") if state.open_calls else None


async def _ask_model(run: Run, tools: Toolset) -> None:
    offer = offer_of(tools)
    await compaction.fit_context(run, offer)
    output = run.agent.config.settings.output

    async def ask() -> None:
        request = build_request(
            run.state.messages,
            system=run.system_prompt,
            offer=offer,
            may_call_tools=not is_last_step(run, run.state.steps + 1),
            output_schema=output.json_schema if output else None,
            is_step=True,
        )
        reply = await run.agent.model.reply(request, run.origin.audience)
        await run.journal.append(events.ModelReplied(reply, compaction.estimate_prompt(run, offer)))

    try:
        await ask()
    except ContextOverflowError:
        if not await compaction.make_room(run, offer):
            raise
        await ask()


async def _settle_calls(run: Run, tools: Toolset) -> None:
    """Judge new calls one by one, in the model's order. Then run together all that need nobody."""
    gate, origin = run.agent.gate, run.origin
    with_record = [(entry.call, entry.approval_id) for entry in run.state.open_calls if entry.approval_id]
    allowed: list[Allowed] = []
    for call in [entry.call for entry in run.state.open_calls if not entry.approval_id]:
        await run.journal.append(events.ToolCalled(call))
        match await gate.admit(origin, call, tools):
            case Allowed() as permit:
                allowed.append(permit)
            case ToolResult() as refusal:
                await run.journal.append(events.ToolFinished(call, refusal))
            case Held():
                await origin.audience.flush()

    async def finish(call: ToolCall, passage: Coroutine[Any, Any, Held | ToolResult]) -> None:
        if isinstance(result := await passage, ToolResult):
            await run.journal.append(events.ToolFinished(call, await shorten(run, call, result, tools)))

    await _together(
        [finish(call, gate.follow_record(origin, record, call, tools)) for call, record in with_record]
        + [finish(permit.call, gate.run_allowed(origin, permit)) for permit in allowed]
    )


async def _together(work: list[Coroutine[Any, Any, None]]) -> None:
    """One call's failure does not cancel the others, since that would make their outcomes unknown."""
    if len(work) == 1:
        return await work[0]
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if outcome is not None:
            raise outcome
    return None

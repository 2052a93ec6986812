"""The agent loop. It knows only the run's state, so starting, resuming and recovering are one call."""

from collections.abc import Awaitable, Callable

from sayso import events
from sayso.engine import attachments, compaction, limits
from sayso.engine.conclusion import conclude, is_last_step
from sayso.engine.run import Run, offer_of
from sayso.engine.settling import Settlement
from sayso.errors import LeaseLostError, RunError, SaysoError, StoreUnavailableError
from sayso.providers.base import build_request
from sayso.providers.client import ContextOverflowError
from sayso.telemetry import traces
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import redact
from sayso.tools.catalog import Toolset

Step = Callable[[Run], Awaitable[events.Ending | None]]

_ATTRIBUTES = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "configurable-agent.agent"}


async def advance(run: Run, take_step: Step | None = None) -> events.Ending:
    """Carry a run forward until it ends or needs a person."""
    with traces.span(f"invoke_agent {run.model.settings.name}", _ATTRIBUTES) as span:
        try:
            ending = None
            while ending is None:
                ending = await (take_step or _take_step)(run)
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
        return await Settlement(run, await run.tools()).settle()


async def _ask_model(run: Run, tools: Toolset) -> None:
    state, offer, output = run.state, offer_of(run.role.offered(tools)), run.role.output_schema
    await limits.check(run)
    await compaction.fit_context(run, offer)

    async def ask() -> None:
        request = build_request(
            run.role.framing.around(run, await attachments.messages_for(run)),
            system=run.system_prompt,
            offer=offer,
            may_call_tools=not is_last_step(run, state.steps + 1),
            output_schema=output.document if output else None,
            is_step=True,
            # It would hold the files for as long as the run lasts.
            memo=None if state.has_uploads else run.memo,
        )
        reply = await run.model.reply(request, run.origin.audience)
        estimate = compaction.estimate_prompt(run, offer)
        await limits.charge(
            run, reply, "agent", estimate, events.ModelReplied(reply, estimate, state.steps + 1)
        )

    try:
        await ask()
    except ContextOverflowError:
        if not await compaction.make_room(run, offer):
            raise
        await ask()

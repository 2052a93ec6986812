"""Asking a model to sum something up."""

from sayso.engine import limits
from sayso.engine.run import Run
from sayso.engine.sizes import CHARS_PER_TOKEN
from sayso.errors import RunError
from sayso.events import Nobody
from sayso.messages import text_of, user_says
from sayso.providers.base import build_request
from sayso.telemetry import traces
from sayso.telemetry.logs import log


async def summarise(run: Run, prompt: str, purpose: str) -> str | None:
    """The summary, which may be empty; None if the call failed."""
    model = run.agent.summariser
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "configurable-agent.summarize",
    }
    try:
        with traces.span(f"invoke_agent {model.settings.name}", attributes):
            reply = await model.reply(build_request([user_says(prompt)]), Nobody())
    except RunError as error:
        log.warning("summary failed", purpose=purpose, err=error)
        return None
    await limits.charge(run, reply, "summary", len(prompt) // CHARS_PER_TOKEN)
    return text_of(reply.message).strip()

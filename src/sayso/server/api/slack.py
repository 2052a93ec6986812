"""Where Slack reports clicks. Its signature stands in for a credential."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from sayso.server.api.exchange import Services
from sayso.server.api.openapi import documented
from sayso.server.body import read_or_refuse
from sayso.server.problems import unauthenticated

router = APIRouter(prefix="/slack", tags=["slack"])

# Anybody can send this much. A click carries the message that it was on, and little else.
_MAX_BODY_BYTES = 256 * 1024


@router.post("/actions", **documented())
async def hear_slack_action(request: Request) -> Response:
    """The Slack app's request URL. A 200 says that Slack sent it, not that it decided anything."""
    services: Services = request.app.state.services
    timestamp, signature = (
        request.headers.get(f"x-slack-{name}") for name in ("request-timestamp", "signature")
    )
    if (slack := services.agent.capabilities.slack) and timestamp and signature:
        body = await read_or_refuse(request, _MAX_BODY_BYTES)
        if await slack.hear(services.agent, body, timestamp, signature):
            return Response()
        services.identities.refusals.record(request.scope)
    detail = "This needs a signature by slack.signingSecret, with a timestamp within five minutes of now."
    return unauthenticated(detail)

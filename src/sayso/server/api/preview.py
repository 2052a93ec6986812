"""What a thread has previewed, with the addresses to see it at."""

from typing import Literal

from fastapi import APIRouter
from starlette.responses import Response

from sayso.engine.views import View
from sayso.ids import timestamp
from sayso.server.api.exchange import Page
from sayso.server.api.homing import go_to_processes
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking
from sayso.server.origins import PREVIEW_PREFIX
from sayso.server.responses import json_response
from sayso.tools.builtin.open_preview import PreviewResult

router = APIRouter(tags=["preview"])
publish(PreviewResult)


class WebPreview(View, frozen=True):
    tool_call_id: str
    path: str | None
    process_id: str | None
    port: int | None
    status: Literal["ready", "ended"]
    base_url: str | None
    """Ends in a slash, and has the token. Without `preview.origin` it is relative to the server's root."""
    expires_at: str | None
    has_own_origin: bool
    """Otherwise its origin is opaque, and it has neither cookies nor storage."""


@router.get("/threads/{thread_id}/previews", **documented(Page[WebPreview]))
async def list_previews(exchange: Asking, thread_id: str) -> Response:
    """The latest 20, newest first. For the thread's owner and admins only."""
    thread = await exchange.thread_with_files(thread_id)
    previews = exchange.services.agent.capabilities.preview
    exchange.require_capability("preview")
    assert previews is not None
    from sayso.engine.preview import openings

    def show(opening: openings.Opening) -> WebPreview:
        shown, wildcard = opening.shown, previews.wildcard
        has_ended = previews.has_ended(thread, shown)
        token, expires_at = previews.token_for(thread, opening)
        url = f"{wildcard.origin(token) if wildcard else PREVIEW_PREFIX + token}/"
        return WebPreview(
            *(opening.call_id, shown.path, shown.process_id, shown.port),
            status="ended" if has_ended else "ready",
            base_url=None if has_ended else url,
            expires_at=None if has_ended else timestamp(expires_at * 1000),
            has_own_origin=previews.has_own_site,
        )

    found = await exchange.read(lambda connection: openings.latest(connection, thread))
    if any(one.shown.process_id for one in found):
        await go_to_processes(exchange, thread_id)
    response = json_response(Page([show(one) for one in found], None))
    response.headers["Cache-Control"] = "no-store"
    return response

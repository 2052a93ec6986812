"""Fetching an image that a message links to, so that the person's browser never does."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter
from msgspec import Meta
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.durable import access
from sayso.engine.slots import BusyError
from sayso.server.api.exchange import Body
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking
from sayso.server.problems import problem
from sayso.server.responses import json_response
from sayso.tools.builtin.images import ImageResult

router = APIRouter(tags=["images"])
publish(ImageResult)
_STATUSES = {"invalid_request": 422, "blocked_address": 422, "too_large": 413, "timeout": 504}


class RemoteImage(Body):
    url: Annotated[str, Meta(max_length=8000)]


@router.post("/threads/{thread_id}/images", **documented(views.Upload, body=RemoteImage, status=201))
async def fetch_image(exchange: Asking, thread_id: str) -> Response:
    """Fetch it under the browser's address rules, and keep it with the thread. A repeat gives that file."""
    from sayso.engine.images.remote import FetchError, keep_remote_image

    caller, services = exchange.caller, exchange.services
    thread = await exchange.read(
        partial(access.thread_for, caller=caller, thread_id=thread_id, to_change=True)
    )
    body = await exchange.body(RemoteImage)
    try:
        with services.image_fetches.one_for(caller.tenant, caller.user):
            return json_response(
                views.of_file(await keep_remote_image(services.agent, thread, body.url)), 201
            )
    except BusyError as error:
        return problem(429, "busy", str(error), {"Retry-After": "1"})
    except FetchError as error:
        return problem(_STATUSES.get(error.code, 502), error.code, str(error))

"""Static previews without `preview.origin`: under the server's own address, but never with its origin."""

import re
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from sayso.server.mounting import prefix_of
from sayso.server.origins import PREVIEW_PREFIX
from sayso.server.preview.restraints import check_purpose, refusal_of, restraints
from sayso.tools.base import ToolError

if TYPE_CHECKING:
    from sayso.engine.preview.pages import Asset
    from sayso.engine.preview.service import Previews

# A CSP cannot name an IPv6 address.
_NAMEABLE = re.compile(r"https?://[\w.-]+(:\d+)?[\w./~%-]*", re.ASCII)


def framed_route(previews: "Previews", public_url: str | None) -> Route:
    """It is outside the API's folder, to which the session's cookie is kept."""

    async def respond(request: Request) -> Response:
        token, path = request.path_params["token"], f"/{request.path_params['path']}"
        host = request.headers.get("host", "")
        # Behind a proxy, the path has a prefix that only the public address tells.
        is_public = public_url and host.lower() == urlsplit(public_url).netloc.lower()
        roots = [public_url or "", "" if is_public else f"http://{host}{prefix_of(request.scope)}"]
        own = [f"{root.rstrip('/')}{PREVIEW_PREFIX}{token}/" for root in roots if root]
        own = [source for source in own if _NAMEABLE.fullmatch(source)] or ["'self'"]
        headers = restraints(own, previews.settings.allow_origins, keeps_origin=False)
        try:
            check_purpose(request.headers)
            asset = await previews.open_asset(await previews.admit(token), path)
        except ToolError as error:
            refusal = refusal_of(error, path)
            return Response(refusal.text, refusal.status, headers | refusal.headers)
        return StreamingResponse(_closing(asset), headers=headers | {"Content-Type": asset.media_type})

    return Route(f"{PREVIEW_PREFIX}{{token}}/{{path:path}}", respond)


async def _closing(asset: "Asset") -> AsyncIterator[bytes]:
    with asset.file:
        async for chunk in asset.chunks():
            yield chunk

"""Keeping web pages out. Any page that a person visits can send requests to their own machine."""

import ipaddress
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.server.problems import problem

PREVIEW_PREFIX = "/preview/"
_OPEN_PATHS = ("/health", "/ready")


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def origin_of(url: str) -> str:
    parts = urlsplit(url.lower())
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"


class OriginGuard:
    def __init__(self, app: ASGIApp, allowed_origins: Sequence[str], on_loopback: bool) -> None:
        self._app = app
        self._allowed_origins = set(allowed_origins)
        self._allowed_hosts = {_host_name(origin.partition("://")[2]) for origin in allowed_origins}
        self._on_loopback = on_loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        is_guarded = scope["type"] == "http" and scope["path"] not in _OPEN_PATHS
        if is_guarded and (foreign := self._foreign_header(Headers(scope=scope), scope["path"])):
            message = f"This {foreign} is not the server's own. To allow it, list it in server.corsOrigins."
            app = problem(403, f"forbidden_{foreign.lower()}", message)
        await app(scope, receive, send)

    def _foreign_header(self, headers: Headers, path: str) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = _host_name(host)
        # A page can make its own name resolve to 127.0.0.1, and is then of the same origin.
        if self._on_loopback and host and not is_loopback(name) and name not in self._allowed_hosts:
            return "Host"
        if origin is None or origin.lower() in self._allowed_origins:
            return None
        # A previewed page has an opaque origin, and the token in the path is what lets it in.
        if origin == "null" and path.startswith(PREVIEW_PREFIX):
            return None
        return None if host and origin.lower().partition("://")[2] == host else "Origin"


def _host_name(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]

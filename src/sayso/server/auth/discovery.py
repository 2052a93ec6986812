"""How an MCP client finds out where to sign in: OAuth protected-resource metadata (RFC 9728)."""

from urllib.parse import quote, urlsplit

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import Route

from sayso.config.settings import Settings
from sayso.server.mounting import prefix_of
from sayso.server.origins import is_loopback, origin_of
from sayso.server.responses import json_response

GATEWAY_PATH = "/mcp"
_METADATA_PATH = "/.well-known/oauth-protected-resource"


class Discovery:
    def __init__(self, settings: Settings) -> None:
        issuers = settings.auth.oidc if settings.auth else []
        self._issuers = [one for one in issuers if not one.roles or {"user", "mcp", "admin"} & set(one.roles)]
        # As a client spells the audience that it asks for: in lower case, and without a default port.
        url = settings.server.public_url
        self._public_url = url and origin_of(url) + urlsplit(url).path

    @property
    def routes(self) -> list[Route]:
        paths = (_METADATA_PATH + GATEWAY_PATH, _METADATA_PATH) if self._issuers else ()
        return [Route(path, self._describe) for path in paths]

    def challenge(self, request: HTTPConnection) -> str:
        """The WWW-Authenticate header of a 401."""
        if request.scope["path"] != GATEWAY_PATH or not self._issuers:
            return "Bearer"
        fault = 'error="invalid_token", ' if "authorization" in request.headers else ""
        return f'Bearer {fault}resource_metadata="{self._base_of(request)}{_METADATA_PATH}{GATEWAY_PATH}"'

    def audiences(self, request: HTTPConnection) -> list[str]:
        """A client asks for a token for the gateway's address. Never by the Host header, which it chooses."""
        if request.scope["path"] != GATEWAY_PATH:
            return []
        if self._public_url:
            return [self._base_of(request) + GATEWAY_PATH]
        host, port = request.scope.get("server") or ("", 0)
        names = ("localhost", f"[{host}]" if ":" in host else host) if is_loopback(host) else ()
        return [f"http://{name}:{port}{prefix_of(request.scope)}{GATEWAY_PATH}" for name in names]

    async def _describe(self, request: Request) -> Response:
        return json_response(
            {
                "resource": self._base_of(request) + GATEWAY_PATH,
                "resource_name": "Sayso",
                "authorization_servers": list(dict.fromkeys(one.issuer for one in self._issuers)),
                "scopes_supported": self._issuers[0].scopes,
                "bearer_methods_supported": ["header"],
            }
        )

    def _base_of(self, request: HTTPConnection) -> str:
        return quote((self._public_url or str(request.base_url)).rstrip("/"), safe=":/[]%")

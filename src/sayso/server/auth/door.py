"""The one place where requests are authenticated. It goes by path, so a new route cannot forget it."""

import math

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.errors import SaysoError
from sayso.gate.caller import Caller
from sayso.server.auth.identities import Identities
from sayso.server.auth.rate_limit import RateLimit
from sayso.server.problems import problem, unavailable

API_PREFIX = "/api/v1"
CALLER = "sayso.caller"
_ANONYMOUS = Caller()


class Door:
    def __init__(
        self, app: ASGIApp, identities: Identities, rate: RateLimit | None, invoke_is_open: bool
    ) -> None:
        self._app = app
        self._identities = identities
        self._rate = rate
        self._invoke_is_open = invoke_is_open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and (scope["path"] == "/invoke" or scope["path"].startswith(API_PREFIX)):
            app = await self._refusal(scope) or app
        await app(scope, receive, send)

    async def _refusal(self, scope: Scope) -> Response | None:
        is_invoke = scope["path"] == "/invoke"
        try:
            caller = await self._identities.identify(Headers(scope=scope).get("authorization"))
        except SaysoError as error:
            return unavailable(error)
        # A proxy in front of an open /invoke may pass on a header that is meant for itself.
        if caller is None and is_invoke and self._invoke_is_open:
            caller = _ANONYMOUS
        if caller is None:
            detail = "Send a valid key or token as Authorization: Bearer …"
            return problem(401, "unauthenticated", detail, {"WWW-Authenticate": "Bearer"})
        if self._rate and (wait := math.ceil(self._rate.seconds_to_wait(caller.credential))):
            detail = f"This credential has passed safety.limits.requestsPerMinute. Wait {wait}s."
            return problem(429, "rate_limited", detail, {"Retry-After": str(wait)})
        if is_invoke and caller.authenticated and not caller.has("user"):
            return problem(403, "missing_role", "This needs the role user.")
        scope[CALLER] = caller
        return None

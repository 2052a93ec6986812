"""The one place where requests are authenticated. It goes by path, so a new route cannot forget it."""

import math

from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.config.settings import Settings
from sayso.errors import SaysoError
from sayso.gate.caller import Caller
from sayso.server.auth import cookies
from sayso.server.auth.discovery import Discovery
from sayso.server.auth.identities import Identities, bearer_in
from sayso.server.auth.outsiders import is_open_to_outsiders
from sayso.server.auth.rate_limit import SharedRateLimit
from sayso.server.problems import problem, unauthenticated, unavailable
from sayso.store.activity import SYSTEM_TENANT
from sayso.store.store import Store

API_PREFIX = "/api/v1"
CALLER = "sayso.caller"
SESSION_KEY = "sayso.session_key"
IS_PASSED_ON = "sayso.is_passed_on"
"""By another replica, which has counted the request."""
_ANONYMOUS = Caller()
_SIGN_IN_PATHS = {f"{API_PREFIX}/{name}" for name in ("sign-in-methods", "sign-in", "signed-in")}
_WITH_OWN_PROOF = (f"{API_PREFIX}/triggers/", f"{API_PREFIX}/slack/")
"""Their senders have no credential, and these routes check a signature or a secret themselves."""
_ROLES = {"/invoke": ("user",), "/mcp": ("user", "mcp"), "/metrics": ("auditor", "metrics")}
_OPEN_WITHOUT_AUTH = ("/invoke", "/metrics")


class Door:
    def __init__(
        self, app: ASGIApp, identities: Identities, settings: Settings, store: Store, *, is_open: bool
    ) -> None:
        self._app = app
        self._identities = identities
        self._discovery = Discovery(settings)
        per_minute = settings.safety.limits.requests_per_minute
        self._rate = SharedRateLimit(per_minute, store) if per_minute else None
        self._open_paths = _OPEN_WITHOUT_AUTH if is_open else ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        path = scope["path"] if scope["type"] == "http" else ""
        is_exempt = path in _SIGN_IN_PATHS or (path.startswith(_WITH_OWN_PROOF) and scope["method"] == "POST")
        if path in _ROLES or (path.startswith(API_PREFIX) and not is_exempt):
            app = await self._refusal(scope) or app
        await app(scope, receive, send)

    async def _refusal(self, scope: Scope) -> Response | None:
        request = HTTPConnection(scope)
        path, authorization = scope["path"], request.headers.get("authorization")
        try:
            caller = await self._identify(request)
        except SaysoError as error:
            return unavailable(error)
        # A proxy in front of an open route may pass on a header that is meant for itself.
        if caller is None and path in self._open_paths:
            caller = _ANONYMOUS
        if caller is None:
            if authorization:
                self._identities.refusals.record(scope)
            detail = "Send a valid key or token as Authorization: Bearer …"
            return unauthenticated(detail, self._discovery.challenge(request))
        # No other site's page can add a header, and a browser may add the cookie to that page's requests.
        is_by_cookie = path not in _ROLES and bearer_in(authorization) is None
        if is_by_cookie and scope["method"] != "GET" and cookies.CSRF_HEADER not in request.headers:
            return problem(403, "missing_csrf_header", "With a session cookie, also send X-Sayso-CSRF: 1.")
        rate = None if IS_PASSED_ON in scope else self._rate
        if rate and (wait := math.ceil(await rate.seconds_to_wait(caller.credential))):
            detail = f"This credential has passed safety.limits.requestsPerMinute. Wait {wait}s."
            return problem(429, "rate_limited", detail, {"Retry-After": str(wait)})
        if caller.authenticated and path in _ROLES and not caller.has(*_ROLES[path]):
            return problem(403, "missing_role", f"This needs the role {' or '.join(_ROLES[path])}.")
        route = path.removeprefix(f"{API_PREFIX}/")
        if caller.is_outsider and path not in _ROLES and not is_open_to_outsiders(scope["method"], route):
            return problem(
                403, "missing_role", "This is for staff. It needs a role such as user or approver."
            )
        if path == "/metrics" and caller.tenant != SYSTEM_TENANT:
            return problem(
                403, "missing_role", f"Metrics cover every tenant, so they are for {SYSTEM_TENANT} alone."
            )
        scope[CALLER] = caller
        return None

    async def _identify(self, request: HTTPConnection) -> Caller | None:
        scope, identities = request.scope, self._identities
        authorization = request.headers.get("authorization")
        if scope["path"] in _ROLES:
            return await identities.identify(authorization, self._discovery.audiences(request))
        if (scope["method"], scope["path"]) == ("POST", f"{API_PREFIX}/session"):
            caller, scope[SESSION_KEY] = await identities.key_for_session(authorization) or (None, None)
            return caller
        return await identities.identify_for_api(request)

"""Signing a browser in and out."""

import hmac
import re
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from sayso.errors import SaysoError, not_found
from sayso.server.api.exchange import Services
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.auth import cookies
from sayso.server.auth.door import API_PREFIX, SESSION_KEY
from sayso.server.responses import json_response
from sayso.store import secrets
from sayso.telemetry.logs import log

if TYPE_CHECKING:
    from sayso.server.auth.code_flow import CodeFlow

router = APIRouter(tags=["session"])
_SIGN_IN_SECONDS = 600
_CONSOLE_PLACE = re.compile(r"(/[a-z]+(/\w+)?|/)(\?[\w=&%.+*:-]*)?(#[\w-]*)?", re.ASCII)
# Relative to these routes, so that it holds under any prefix.
_CONSOLE = "../.."


@router.post("/session", **documented(status=204))
async def sign_in_with_key(exchange: Asking) -> Response:
    """Exchange the key in the Authorization header, or the token of the one-time link, for a cookie."""
    exchange.require_a_person()
    identities, request = exchange.services.identities, exchange.request
    cookie = await identities.open_session(exchange.caller, request.scope[SESSION_KEY])
    return _with_cookie(request, Response(status_code=204), "session", cookie, identities.session_seconds)


@router.delete("/session", **documented(status=204))
async def sign_out(exchange: Asking) -> Response:
    """End the browser's session, and clear its cookie."""
    if cookie := cookies.read(exchange.request, "session"):
        await exchange.services.identities.close_session(cookie)
    return _with_cookie(exchange.request, Response(status_code=204), "session", "", 0)


@router.get("/sign-in-methods", include_in_schema=False)
async def sign_in_methods(request: Request) -> Response:
    return json_response({"oidc": _services(request).identities.console_issuer is not None})


@router.get("/sign-in", include_in_schema=False)
async def begin_sign_in(request: Request, to: str = "/") -> Response:
    place = to if len(to) < 1000 and _CONSOLE_PLACE.fullmatch(to) else "/"
    flow = _flow(request, secrets.generate())
    try:
        response = RedirectResponse(await flow.authorization_url(), 303)
    except SaysoError:
        return _back_with(place, "issuer_unavailable")
    return _with_cookie(
        request, response, "sign_in", f"{flow.secret}.{quote(place, safe='')}", _SIGN_IN_SECONDS
    )


@router.get("/signed-in", include_in_schema=False)
async def finish_sign_in(request: Request, state: str = "", code: str = "") -> Response:
    from sayso.server.auth.code_flow import SignInError

    secret, _, kept = (cookies.read(request, "sign_in") or "").partition(".")
    flow, identities = _flow(request, secret), _services(request).identities
    place = unquote(kept) if _CONSOLE_PLACE.fullmatch(unquote(kept)) else "/"
    if not (secret and hmac.compare_digest(state.encode(), flow.state.encode())):
        return _back_with(place, "expired")
    try:
        if not code:
            raise SignInError("the issuer sent no code")
        if (caller := await flow.redeem(code)).is_outsider:
            raise SignInError("the console is not for customers")
        cookie = await identities.open_session(caller, None)
    except SaysoError as error:
        log.warning("sign-in failed", cause=str(error))
        if not isinstance(error, SignInError):
            return _back_with(place, "issuer_unavailable")
        identities.refusals.record(request.scope)
        return _back_with(place, "refused")
    response = _with_cookie(request, RedirectResponse(_CONSOLE + place, 303), "sign_in", "", 0)
    return _with_cookie(request, response, "session", cookie, identities.session_seconds)


def _flow(request: Request, secret: str) -> "CodeFlow":
    services = _services(request)
    if (oidc := services.identities.console_issuer) is None:
        raise not_found("way to sign in. Set auth.oidc.clientId")
    from sayso.server.auth.code_flow import CodeFlow

    own_url = services.agent.config.settings.server.public_url or str(request.base_url)
    return CodeFlow(oidc, f"{own_url.rstrip('/')}{API_PREFIX}/signed-in", secret)


def _back_with(place: str, fault: str) -> Response:
    return RedirectResponse(f"{_CONSOLE}{place.partition('#')[0]}#fault={fault}", 303)


def _with_cookie(
    request: Request, response: Response, kind: cookies.Kind, value: str, seconds: int
) -> Response:
    public_url = _services(request).agent.config.settings.server.public_url
    cookies.write(request, response, kind, value, seconds, public_url)
    return response


def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services

"""Every route, and what wraps them."""

from typing import Literal

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from sayso.errors import RefusedError, StoreUnavailableError
from sayso.ids import new_id
from sayso.jsontext import InvalidJsonError
from sayso.server import problems
from sayso.server.api import starting
from sayso.server.api.exchange import Services
from sayso.server.api.on_demand import ApiOnDemand
from sayso.server.auth.discovery import Discovery
from sayso.server.auth.door import API_PREFIX, Door
from sayso.server.body import BodyTooLargeError
from sayso.server.console import console_routes
from sayso.server.gateway.endpoint import GatewayEndpoint
from sayso.server.invoke.endpoint import InvokeEndpoint
from sayso.server.origins import OriginGuard, origin_of
from sayso.server.preview.framed import framed_route
from sayso.server.readiness import Readiness
from sayso.server.responses import json_response
from sayso.telemetry import metrics
from sayso.telemetry.logs import log

Placement = Literal["loopback", "network", "mounted"]
"""Where the server listens, or that it is part of another program."""
_EXPECTED = (
    HTTPException,
    RefusedError,
    InvalidJsonError,
    BodyTooLargeError,
    StoreUnavailableError,
    ClientDisconnect,
)


def create_api(
    services: Services, readiness: Readiness, gateway: GatewayEndpoint, placement: Placement
) -> Starlette:
    settings, rest = services.agent.config.settings, ApiOnDemand(services)
    api = Starlette(
        routes=[
            Route("/invoke", InvokeEndpoint(services.agent, services.max_body_bytes), methods=["POST"]),
            Route(f"{API_PREFIX}/runs", starting.respond, methods=["POST"]),
            Route(API_PREFIX + "{rest:path}", rest),
            Route("/mcp", gateway),
            *Discovery(settings).routes,
            Route("/health", _health),
            Route("/metrics", _metrics),
            Route("/ready", readiness.respond),
            Route("/openapi.json", rest.describe),
        ],
        exception_handlers=dict.fromkeys((*_EXPECTED, Exception), _explain),
    )
    api.router.redirect_slashes = False
    api.state.services = services
    previews = services.agent.capabilities.preview
    wildcard = previews.wildcard if previews else None
    api.router.routes.extend(console_routes(wildcard.origin("*") if wildcard else None))
    if previews and not wildcard:
        api.router.routes.append(framed_route(previews, settings.server.public_url))

    if homes := services.agent.capabilities.homes:
        from sayso.server.passing import PassingOn, take_passed_requests

        api.add_middleware(PassingOn, services=services, peers=homes.peers, explain=_explain)
        take_passed_requests(api, homes.peers)
    # Whoever mounts Sayso may believe that their own service's sign-in covers it.
    is_open = settings.auth is None and placement != "mounted"
    api.add_middleware(Door, services.identities, settings, services.agent.store, is_open=is_open)
    origins = [origin_of(url) for url in settings.server.cors_origins]
    if origins:
        exposed = ["x-request-id", "retry-after", "location", "mcp-session-id", "www-authenticate"]
        api.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=exposed,
        )
    public = [origin_of(url) for url in [settings.server.public_url] if url]
    api.add_middleware(OriginGuard, allowed_origins=origins + public, on_loopback=placement == "loopback")
    return api


def _metrics(_: Request) -> Response:
    """Not async: it reads the process's figures from the system, so Starlette runs it on a thread."""
    return Response(generate_latest(metrics.shown), media_type=CONTENT_TYPE_LATEST)


async def _health(_: Request) -> Response:
    return json_response({"status": "ok"})


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException() if not request.url.path.startswith(API_PREFIX):
            return PlainTextResponse("404 Not Found", 404)
        case HTTPException(status_code=405):
            return problems.problem(405, "method_not_allowed", "See /openapi.json.", error.headers)
        case HTTPException():
            return problems.problem(404, "not_found", "There is no such route. See /openapi.json.")
        case RefusedError():
            return problems.refused(error)
        case InvalidJsonError() | ClientDisconnect():
            return problems.problem(400, "invalid_json", f"The body is not valid JSON: {error}")
        case BodyTooLargeError():
            return problems.problem(413, "payload_too_large", "The body is over MAX_REQUEST_BODY_BYTES.")
        case StoreUnavailableError():
            return problems.unavailable(error)
    log.error("request failed", requestId=(request_id := new_id("request")), err=error)
    detail = "An internal error occurred. It is in the server's log."
    return problems.problem(500, "internal_error", detail, {"X-Request-Id": request_id})

"""Every route, and what wraps them."""

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from sayso.config.settings import ServerSettings
from sayso.server.invoke.endpoint import InvokeEndpoint
from sayso.server.origins import OriginGuard, origin_of
from sayso.server.readiness import Readiness
from sayso.server.responses import json_response


def create_api(
    invoke: InvokeEndpoint, readiness: Readiness, settings: ServerSettings, on_loopback: bool
) -> FastAPI:
    api = FastAPI(
        routes=[
            Route("/invoke", invoke, methods=["POST"]),
            Route("/health", _health),
            Route("/ready", readiness.respond),
        ],
        exception_handlers={404: _not_found, 405: _not_found},
        redirect_slashes=False,
        openapi_url=None,
    )
    origins = [origin_of(url) for url in settings.cors_origins]
    if origins:
        api.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["x-request-id"],
        )
    api.add_middleware(OriginGuard, allowed_origins=origins, on_loopback=on_loopback)
    return api


async def _health(_: Request) -> Response:
    return json_response({"status": "ok"})


async def _not_found(_: Request, __: Exception) -> Response:
    return PlainTextResponse("404 Not Found", 404)

"""`/api/v1` and its document, loaded at the first request. FastAPI would take a quarter of the start."""

import asyncio
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.server.api.exchange import Services
from sayso.server.responses import json_response


class ApiOnDemand:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._routes: ASGIApp | None = None
        self._document: dict[str, Any] | None = None
        self._loading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._routes is None:
            async with self._loading:
                self._routes = self._routes or await asyncio.to_thread(self._load)
        await self._routes(scope, receive, send)

    async def describe(self, _: Request) -> Response:
        async with self._loading:
            self._document = self._document or await asyncio.to_thread(_describe_all)
        return json_response(self._document)

    def _load(self) -> ASGIApp:
        from sayso.server.api.routers import ApiRoutes

        return ApiRoutes(self._services)


def _describe_all() -> dict[str, Any]:
    from sayso.server.api.routers import describe_all

    return describe_all()

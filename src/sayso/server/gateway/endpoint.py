"""`/mcp`. The SDK takes long to import, so nothing of it is loaded until the first request."""

import asyncio
from contextlib import suppress
from importlib import import_module

from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.server.api.exchange import Services


class GatewayEndpoint:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._serving: asyncio.Task[None] | None = None
        self._app: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._serving = self._serving or asyncio.create_task(self._serve())
        app = await asyncio.shield(self._app)
        await app(scope, receive, send)

    async def close(self) -> None:
        if self._serving:
            self._serving.cancel()
            with suppress(asyncio.CancelledError):
                await self._serving

    async def _serve(self) -> None:
        """One task opens and closes the sessions, as the SDK's task group demands."""
        try:
            await asyncio.to_thread(import_module, "sayso.server.gateway.http")
            from sayso.server.gateway.http import serve_http

            await serve_http(self._services, self._app.set_result)
        except Exception as error:
            if self._app.done():
                raise
            self._app.set_exception(error)

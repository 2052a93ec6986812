"""Streamable HTTP: the SDK's sessions, inside a wrapper that keeps the bytes."""

import asyncio
from collections.abc import Callable

import mcp_types as types
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.gate.caller import Caller
from sayso.server.api.exchange import Services
from sayso.server.auth.door import CALLER
from sayso.server.body import BodyTooLargeError, read_body
from sayso.server.gateway.protocol import RELAY, GatewayServer
from sayso.server.gateway.relay import Relay
from sayso.server.responses import json_response

_MAX_SESSIONS = 2000
_IDLE_SECONDS = 30 * 60


async def serve_http(services: Services, on_ready: Callable[[ASGIApp], None]) -> None:
    """Hand over the application, and keep its sessions until cancelled."""
    server = GatewayServer(services.agent)
    sessions = StreamableHTTPSessionManager(
        server,
        session_idle_timeout=_IDLE_SECONDS,
        max_sessions=_MAX_SESSIONS,
        # The limit is applied before, and mending invalid UTF-8 can make a body three times as long.
        max_request_body_size=3 * services.max_body_bytes,
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await _handle(sessions.handle_request, services, Request(scope, receive), send)

    try:
        async with sessions.run():
            on_ready(app)
            await services.stopping.wait()
            server.subscriptions.close()
            server.calls.stop_waiting()
            await asyncio.Future()
    finally:
        await server.calls.wind_up()


async def _handle(sdk: ASGIApp, services: Services, request: Request, send: Send) -> None:
    relay = Relay(request.scope[CALLER], request.headers)
    try:
        body = await relay.take_arguments(await read_body(request, services.max_body_bytes))
    except BodyTooLargeError:
        error = {"code": types.INVALID_REQUEST, "message": "The body is over MAX_REQUEST_BODY_BYTES."}
        refusal = json_response({"jsonrpc": "2.0", "id": None, "error": error}, 413)
        return await refusal(request.scope, request.receive, send)
    # Events are not kept, so a client that asks to resume gets a new stream.
    headers = [header for header in request.scope["headers"] if header[0] != b"last-event-id"]
    scope = {**request.scope, "headers": headers, "user": _session_owner(relay.caller), RELAY: relay}
    wire = _Wire(relay, body, request.receive, send, services.stopping if request.method == "GET" else None)
    try:
        await sdk(scope, wire.receive, wire.send)
    finally:
        relay.is_connected = False
    return await wire.finish()


def _session_owner(caller: Caller) -> AuthenticatedUser:
    """The SDK answers 404 to anyone but the one who opened a session."""
    return AuthenticatedUser(AccessToken(token="", client_id=str(caller.credential), scopes=[]))


class _Wire:
    """One request's connection, as the SDK sees it. Once `ends_on` is set, the client seems to have left."""

    def __init__(
        self, relay: Relay, body: bytes, receive: Receive, send: Send, ends_on: asyncio.Event | None
    ) -> None:
        self._relay = relay
        self._unread: bytes | None = body
        self._receive, self._send = receive, send
        self._ends_on = ends_on
        self._held_start: Message | None = None
        self._is_streaming = False

    async def receive(self) -> Message:
        if self._unread is not None:
            body, self._unread = self._unread, None
            return {"type": "http.request", "body": body}
        # The body has been read, so all that can still come is the disconnect.
        await (self._receive() if self._ends_on is None else self._until_gone_or(self._ends_on))
        self._relay.is_connected = False
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            if any(name == b"content-length" for name, _ in message["headers"]):
                self._held_start = message
                return
            self._is_streaming = True
        else:
            message = {**message, "body": self._relay.restore(message.get("body", b""))}
            self._is_streaming = message.get("more_body", False)
            if start := self._held_start:
                self._held_start = None
                headers = {**dict(start["headers"]), b"content-length": b"%d" % len(message["body"])}
                await self._send({**start, "headers": list(headers.items())})
        await self._send(message)

    async def finish(self) -> None:
        """End a stream properly that the SDK left because the client seemed gone."""
        if self._is_streaming:
            await self._send({"type": "http.response.body", "body": b""})

    async def _until_gone_or(self, event: asyncio.Event) -> None:
        either = (asyncio.ensure_future(self._receive()), asyncio.ensure_future(event.wait()))
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for waiting in either:
                waiting.cancel()

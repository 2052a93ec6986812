"""The client's side of the protocol, over either transport."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from sayso import __version__
from sayso.messages import Progress
from sayso.telemetry.logs import log
from sayso.tools.base import CallContext, ToolSpec
from sayso.tools.mcp import jsonrpc
from sayso.tools.mcp.interview import CAPABILITY, ELICIT
from sayso.tools.mcp.jsonrpc import Id, Message, ProtocolError, Request, RequestError, UndeliveredError
from sayso.tools.mcp.switchboard import Switchboard

_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_CLIENT = {"name": "sayso", "version": __version__}
_DISCOVER_SECONDS = 10
_LISTEN_ID = "listen-1"


class NoCommonVersionError(RequestError):
    def __init__(self, offered: list[str]) -> None:
        super().__init__(
            f"it offers the protocol version {', '.join(offered) or 'none'}. Sayso speaks "
            f"{', '.join(_HANDSHAKE_VERSIONS)} and, without a handshake, {jsonrpc.STATELESS_VERSION}"
        )


class _Initialized(msgspec.Struct, rename="camel"):
    protocol_version: str


class _Discovered(msgspec.Struct, rename="camel"):
    supported_versions: list[str]
    capabilities: dict[str, Any] = {}


class _Report(msgspec.Struct, rename="camel"):
    progress: float
    progress_token: Id | None = None
    total: Any = None
    message: Any = None


class _Withdrawal(msgspec.Struct, rename="camel"):
    request_id: Id


class Session:
    def __init__(
        self,
        name: str,
        make_transport: jsonrpc.MakeTransport,
        switchboard: Switchboard | None,
        on_change: Callable[[], None],
        on_lost: Callable[[str], None],
    ) -> None:
        self.transport = make_transport(self._receive, on_lost)
        self.is_stateless = False
        self.announces_on_request = False
        """A server without sessions announces changes to its tools only to a client that listens."""
        self._name = name
        self._switchboard = switchboard
        self._on_change = on_change
        self._capabilities = {"elicitation": CAPABILITY} if switchboard else {}
        self._ids = itertools.count(1)
        self._open_requests: dict[Id | None, Request] = {}
        self._subscription: asyncio.Task[None] | None = None
        self._is_subscribed = False

    async def shake_hands(self) -> None:
        """`initialize` goes first, because some older servers ignore or die on an unknown request."""
        offer = {"protocolVersion": _HANDSHAKE_VERSIONS[-1], "capabilities": self._capabilities}
        try:
            result = await self.request("initialize", {**offer, "clientInfo": _CLIENT})
        except ProtocolError as refusal:
            await self._discover(refusal)
            return
        version = jsonrpc.decode(result, _Initialized).protocol_version
        if version not in _HANDSHAKE_VERSIONS:
            raise NoCommonVersionError([version])
        await self.transport.confirm(version)

    async def request(
        self,
        method: str,
        params: dict[str, Any],
        tool: ToolSpec | None = None,
        context: CallContext | None = None,
        request_id: Id | None = None,
    ) -> bytes:
        """The result, as the server wrote it. Raises a `RequestError`. This adds to `params`."""
        if len(self._open_requests) >= jsonrpc.MAX_OPEN_REQUESTS:
            raise UndeliveredError(f"it has not yet answered {jsonrpc.MAX_OPEN_REQUESTS} requests")
        request = Request(request_id or next(self._ids), method, params, self.is_stateless, tool, context)
        if context:
            params["_meta"]["progressToken"] = request.id
        if self.is_stateless:
            params["_meta"] = params.get("_meta", {}) | {
                "io.modelcontextprotocol/protocolVersion": jsonrpc.STATELESS_VERSION,
                "io.modelcontextprotocol/clientInfo": _CLIENT,
                "io.modelcontextprotocol/clientCapabilities": self._capabilities,
            }
        self._open_requests[request.id] = request
        try:
            reply = await self.transport.exchange(request)
        finally:
            del self._open_requests[request.id]
        if reply.error:
            raise ProtocolError(reply.error.message, reply.error.code)
        assert reply.result is not None
        return reply.result

    async def listen(self) -> bool:
        """Hear of changes until the server stops telling. False if it never agreed to."""
        self._subscription = asyncio.create_task(self._subscribe())
        try:
            await asyncio.wait([self._subscription])
        finally:
            self._subscription.cancel()
        return self._is_subscribed

    async def _subscribe(self) -> None:
        with suppress(RequestError):
            wanted = {"notifications": {"toolsListChanged": True}}
            await self.request("subscriptions/listen", wanted, request_id=_LISTEN_ID)
            self._is_subscribed = True

    async def _discover(self, refusal: ProtocolError) -> None:
        self.is_stateless = True
        try:
            async with asyncio.timeout(_DISCOVER_SECONDS):
                about = jsonrpc.decode(await self.request("server/discover", {}), _Discovered)
        except (RequestError, TimeoutError):
            raise refusal from None
        if jsonrpc.STATELESS_VERSION not in about.supported_versions:
            raise NoCommonVersionError(about.supported_versions)
        tools = about.capabilities.get("tools")
        self.announces_on_request = isinstance(tools, dict) and bool(tools.get("listChanged"))

    def _receive(self, message: Message, carrier: CallContext | None) -> None:
        try:
            if message.id is not None:
                self._answer(message.id, message, carrier)
            else:
                with suppress(ValueError):
                    self._take_notice(message, carrier)
        except Exception as error:
            # The transport has other calls' replies to read.
            log.error("MCP message failed", server=self._name, err=error)

    def _answer(self, request_id: Id, request: Message, carrier: CallContext | None) -> None:
        def reply(outcome: dict[str, Any]) -> None:
            self.transport.tell(jsonrpc.encode(id=request_id, **outcome))

        if request.method == "ping":
            reply({"result": {}})
        elif request.method != ELICIT or self.is_stateless:
            reply({"error": {"code": jsonrpc.METHOD_NOT_FOUND, "message": "Method not found"}})
        elif self._switchboard:
            self._switchboard.take(request_id, request.params, carrier.call_id if carrier else None, reply)
        else:
            reply({"error": {"code": jsonrpc.INVALID_REQUEST, "message": "Forms are not supported here"}})

    def _take_notice(self, notice: Message, carrier: CallContext | None) -> None:
        match notice.method:
            case "notifications/progress":
                self._report_progress(jsonrpc.decode(notice.params, _Report), carrier)
            case "notifications/tools/list_changed":
                self._on_change()
            case "notifications/subscriptions/acknowledged":
                self._is_subscribed = True
            case "notifications/cancelled":
                withdrawn = jsonrpc.decode(notice.params, _Withdrawal).request_id
                if self._subscription and withdrawn == _LISTEN_ID:
                    self._subscription.cancel()
                elif self._switchboard:
                    self._switchboard.withdraw(withdrawn)

    def _report_progress(self, said: _Report, carrier: CallContext | None) -> None:
        request = self._open_requests.get(jsonrpc.key_of(said.progress_token))
        if context := carrier or (request.context if request else None):
            total = float(said.total) if type(said.total) in (int, float) else None
            text = said.message if isinstance(said.message, str) else None
            context.report_progress(Progress(said.progress, total, text))

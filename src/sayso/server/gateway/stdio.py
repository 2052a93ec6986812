"""The gateway on a pair of pipes. The SDK's own stdio transport gives no hold on the bytes."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import BinaryIO

import anyio
import mcp_types as types
import msgspec
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from anyio.to_thread import run_sync
from mcp.shared.message import ServerMessageMetadata, SessionMessage

from sayso.engine.run import Agent
from sayso.gate.caller import Caller
from sayso.server.gateway.protocol import GatewayServer
from sayso.server.gateway.relay import Relay

Identify = Callable[[], Awaitable[Caller]]

_CATALOG_POLL_SECONDS = 0.5


class _Addressed(msgspec.Struct):
    id: int | str | None = None


async def serve_stdio(
    agent: Agent, identify: Identify, source: BinaryIO, sink: BinaryIO, max_line_bytes: int
) -> None:
    """Serve until either pipe closes. `identify` is asked for each message, as a key may be revoked."""
    server = GatewayServer(agent)
    pipes = _Pipes(identify, source, sink, max_line_bytes)
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()
    reading = asyncio.create_task(pipes.read(to_server, outgoing.clone()))
    writing = asyncio.create_task(pipes.write(from_server))
    writing.add_done_callback(lambda _: reading.cancel())
    watching = asyncio.create_task(_watch_catalog(agent))
    try:
        await server.run(incoming, outgoing, server.create_initialization_options())
        await writing
        if not reading.cancelled():
            await reading
    finally:
        for task in (reading, writing, watching):
            task.cancel()
        await server.calls.wind_up()


async def _watch_catalog(agent: Agent) -> None:
    while True:
        await asyncio.sleep(_CATALOG_POLL_SECONDS)
        await agent.catalog.current()


class _Pipes:
    """Read and written on threads, because either may be a file or a terminal."""

    def __init__(self, identify: Identify, source: BinaryIO, sink: BinaryIO, max_line_bytes: int) -> None:
        self._identify = identify
        self._source, self._sink = source, sink
        self._max_line_bytes = max_line_bytes
        self._unanswered: dict[types.RequestId | None, Relay] = {}

    async def read(
        self,
        server: MemoryObjectSendStream[SessionMessage | Exception],
        client: MemoryObjectSendStream[SessionMessage],
    ) -> None:
        with server, client:
            try:
                while (line := await run_sync(self._read_line, abandon_on_cancel=True)) != b"":
                    if line is None:
                        await client.send(_refusal(None, "The message is over MAX_REQUEST_BODY_BYTES."))
                    elif line.strip():
                        await self._pass_on(line, server, client)
            finally:
                for relay in self._unanswered.values():
                    relay.is_connected = False

    async def write(self, server: MemoryObjectReceiveStream[SessionMessage]) -> None:
        with server, suppress(OSError):
            async for item in server:
                message = item.message
                line = message.model_dump_json(by_alias=True, exclude_unset=True).encode()
                if isinstance(message, types.JSONRPCResponse | types.JSONRPCError) and (
                    relay := self._unanswered.pop(message.id, None)
                ):
                    line = relay.restore(line)
                await run_sync(self._write_line, line, abandon_on_cancel=True)

    async def _pass_on(
        self,
        line: bytes,
        server: MemoryObjectSendStream[SessionMessage | Exception],
        client: MemoryObjectSendStream[SessionMessage],
    ) -> None:
        relay = Relay(await self._identify())
        try:
            message = types.jsonrpc_message_adapter.validate_json(
                await relay.take_arguments(line), by_name=False
            )
        except ValueError:
            return await client.send(_refusal(_id_in(line), "The line is not one JSON-RPC message."))
        request_id = message.id if isinstance(message, types.JSONRPCRequest) else None
        if request_id in self._unanswered:
            return await client.send(_refusal(None, "A request with this id is still open."))
        if request_id is not None:
            self._unanswered[request_id] = relay

        async def forget() -> None:
            self._unanswered.pop(request_id, None)

        metadata = ServerMessageMetadata(request_context=relay, on_request_unanswered=forget)
        return await server.send(SessionMessage(message, metadata))

    def _read_line(self) -> bytes | None:
        """None for a line that is too long, which is skipped."""
        line = self._source.readline(self._max_line_bytes + 1)
        if len(line) <= self._max_line_bytes or line.endswith(b"\n"):
            return line
        while line and not line.endswith(b"\n"):
            line = self._source.readline(self._max_line_bytes)
        return None

    def _write_line(self, line: bytes) -> None:
        self._sink.writelines((line, b"\n"))
        self._sink.flush()


def _id_in(line: bytes) -> types.RequestId | None:
    try:
        return msgspec.json.decode(line, type=_Addressed).id
    except (ValueError, RecursionError):
        return None


def _refusal(request_id: types.RequestId | None, reason: str) -> SessionMessage:
    error = types.ErrorData(code=types.INVALID_REQUEST, message=reason)
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error))

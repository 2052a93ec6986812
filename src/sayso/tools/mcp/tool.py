"""One tool of an MCP server: sending a call, and knowing whether it can have arrived."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, cast

import mcp_types as types
import msgspec
from mcp import ClientSession, MCPError
from mcp.shared.exceptions import ConnectionClosedError

from sayso import jsontext, rawjson
from sayso.config.settings import McpServerSettings
from sayso.messages import Progress, ToolResult
from sayso.tools.base import CallContext, NoReplyError, NotSentError, ToolSpec
from sayso.tools.input_schema import InputSchema
from sayso.tools.mcp import http
from sayso.tools.mcp.connection import CannotConnectError, Connection
from sayso.tools.mcp.passthrough import MARK, UNREADABLE_REPLY, mark_numbers
from sayso.tools.mcp.results import read_result

_INLINE_CHARS = 256 * 1024


class UnusableToolError(Exception):
    """No model could be offered this tool. The message names it."""


class _Named(msgspec.Struct):
    name: str


class _SessionLostError(NotSentError):
    """The server turned the call away unread, because it no longer knows the session."""


class McpTool:
    def __init__(
        self, written: str, server: McpServerSettings, connect: Callable[[], Awaitable[Connection]]
    ) -> None:
        self.spec = _read_spec(written, server)
        self._connect = connect

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        try:
            return await self._send(arguments, context)
        except _SessionLostError:
            return await self._send(arguments, context)

    async def _send(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        try:
            connection = await self._connect()
        except CannotConnectError as error:
            raise NotSentError(f"MCP server {self.spec.server!r} is unavailable: {error}") from None
        token = http.delivery.set(delivery := http.Delivery())
        with connection.use() as session:
            try:
                return await self._exchange(session, arguments, context)
            except MCPError as error:
                if not await _is_session_lost(delivery, session):
                    return self._explain(error, delivery.status, connection)
                connection.retire("it no longer knows the session")
                raise _SessionLostError(f"MCP server {self.spec.server!r} has lost the session") from None
            except (ValueError, RuntimeError):
                raise NoReplyError("its reply is not a tool result") from None
            finally:
                http.delivery.reset(token)

    async def _exchange(
        self, session: ClientSession, arguments: dict[str, Any], context: CallContext
    ) -> ToolResult:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            context.report_progress(Progress(progress, total, message))

        reply = await session.call_tool(
            self.spec.original_name,
            mark_numbers(arguments),
            progress_callback=on_progress,
            meta=cast(types.RequestParamsMeta, {"sayso/idempotencyKey": context.idempotency_key}),
        )
        written: str = (reply.meta or {}).get(MARK, "{}")
        is_small = len(written) < _INLINE_CHARS
        return read_result(written) if is_small else await asyncio.to_thread(read_result, written)

    def _explain(self, error: MCPError, status: int | None, connection: Connection) -> ToolResult:
        server = f"MCP server {self.spec.server!r}"
        if status is None and isinstance(error.__cause__, http.NEVER_CONNECTED):
            connection.retire("nothing answers at its url")
            raise NotSentError(f"{server} cannot be reached")
        # A 400 may come from the tool itself, after it has acted, so it proves nothing.
        if status and 300 <= status < 500 and status not in (400, 408):
            raise NotSentError(f"{server} refused the call with HTTP {status}: {error.message}")
        if status and status not in (200, 400):
            raise NoReplyError(f"{server} answered HTTP {status}")
        # The SDK's code for a closed connection is also the one that servers use for any error of their own.
        is_cut = isinstance(error, ConnectionClosedError) or error.message.startswith("SSE stream failed")
        if is_cut or error.code == UNREADABLE_REPLY:
            raise NoReplyError(f"the reply of {server} was lost ({connection.cause or error.message})")
        return ToolResult("error", f"MCPError: {error.message}", code="mcp_error")


async def _is_session_lost(delivery: http.Delivery, session: ClientSession) -> bool:
    """The protocol says 404 for that. Many servers say 400, which counts only if a ping gets it too."""
    if not delivery.had_session or delivery.status != 400:
        return delivery.had_session and delivery.status == 404
    http.delivery.set(ping := http.Delivery())
    with suppress(MCPError):
        await session.send_ping()
    return ping.status in (400, 404)


def _read_spec(written: str, server: McpServerSettings) -> ToolSpec:
    name = msgspec.json.decode(written, type=_Named).name
    try:
        tool = jsontext.loads(written)
    except jsontext.InvalidJsonError as error:
        raise UnusableToolError(f"the definition of tool {name!r} is {error}") from None
    schema = tool.get("inputSchema") or {}
    declared = schema.get("type", "object") if isinstance(schema, dict) else None
    if "object" not in (declared if isinstance(declared, list) else [declared]):
        raise UnusableToolError(f"the input of tool {name!r} is not an object, so no model can call it")
    # Clients refuse a whole list over one schema that does not say that it is an object's.
    public: dict[str, Any] = {"name": server.prefix + name}
    if schema.get("type") != "object":
        public["inputSchema"] = {**schema, "type": "object"}
    description, hints = tool.get("description"), tool.get("annotations")
    return ToolSpec(
        name=server.prefix + name,
        description=description if isinstance(description, str) else "",
        input_schema=InputSchema(name, schema),
        server=server.name,
        original_name=name,
        output_schema=jsontext.dumps(tool["outputSchema"])
        if isinstance(tool.get("outputSchema"), dict)
        else None,
        output_validation=server.output_validation,
        written=jsontext.dumps(rawjson.members(written.encode()) | public),
        read_only=isinstance(hints, dict) and hints.get("readOnlyHint") is True,
    )

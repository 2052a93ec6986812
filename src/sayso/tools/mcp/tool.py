"""One tool of an MCP server."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from sayso import jsontext, rawjson
from sayso.config.settings import McpServerSettings
from sayso.messages import ToolResult
from sayso.tools.base import CallContext, NoReplyError, NotSentError, ToolSpec
from sayso.tools.input_schema import InputSchema
from sayso.tools.mcp.callers import ProtocolError, SessionLostError
from sayso.tools.mcp.connection import CannotConnectError, Connection
from sayso.tools.mcp.results import read_result

_INLINE_CHARS = 256 * 1024


class UnusableToolError(Exception):
    """No model could be offered this tool. The message names it."""


class _Named(msgspec.Struct):
    name: str


class McpTool:
    def __init__(
        self, written: str, server: McpServerSettings, connect: Callable[[], Awaitable[Connection]]
    ) -> None:
        self.spec = _read_spec(written, server)
        self._connect = connect

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        try:
            return await self._send(arguments, context)
        except SessionLostError:
            return await self._send(arguments, context)

    async def _send(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        try:
            connection = await self._connect()
        except CannotConnectError as error:
            raise NotSentError(f"MCP server {self.spec.server!r} is unavailable: {error}") from None
        with connection.use() as caller:
            try:
                written = await caller.call(self.spec, arguments, context)
            except ProtocolError as error:
                return ToolResult("error", f"MCPError: {error}", code="mcp_error")
        try:
            is_small = len(written) < _INLINE_CHARS
            return read_result(written) if is_small else await asyncio.to_thread(read_result, written)
        except ValueError:
            raise NoReplyError("its reply is not a tool result") from None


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

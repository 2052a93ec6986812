"""One tool of an MCP server."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import msgspec

from sayso import jsontext, rawjson
from sayso.config.mcp_settings import McpServerSettings
from sayso.messages import ToolResult
from sayso.tools.base import CallContext, NoReplyError, NotSentError, Principal, ToolSpec
from sayso.tools.binding import bound
from sayso.tools.headers import HeaderTemplates
from sayso.tools.input_schema import InputSchema
from sayso.tools.mcp import round_trips
from sayso.tools.mcp.calls import SessionLostError
from sayso.tools.mcp.connection import CannotConnectError, Connection
from sayso.tools.mcp.interview import Interview
from sayso.tools.mcp.jsonrpc import ProtocolError, decode, without_blocking
from sayso.tools.mcp.results import read_result


class UnusableToolError(Exception):
    """No model could be offered this tool. The message names it."""


class _Named(msgspec.Struct):
    name: str


class McpTool:
    def __init__(
        self,
        written: str,
        server: McpServerSettings,
        headers: HeaderTemplates,
        connect: Callable[[Principal], Awaitable[Connection]],
        takes_forms: bool,
    ) -> None:
        screen = (lambda _, principal: headers.render(principal)) if headers.templates else None
        self.spec = bound(replace(_read_spec(written, server), screen=screen), server.bind, server.name)
        self._connect = connect
        self._takes_forms = takes_forms

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        try:
            if self._takes_forms:
                written = await self._send_with_forms(arguments, context)
            else:
                written = await self._send({"arguments": arguments}, context, None)
        except ProtocolError as error:
            return ToolResult("error", f"MCPError: {error}", code="mcp_error")
        try:
            return await without_blocking(read_result, written)
        except ValueError:
            raise NoReplyError("its reply is not a tool result") from None

    async def _send_with_forms(self, arguments: dict[str, Any], context: CallContext) -> bytes:
        interview = Interview(self.spec, context)
        try:
            return await round_trips.see_through(
                lambda sequel: self._send({"arguments": arguments, **sequel}, context, interview), interview
            )
        finally:
            await interview.close()

    async def _send(self, inputs: dict[str, Any], context: CallContext, interview: Interview | None) -> bytes:
        try:
            return await (await self._connection_for(context)).call(self.spec, inputs, context, interview)
        except SessionLostError:
            return await (await self._connection_for(context)).call(self.spec, inputs, context, interview)

    async def _connection_for(self, context: CallContext) -> Connection:
        try:
            return await self._connect(context.principal)
        except CannotConnectError as error:
            raise NotSentError(f"MCP server {self.spec.server!r} is unavailable: {error}") from None


def _read_spec(written: str, server: McpServerSettings) -> ToolSpec:
    name = decode(written.encode(), _Named).name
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
    description, hints, gives = map(tool.get, ("description", "annotations", "outputSchema"))
    return ToolSpec(
        name=server.prefix + name,
        description=description if isinstance(description, str) else "",
        input_schema=InputSchema(name, schema),
        server=server.name,
        original_name=name,
        output_schema=jsontext.dumps(gives) if isinstance(gives, dict) else None,
        output_validation=server.output_validation,
        written=jsontext.dumps(rawjson.members(written.encode()) | public),
        read_only=isinstance(hints, dict) and hints.get("readOnlyHint") is True,
    )

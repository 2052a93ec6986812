"""Paging through a server's tools."""

from functools import partial

import msgspec

from sayso import jsontext
from sayso.telemetry.logs import log
from sayso.tools.mcp import jsonrpc, routing
from sayso.tools.mcp.session import Session

MAX_TOOLS = 10_000
_MAX_PAGES = 1000


class EndlessListError(jsonrpc.RequestError):
    pass


class _Page(msgspec.Struct, rename="camel"):
    tools: list[dict[str, msgspec.Raw]]
    next_cursor: str | None = None


async def fetch_tools(session: Session, server: str) -> list[str]:
    """Each tool's JSON, as the server wrote it."""
    tools: list[str] = []
    cursor = None
    for _ in range(_MAX_PAGES):
        try:
            written = await session.request("tools/list", {"cursor": cursor} if cursor else {})
        except jsonrpc.ProtocolError as error:
            if error.code == jsonrpc.METHOD_NOT_FOUND and not cursor:
                return []
            raise
        more, cursor = await jsonrpc.without_blocking(
            partial(_read_page, server, session.is_stateless), written
        )
        tools += more
        if len(tools) > MAX_TOOLS:
            break
        if not cursor:
            return tools
    raise EndlessListError(f"its tool list goes on past {_MAX_PAGES} pages or {MAX_TOOLS} tools")


def _read_page(server: str, is_stateless: bool, written: bytes) -> tuple[list[str], str | None]:
    page = jsonrpc.decode(written, _Page)
    usable = [tool for tool in page.tools if not is_stateless or _can_be_routed(server, tool)]
    return [jsontext.dumps(tool) for tool in usable], page.next_cursor


def _can_be_routed(server: str, tool: dict[str, msgspec.Raw]) -> bool:
    """The stateless protocol has a client leave out a tool whose headers are not as it prescribes."""
    schema = bytes(tool.get("inputSchema", b""))
    if routing.ANNOTATION.encode() not in schema:
        return True
    if fault := routing.fault_in(schema):
        name = jsonrpc.decode(tool["name"], str)
        log.error("MCP tool left out", server=server, cause=f"in tool {name!r}, {fault}")
    return not fault

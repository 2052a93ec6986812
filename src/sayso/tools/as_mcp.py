"""What `/mcp` shows of a tool that is no MCP server's."""

from typing import Any

import msgspec

from sayso import jsontext
from sayso.messages import ToolResult


def definition(
    name: str, description: str, takes: dict[str, Any], gives: dict[str, Any] | None, *, read_only: bool
) -> str:
    listed = {"name": name, "description": description, "inputSchema": takes}
    if gives and gives.get("type") == "object":
        listed["outputSchema"] = gives
    return jsontext.dumps(listed | {"annotations": {"readOnlyHint": read_only}})


def success(content: str, structured: bytes | None) -> ToolResult:
    written: dict[str, Any] = {"content": [{"type": "text", "text": content}], "isError": False}
    if structured and structured.startswith(b"{"):
        written["structuredContent"] = msgspec.Raw(structured)
    return ToolResult("succeeded", content, written=jsontext.dumps(written), structured=structured)

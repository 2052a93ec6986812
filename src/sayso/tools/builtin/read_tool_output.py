"""`read_tool_output`: paging through a result that was too long to show whole."""

from typing import Any

from sayso.messages import ToolResult
from sayso.tools.base import CallContext, ToolSpec
from sayso.tools.input_schema import InputSchema

_PROPERTIES = {
    "toolCallId": {"type": "string", "description": "The call whose result to read. Default: the latest."},
    "offset": {"type": "integer", "minimum": 0, "maximum": 2**31, "description": "The first character."},
    "limit": {"type": "integer", "minimum": 1, "maximum": 2**31, "description": "How many characters."},
}


class ReadToolOutput:
    spec = ToolSpec(
        "read_tool_output",
        "Read the full text of a tool result that was shortened to a summary, a HEAD and a TAIL, "
        "one page at a time. This does not run that tool again.",
        InputSchema("read_tool_output", {"type": "object", "properties": _PROPERTIES}),
        internal=True,
    )

    def __init__(self, page_chars: int) -> None:
        self._page_chars = page_chars

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        kept = list(context.full_outputs)
        call_id = arguments.get("toolCallId") or (kept[-1] if kept else "")
        if (text := context.full_outputs.get(call_id)) is None:
            choices = ", ".join(kept) or "none"
            return ToolResult(
                "error", f"No full output is kept for that call. Kept: {choices}.", code="not_found"
            )
        start = min(int(arguments.get("offset", 0)), len(text))
        end = min(start + int(arguments.get("limit", self._page_chars)), start + self._page_chars, len(text))
        onward = f"read on with offset {end}" if end < len(text) else "this is the end"
        position = f"[{call_id}: characters {start} to {end} of {len(text)}; {onward}]"
        return ToolResult("succeeded", f"{text[start:end]}\n{position}")

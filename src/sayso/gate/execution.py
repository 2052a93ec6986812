"""Running a tool. This is the only code that does."""

import asyncio
import time
from typing import Any

import msgspec

from sayso.events import ToolProgressed
from sayso.gate import results
from sayso.gate.ticket import Origin
from sayso.messages import ToolCall, ToolResult
from sayso.telemetry import traces
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import redact
from sayso.tools.base import CallContext, NoReplyError, NotSentError, Tool


async def execute(
    origin: Origin, call: ToolCall, tool: Tool, arguments: dict[str, Any], intent_id: str, timeout: float
) -> ToolResult:
    def report_progress(text: str) -> None:
        origin.audience.show(ToolProgressed(call.provider_id, call.name, "status", redact(text)))

    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.provider_id,
    }
    with traces.span(f"execute_tool {call.name}", attributes) as span:
        traces.record_content(span, "gen_ai.tool.call.arguments", lambda: arguments)
        result = await _call(
            tool, arguments, CallContext(intent_id, report_progress, origin.full_outputs), timeout
        )
        result = msgspec.structs.replace(result, content=redact(result.content))
        traces.record_content(span, "gen_ai.tool.call.result", lambda: result.content)
        if result.status != "succeeded":
            traces.mark_failed(span, result.code or "tool_error")
        return result


async def _call(tool: Tool, arguments: dict[str, Any], context: CallContext, timeout: float) -> ToolResult:
    started = time.perf_counter()
    try:
        async with asyncio.timeout(timeout):
            result = await tool.call(arguments, context)
    except NotSentError as error:
        return results.not_sent(str(error))
    except NoReplyError as error:
        return results.outcome_unknown(str(error))
    except TimeoutError:
        return results.outcome_unknown(f"no reply came within {timeout:g}s (safety.toolTimeout)")
    except Exception as error:
        log.error("tool call failed", tool=tool.spec.name, err=error)
        return results.outcome_unknown(f"it ended in {type(error).__name__}")
    if result.code:
        return result
    return msgspec.structs.replace(result, duration_ms=round((time.perf_counter() - started) * 1000))

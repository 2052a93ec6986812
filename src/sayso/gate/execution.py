"""Running a tool. This is the only code that does."""

import asyncio
import time
from dataclasses import dataclass

from msgspec import structs

from sayso.events import ToolProgressed
from sayso.gate import results
from sayso.gate.inspection import Inspector, Violation
from sayso.gate.policy import Policy
from sayso.gate.ticket import Order, Origin
from sayso.messages import Progress, ToolCall, ToolResult
from sayso.telemetry import traces
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import redact
from sayso.tools.base import CallContext, NoReplyError, NotSentError


@dataclass(frozen=True)
class Executor:
    policy: Policy
    inspector: Inspector
    timeout: float

    async def run(self, origin: Origin, call: ToolCall, order: Order) -> tuple[ToolResult, Violation | None]:
        def report_progress(given: Progress) -> None:
            report = structs.replace(given, message=given.message and redact(given.message))
            count = f"{report.progress:g}" + ("" if report.total is None else f"/{report.total:g}")
            text = f"{count} {report.message}" if report.message else count
            known_as = call.id if origin.is_durable else call.provider_id
            origin.audience.show(ToolProgressed(known_as, call.name, "status", text, report))

        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.name,
            "gen_ai.tool.call.id": call.provider_id,
        }
        with traces.span(f"execute_tool {call.name}", attributes) as span:
            traces.record_content(span, "gen_ai.tool.call.arguments", lambda: order.arguments)
            result = await self._call(order, CallContext(order.call_id, report_progress, origin.full_outputs))
            violation = await self.inspector.inspect(order.tool.spec, result)
            if violation and violation.blocks:
                result = results.output_blocked(call.name, violation.reason, result.duration_ms)
            warning = redact(violation.reason) if violation and not violation.blocks else None
            written = redact(result.written) if result.written and origin.is_gateway else None
            result = structs.replace(result, written=written, structured=None, warning=warning)
            edited_input = order.arguments if order.is_edited else None
            result = structs.replace(result, content=redact(result.content), edited_input=edited_input)
            traces.record_content(span, "gen_ai.tool.call.result", lambda: result.content)
            if result.status != "succeeded":
                traces.mark_failed(span, result.code or "tool_error")
            return result, violation

    async def _call(self, order: Order, context: CallContext) -> ToolResult:
        started, was_sent_before = time.perf_counter(), order.is_repeat
        try:
            async with asyncio.timeout(self.timeout):
                try:
                    result = await order.tool.call(order.arguments, context)
                except NoReplyError:
                    if not self.policy.is_retry_safe(order.tool.spec):
                        raise
                    was_sent_before = True
                    result = await order.tool.call(order.arguments, context)
        except NotSentError as error:
            if was_sent_before:
                return results.outcome_unknown(f"its reply was lost, and then {error}")
            return results.not_sent(str(error))
        except NoReplyError as error:
            return results.outcome_unknown(str(error))
        except TimeoutError:
            return results.outcome_unknown(f"no reply came within {self.timeout:g}s (safety.toolTimeout)")
        except Exception as error:
            log.error("tool call failed", tool=order.tool.spec.name, err=error)
            return results.outcome_unknown(f"it ended in {type(error).__name__}")
        if result.code:
            return result
        return structs.replace(result, duration_ms=round((time.perf_counter() - started) * 1000))

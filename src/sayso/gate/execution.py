"""Running a tool. This is the only code that does."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from msgspec import structs

from sayso import jsontext
from sayso.asks import FormAsk, Response
from sayso.errors import StoreUnavailableError
from sayso.events import ToolProgressed
from sayso.gate import results
from sayso.gate.allowance import Allowance
from sayso.gate.inspection import Inspector, Violation
from sayso.gate.pictures import with_images_stored
from sayso.gate.policy import Policy
from sayso.gate.ticket import Order, Origin
from sayso.ids import now_ms
from sayso.messages import Progress, ToolCall, ToolResult
from sayso.telemetry import traces
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import redact, redact_value, redacted_start
from sayso.tools import reports
from sayso.tools.base import (
    CallContext,
    NoReplyError,
    NotSentError,
    OutputChannel,
    Principal,
    SuspendedError,
    ToolError,
    ToolSpec,
)
from sayso.tools.builtin.gallery import Gallery

_GRACE_SECONDS = 30
_MAX_DATA_BYTES = 512 * 1024
_MAX_QUOTED_CHARS = 500


@dataclass(frozen=True)
class Executor:
    policy: Policy
    inspector: Inspector
    timeout: float
    gallery: Gallery

    async def run(
        self,
        origin: Origin,
        call: ToolCall,
        order: Order,
        principal: Principal,
        note_repeat: Callable[[], None],
    ) -> tuple[ToolResult, Violation | None]:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.name,
            "gen_ai.tool.call.id": call.provider_id,
        }
        with traces.span(f"execute_tool {call.name}", attributes) as span:
            traces.record_content(span, "gen_ai.tool.call.arguments", lambda: order.arguments)
            outcome = await self._call(origin, call, order, principal, note_repeat)
            if isinstance(outcome, ToolResult):
                result, violation = await self._release(origin, order, outcome)
                traces.record_content(span, "gen_ai.tool.call.result", lambda: result.content)
                if result.status != "succeeded":
                    traces.mark_failed(span, result.code or "tool_error")
                return result, violation
        # Outside the span, which would count it as a failure.
        raise outcome

    async def _release(
        self, origin: Origin, order: Order, result: ToolResult
    ) -> tuple[ToolResult, Violation | None]:
        """The result as it may leave the gate: checked, and without secrets."""
        spec = order.tool.spec
        violation = await self.inspector.inspect(spec, result)
        if violation and violation.blocks:
            result = results.output_blocked(spec.name, violation.reason, result.duration_ms)
        released = structs.replace(
            result,
            content=redact(result.content),
            written=redact(result.written) if result.written and origin.is_gateway else None,
            structured=None,
            data=_data_of(spec, result) if origin.is_durable and not violation else None,
            warning=redact(violation.reason) if violation and not violation.blocks else None,
            edited_input=spec.chosen(order.arguments) if order.is_edited else None,
        )
        if released.files and origin.is_durable and not spec.is_built_in:
            released = await with_images_stored(released, self.gallery, origin.site)
        return released, violation

    async def _call(
        self,
        origin: Origin,
        call: ToolCall,
        order: Order,
        principal: Principal,
        note_repeat: Callable[[], None],
    ) -> ToolResult | SuspendedError:
        started, was_sent_before, spec = time.perf_counter(), order.is_repeat, order.tool.spec
        arguments = spec.essence(order.arguments)
        unanswered = results.not_fetched if spec.only_fetches else results.outcome_unknown
        try:
            async with asyncio.timeout(self._seconds_for(order)) as timeout:
                context = _context(origin, call, order, principal, Allowance(timeout))
                try:
                    result = await order.tool.call(arguments, context)
                except NoReplyError:
                    if not self.policy.is_retry_safe(spec):
                        raise
                    was_sent_before = True
                    note_repeat()
                    result = await order.tool.call(arguments, context)
        except SuspendedError as suspension:
            return suspension
        except (NotSentError, ToolError) as error:
            if was_sent_before:
                return results.outcome_unknown(f"its reply was lost, and then {error}")
            return error.result if isinstance(error, ToolError) else results.not_sent(str(error))
        except NoReplyError as error:
            return unanswered(str(error))
        except TimeoutError:
            return unanswered(f"no reply came within {self.timeout:g}s (safety.toolTimeout)")
        except Exception as error:
            if spec.traits.is_reentrant and isinstance(error, StoreUnavailableError):
                raise
            log.error("tool call failed", tool=spec.name, err=error)
            return results.outcome_unknown(f"it ended in {type(error).__name__}")
        # The refusal of a repeat, such as 409 for a key in use, must not free what the first try took.
        if (
            was_sent_before
            and result.status == "error"
            and not spec.read_only
            and self.policy.remembers(spec)
        ):
            said = redacted_start(result.content, _MAX_QUOTED_CHARS)
            return results.outcome_unknown(f"its reply was lost, and a second try failed ({said})")
        if order.resumes:
            return structs.replace(result, duration_ms=now_ms() - order.resumes.started_at)
        if result.code:
            return result
        return structs.replace(result, duration_ms=round((time.perf_counter() - started) * 1000))

    def _seconds_for(self, order: Order) -> float | None:
        traits = order.tool.spec.traits
        if order.is_detached or traits.is_reentrant:
            return None
        return self.timeout + (_GRACE_SECONDS if traits.keeps_own_time else 0)


def _context(
    origin: Origin, call: ToolCall, order: Order, principal: Principal, allowance: Allowance
) -> CallContext:
    known_as, ask = call.id if origin.is_durable else call.provider_id, origin.elicit

    def report_progress(given: Progress) -> None:
        report = structs.replace(given, message=given.message and redact(given.message))
        count = f"{report.progress:g}" + ("" if report.total is None else f"/{report.total:g}")
        text = f"{count} {report.message}" if report.message else count
        origin.audience.show(ToolProgressed(known_as, call.name, "status", text, report))

    def show_output(channel: OutputChannel, offset: int, text: str) -> None:
        if origin.is_durable:
            origin.audience.show(ToolProgressed(known_as, call.name, channel, text, offset=offset))

    async def elicit(form: FormAsk) -> Response:
        assert ask is not None
        with allowance.stopped():
            return await ask(call.id, form)

    about = (origin.full_outputs, origin.site, order.resource)
    return CallContext(
        order.call_id,
        report_progress,
        *about,
        show_output,
        elicit if ask else None,
        principal,
        order.approved,
    )


def _data_of(spec: ToolSpec, result: ToolResult) -> dict[str, Any] | None:
    if result.structured is None or spec.output_schema is None or len(result.structured) > _MAX_DATA_BYTES:
        return None
    data = (
        jsontext.loads(result.structured)
        if spec.examiner
        else reports.declared_in(result.structured, spec.output_schema)
    )
    return cast(dict[str, Any] | None, redact_value(data))

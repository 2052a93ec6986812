"""OpenTelemetry spans. Until `enable_tracing` is called they cost next to nothing."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from opentelemetry import propagate, trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from sayso import jsontext
from sayso.telemetry.redaction import redact

_TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_NO_SPAN = nullcontext(trace.INVALID_SPAN)

_tracer: trace.Tracer | None = None
_records_content = False


def enable_tracing(tracer: trace.Tracer, *, record_content: bool) -> None:
    global _tracer, _records_content
    _tracer, _records_content = tracer, record_content


def span(
    name: str,
    attributes: Mapping[str, Any] | None = None,
    *,
    kind: SpanKind = SpanKind.INTERNAL,
    traceparent: str | None = None,
) -> AbstractContextManager[Span]:
    return _NO_SPAN if _tracer is None else _open_span(_tracer, name, attributes, kind, traceparent)


def record_content(current: Span, attribute: str, content: Callable[[], Any]) -> None:
    """Put a prompt, arguments or output on the span, unless the content switch is off."""
    if _records_content and current.is_recording():
        value = content()
        current.set_attribute(attribute, redact(value if isinstance(value, str) else jsontext.dumps(value)))


def mark_failed(current: Span, error_type: str) -> None:
    """Only the kind of failure is recorded, because its text can quote content."""
    current.set_attribute("error.type", error_type)
    current.set_status(StatusCode.ERROR)


def outgoing_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    if _tracer is not None:
        propagate.inject(headers)
    return headers


@contextmanager
def _open_span(
    tracer: trace.Tracer,
    name: str,
    attributes: Mapping[str, Any] | None,
    kind: SpanKind,
    traceparent: str | None,
) -> Iterator[Span]:
    parent = None
    if traceparent and _TRACEPARENT.fullmatch(traceparent):
        parent = propagate.extract({"traceparent": traceparent})
    with tracer.start_as_current_span(
        name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            mark_failed(current, type(error).__name__)
            raise

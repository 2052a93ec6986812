"""Sending spans to a collector. The OpenTelemetry SDK is imported only here, and only when asked for."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass

from sayso import __version__
from sayso.errors import missing_extra
from sayso.telemetry.traces import enable_tracing

OTLP_EXPORTER_MODULES = {
    "http/protobuf": "opentelemetry.exporter.otlp.proto.http.trace_exporter",
    "http/json": "opentelemetry.exporter.otlp.json.http.trace_exporter",
    "grpc": "opentelemetry.exporter.otlp.proto.grpc.trace_exporter",
}
EXPORTERS = ("otlp", "console", "none")


@dataclass(frozen=True)
class Tracing:
    exporters: tuple[str, ...]
    protocol: str
    record_content: bool


def start_export(tracing: Tracing, service_name: str, service_version: str) -> Callable[[], None]:
    """Turn tracing on. The function returned blocks until the last spans are sent."""
    try:
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

        otlp = importlib.import_module(OTLP_EXPORTER_MODULES[tracing.protocol])
    except ImportError:
        raise missing_extra("otel", "Tracing") from None

    resource = Resource.create({"service.name": service_name, "service.version": service_version})
    # Not made the global provider: libraries would then add spans that ignore the content switch.
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    if "otlp" in tracing.exporters:
        provider.add_span_processor(BatchSpanProcessor(otlp.OTLPSpanExporter()))
    if "console" in tracing.exporters:
        console = ConsoleSpanExporter(out=sys.stderr, formatter=lambda span: span.to_json(None) + "\n")
        provider.add_span_processor(BatchSpanProcessor(console))
    enable_tracing(provider.get_tracer("sayso", __version__), record_content=tracing.record_content)
    return provider.shutdown

"""What `/metrics` shows. No label holds a tenant, a user or anything that a model made up."""

import os
from functools import lru_cache
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, multiprocess

Metric = TypeVar("Metric", Counter, Histogram)

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_WAITS = (1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600)

registry = CollectorRegistry()
shown = registry
if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
    # A scrape reaches any one of the workers, which answers for all.
    multiprocess.MultiProcessCollector(shown := CollectorRegistry())  # type: ignore[no-untyped-call]
else:
    ProcessCollector(registry=registry)

runs = Counter("sayso_runs", "Runs that have ended.", ["source", "status"], registry=registry)
tokens = Counter("sayso_tokens", "Tokens that providers reported.", ["model", "direction"], registry=registry)
tool_calls = Counter(
    "sayso_tool_calls",
    "Tool calls, by what the gate did.",
    ["server", "tool", "verdict", "status"],
    registry=registry,
)
output_violations = Counter(
    "sayso_output_violations",
    "Results that broke their schema.",
    ["server", "tool", "status"],
    registry=registry,
)
approval_wait = Histogram(
    "sayso_approval_wait_seconds", "From request to answer.", ["status"], registry=registry, buckets=_WAITS
)
tool_latency = Histogram(
    "sayso_tool_duration_seconds",
    "Time spent in tools.",
    ["server", "tool"],
    registry=registry,
    buckets=_SECONDS,
)
model_latency = Histogram(
    "sayso_model_duration_seconds", "Time for a whole reply.", ["model"], registry=registry, buckets=_SECONDS
)


@lru_cache(maxsize=1024)
def of(metric: Metric, *labels: str) -> Metric:
    """For each step, where finding the series would cost more than counting."""
    return metric.labels(*labels)

"""Sayso's own metrics."""

from prometheus_client import Counter, Histogram

from docs.reference import table
from sayso.telemetry import metrics


def render() -> str:
    rows = []
    for metric in vars(metrics).values():
        if isinstance(metric, Counter | Histogram):
            [family] = metric.describe()
            name = f"{family.name}_total" if isinstance(metric, Counter) else family.name
            labels = ", ".join(f"`{label}`" for label in metric._labelnames)
            rows.append((f"`{name}`", family.type, family.documentation, labels))
    return table(("Metric", "Type", "Measures", "Labels"), rows)

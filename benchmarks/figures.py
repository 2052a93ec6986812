"""All that has been measured."""

from collections import defaultdict
from dataclasses import dataclass

from benchmarks.workloads import Workload


@dataclass(frozen=True)
class Measure:
    """One row of the report, in the table that `topic` names."""

    topic: str
    name: str
    unit: str
    digits: int

    @property
    def title(self) -> str:
        return f"{self.topic}: {self.name}"


FIRST_TOKEN_DELAY = Measure("Added by the server", "Delay before the first token", "ms", 2)
MODEL_ALONE = Measure("Yardsticks", "First token straight from the model", "ms", 2)
ONE_COMMIT = Measure("Yardsticks", "One synchronous commit", "ms", 2)
START_TO_READY = Measure("Time", "Start to ready", "ms", 0)
START_TO_FIRST_RUN = Measure("Time", "Start to the end of the first run", "ms", 0)
MEMORY_BEFORE_REST = Measure("Resident size", "Just after the first runs", "MiB", 0)
IDLE_MEMORY = Measure("Resident size", "Idle memory", "MiB", 0)
MEMORY_AT_THE_END = Measure("Resident size", "Memory after the workloads", "MiB", 0)

MACHINE = "This machine"
"""Stands for the contender in a figure that belongs to none."""


def cpu_per_run(workload: Workload) -> Measure:
    return Measure("Server CPU per run", workload.name, "ms", 1)


def time_per_run(workload: Workload) -> Measure:
    return Measure("Wall time of a run, or of all that run at once", workload.name, "ms", 0)


def writes_per_run(workload: Workload) -> Measure:
    return Measure("Writes per run", workload.name, "HTTP chunks", 0)


Figures = dict[Measure, dict[str, list[float]]]
"""For each measure and each contender's name, one value from each round."""


def no_figures() -> Figures:
    return defaultdict(lambda: defaultdict(list))

"""Sayso against one peer on one workload."""

from dataclasses import dataclass
from statistics import median

from benchmarks.rounds import Sample

TARGET_RATIO = 1.0


@dataclass(frozen=True)
class Comparison:
    """`ours` and `theirs` hold one sample for each round."""

    workload: str
    peer: str
    ours: list[Sample]
    theirs: list[Sample]

    @property
    def ratios(self) -> list[float]:
        """Taken within each round, where both met the machine in much the same state."""
        return [ours.cpu_ms / theirs.cpu_ms for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def meets_target(self) -> bool:
        return median(self.ratios) <= TARGET_RATIO

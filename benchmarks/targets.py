"""What Sayso aims for, and whether the figures meet it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.contenders.base import Contender
from benchmarks.contenders.roster import AI_SDK, PYTHON_PEERS, SAYSO
from benchmarks.figures import (
    FIRST_TOKEN_DELAY,
    IDLE_MEMORY,
    MACHINE,
    ONE_COMMIT,
    START_TO_READY,
    Figures,
    Measure,
    cpu_per_run,
)
from benchmarks.workloads import LONG_REPLY, PACED_STREAMS, TOOL_STEPS


@dataclass(frozen=True)
class Verdict:
    measure: Measure
    contender: str
    against: str
    target: str
    values: list[float]
    """Each is taken within a round, where both sides met the machine in much the same state."""
    is_met: bool


@dataclass(frozen=True)
class RatioTarget:
    """Sayso's figure over that of the best of some peers."""

    measure: Measure
    peers: Sequence[Contender]
    limit: float
    may_equal: bool = True

    def judge(self, sayso: Contender, figures: Figures) -> Verdict | None:
        values = figures.get(self.measure, {})
        measured = [peer.name for peer in self.peers if peer.name in values]
        if sayso.name not in values or not measured:
            return None
        best = min(measured, key=lambda name: median(values[name]))
        ratios = [ours / theirs for ours, theirs in zip(values[sayso.name], values[best], strict=True)]
        against = best if len(self.peers) == 1 else f"{best}, best of {len(measured)} in Python"
        target = f"ratio {'at most' if self.may_equal else 'below'} {self.limit:g}"
        is_met = median(ratios) <= self.limit if self.may_equal else median(ratios) < self.limit
        return Verdict(self.measure, sayso.name, against, target, ratios, is_met)


class FirstTokenTarget:
    """A difference and no ratio, because a delay can be near zero."""

    def judge(self, sayso: Contender, figures: Figures) -> Verdict | None:
        delays = figures.get(FIRST_TOKEN_DELAY, {})
        if sayso.name not in delays or AI_SDK.name not in delays:
            return None
        against, allowed = AI_SDK.name, delays[AI_SDK.name]
        if sayso.is_durable:
            against += " plus one commit"
            allowed = [sum(pair) for pair in zip(allowed, figures[ONE_COMMIT][MACHINE], strict=True)]
        excess = [ours - theirs for ours, theirs in zip(delays[sayso.name], allowed, strict=True)]
        return Verdict(
            FIRST_TOKEN_DELAY, sayso.name, against, "at most 0 ms more", excess, median(excess) <= 0
        )


_PYTHON_PEERS = list(PYTHON_PEERS.values())
_DURABLE_PYTHON_PEERS = [peer for peer in _PYTHON_PEERS if peer.is_durable]
_CPU = [cpu_per_run(workload) for workload in (TOOL_STEPS, LONG_REPLY, PACED_STREAMS)]

TARGETS = (
    *(RatioTarget(measure, [AI_SDK], 0.5) for measure in _CPU),
    *(RatioTarget(measure, _DURABLE_PYTHON_PEERS, 0.25) for measure in _CPU),
    FirstTokenTarget(),
    RatioTarget(IDLE_MEMORY, [AI_SDK], 1.4),
    RatioTarget(IDLE_MEMORY, _PYTHON_PEERS, 1, may_equal=False),
    RatioTarget(START_TO_READY, [AI_SDK], 4),
    RatioTarget(START_TO_READY, _PYTHON_PEERS, 0.5),
)


def verdicts(figures: Figures) -> Iterator[Verdict]:
    """On each target for which both sides were measured."""
    for target in TARGETS:
        for sayso in SAYSO.values():
            if verdict := target.judge(sayso, figures):
                yield verdict

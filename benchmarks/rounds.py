"""Server CPU per run, measured in rounds in which the contenders take turns."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp

from benchmarks.client import checked_run
from benchmarks.processes import cpu_seconds
from benchmarks.stage import Entrant
from benchmarks.workloads import Workload

# A server may still log or collect garbage after its last byte, and that belongs to the run.
_SETTLE_SECONDS = 0.02
_MAX_WARM_UP_RUNS_WITHOUT_JIT = 20


@dataclass(frozen=True)
class Sample:
    """The means per run of one contender's turn."""

    cpu_ms: float
    writes: float


Round = dict[str, Sample]
"""By contender name."""


async def warm_up(entrant: Entrant, workload: Workload, factor: float) -> None:
    runs = workload.jit_warm_up_runs
    if not entrant.contender.has_jit:
        runs = min(runs, _MAX_WARM_UP_RUNS_WITHOUT_JIT)
    await _take_turn(entrant, workload, math.ceil(runs * factor))


async def play_rounds(entrants: Sequence[Entrant], workload: Workload, count: int) -> list[Round]:
    rounds, runs = [], workload.runs_per_round
    for number in range(count):
        # The machine's speed drifts, so nobody always goes first.
        first = number % len(entrants)
        order = [*entrants[first:], *entrants[:first]]
        rounds.append({one.contender.name: await _take_turn(one, workload, runs) for one in order})
    return rounds


async def _take_turn(entrant: Entrant, workload: Workload, runs: int) -> Sample:
    async with aiohttp.ClientSession() as session:
        before = cpu_seconds(entrant.endpoint.pid)
        writes = [await checked_run(session, entrant, workload) for _ in range(runs)]
        await asyncio.sleep(_SETTLE_SECONDS)
        spent = cpu_seconds(entrant.endpoint.pid) - before
    return Sample(cpu_ms=spent * 1000 / runs, writes=sum(writes) / runs)

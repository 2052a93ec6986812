"""The resident size of a server at rest, without its MCP server."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import psutil

from benchmarks.client import checked_batch
from benchmarks.contenders.base import Contender
from benchmarks.figures import IDLE_MEMORY, MEMORY_BEFORE_REST, Figures, Measure
from benchmarks.rounds import Rounds
from benchmarks.stage import Entrant, Stage
from benchmarks.workloads import APPROVAL, LONG_REPLY, TOOL_STEPS

# V8 gives memory back only when it has been idle for about a minute.
_REST_SECONDS = 75
_MAX_COPIES = 3


@asynccontextmanager
async def idling(
    stage: Stage, contenders: Sequence[Contender], rounds: Rounds, figures: Figures
) -> AsyncIterator[None]:
    """Fresh servers rest within this. Copies of each stand for rounds, which would each need a rest."""
    async with stage.all_started([*contenders] * min(rounds.count, _MAX_COPIES)) as entrants:
        for entrant in entrants:
            # So that what a server imports late is counted.
            for workload in filter(entrant.plays, (LONG_REPLY, TOOL_STEPS, APPROVAL)):
                await checked_batch(entrant, workload)
            _record(entrant, MEMORY_BEFORE_REST, figures)
        async with resting(entrants, IDLE_MEMORY, rounds, figures):
            yield


@asynccontextmanager
async def resting(
    entrants: Sequence[Entrant], measure: Measure, rounds: Rounds, figures: Figures
) -> AsyncIterator[None]:
    """Measures on leaving, once the rest has been long enough. Meanwhile other servers can be measured."""
    rested_at = time.monotonic() + _REST_SECONDS * rounds.warm_up_factor
    yield
    await asyncio.sleep(rested_at - time.monotonic())
    for entrant in entrants:
        _record(entrant, measure, figures)


def _record(entrant: Entrant, measure: Measure, figures: Figures) -> None:
    figures[measure][entrant.name].append(psutil.Process(entrant.pid).memory_info().rss / 2**20)

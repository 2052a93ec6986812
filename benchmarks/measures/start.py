"""The time from spawning a server until it is ready, and until it has finished a run."""

import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.client import checked_batch
from benchmarks.contenders.base import Contender
from benchmarks.figures import START_TO_FIRST_RUN, START_TO_READY, Figures
from benchmarks.rounds import Rounds
from benchmarks.stage import Stage
from benchmarks.workloads import ONE_TOOL_STEP, SHORT_REPLY


async def measure(stage: Stage, contenders: Sequence[Contender], rounds: Rounds, figures: Figures) -> None:
    folders = {contender: stage.new_folder() for contender in contenders}
    # The first start makes the database and fills the caches, so each one that counts is a restart.
    for contender in contenders:
        await _start(stage, contender, folders[contender])
    for order in rounds.orders(contenders):
        for contender in order:
            to_ready, to_first_run = await _start(stage, contender, folders[contender])
            figures[START_TO_READY][contender.name].append(1000 * to_ready)
            figures[START_TO_FIRST_RUN][contender.name].append(1000 * to_first_run)


async def _start(stage: Stage, contender: Contender, folder: Path) -> tuple[float, float]:
    async with stage.started(contender, folder) as entrant:
        to_ready = time.perf_counter() - entrant.spawned_at
        await checked_batch(entrant, ONE_TOOL_STEP if contender.has_tools else SHORT_REPLY)
        return to_ready, time.perf_counter() - entrant.spawned_at

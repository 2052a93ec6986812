"""Server CPU per run."""

import asyncio
import time
from collections.abc import Sequence

from benchmarks.client import checked_batch
from benchmarks.contenders.base import Conversation
from benchmarks.figures import Figures, cpu_per_run, time_per_run, writes_per_run
from benchmarks.history import LongConversations
from benchmarks.processes import cpu_seconds
from benchmarks.rounds import Rounds
from benchmarks.stage import Entrant
from benchmarks.workloads import Workload

_QUIET_WINDOW_SECONDS = 0.06
_QUIET_CPU_SECONDS = 0.001
_MAX_WINDOWS = 30


async def measure(entrants: Sequence[Entrant], workload: Workload, rounds: Rounds, figures: Figures) -> None:
    players = [entrant for entrant in entrants if entrant.plays(workload)]
    for entrant in players:
        await rounds.warm_up(entrant, workload)
    long_conversations = LongConversations()
    for order in rounds.orders(players):
        threads = {}
        for entrant in order:
            threads[entrant.name] = (
                await long_conversations.for_a_turn(entrant, workload.batches_per_round)
                if workload.has_history
                else [None] * workload.batches_per_round
            )
        for entrant in order:
            await _take_turn(entrant, workload, threads[entrant.name], figures)


async def _take_turn(
    entrant: Entrant, workload: Workload, threads: Sequence[Conversation | None], figures: Figures
) -> None:
    cpu_before, writes_before = await _cpu_once_quiet(entrant), entrant.wire.writes
    began = time.perf_counter()
    for thread in threads:
        await checked_batch(entrant, workload, thread)
    elapsed = time.perf_counter() - began
    spent = await _cpu_once_quiet(entrant) - cpu_before
    runs = len(threads) * workload.at_once
    figures[cpu_per_run(workload)][entrant.name].append(1000 * spent / runs)
    figures[time_per_run(workload)][entrant.name].append(1000 * elapsed / len(threads))
    figures[writes_per_run(workload)][entrant.name].append((entrant.wire.writes - writes_before) / runs)


async def _cpu_once_quiet(entrant: Entrant) -> float:
    """A server may still store, log or collect garbage after its last byte, and that belongs to the run."""
    used = cpu_seconds(entrant.pid)
    for _ in range(_MAX_WINDOWS):
        await asyncio.sleep(_QUIET_WINDOW_SECONDS)
        earlier, used = used, cpu_seconds(entrant.pid)
        if used - earlier < _QUIET_CPU_SECONDS:
            break
    return used

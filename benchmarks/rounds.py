"""Warming up, and the order in which the contenders take their turns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from benchmarks.client import checked_batch
from benchmarks.stage import Entrant
from benchmarks.workloads import HISTORY, Workload

Player = TypeVar("Player")


@dataclass(frozen=True)
class Rounds:
    count: int
    warm_up_factor: float

    def orders(self, players: Sequence[Player]) -> Iterator[list[Player]]:
        """One order for each round. The machine's speed drifts, so nobody always goes first."""
        for number in range(self.count if players else 0):
            first = number % len(players)
            yield [*players[first:], *players[:first]]

    async def warm_up(self, entrant: Entrant, workload: Workload) -> None:
        if workload.has_history and entrant.contender.is_durable:
            return  # The runs that seed its thread warm it up.
        batches = workload.jit_warm_up_batches if entrant.contender.has_jit else workload.warm_up_batches
        conversation = entrant.converse(earlier=HISTORY) if workload.has_history else None
        for _ in range(math.ceil(batches * self.warm_up_factor)):
            await checked_batch(entrant, workload, conversation)

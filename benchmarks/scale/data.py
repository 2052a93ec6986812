"""Latency on a database against the same with ten times the threads, the events or the activity."""

import random
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import replace
from statistics import median

from benchmarks.scale.errands import ERRANDS, Occasion
from benchmarks.scale.seeding import Seeded, Size, seed
from benchmarks.scale.stage import Sayso, Stage, staging
from benchmarks.scale.table import Table

MAX_RATIO = 1.2
_FACTOR = 10
_SMALL = "small"
_WARM_UP_ROUNDS = 5


async def measure(threads: int, turns: int, records: int, rounds: int) -> Table:
    async with staging() as stage, AsyncExitStack() as stack:
        databases = await _seed_all(stage, Size(threads, events=0, records=records, turns=turns))
        servers = {name: await stack.enter_async_context(stage.sayso(name)) for name in databases}
        timings = await _time_in_turns(servers, databases, rounds)
        for sayso in servers.values():
            sayso.expect_no_logged_errors()

    large = [name for name in databases if name != _SMALL]
    table = Table("Ten times the data", ("Errand", "Small, ms", *(f"Ten times the {one}" for one in large)))
    for errand, seconds in timings.items():
        small = median(seconds[_SMALL])
        ratios = [median(seconds[name]) / small for name in large]
        cells = (f"{ratio:.2f}" if ratio <= MAX_RATIO else f"**{ratio:.2f}**" for ratio in ratios)
        table.add(errand, f"{small * 1000:.1f}", *cells, is_met=max(ratios) <= MAX_RATIO)
    table.notes.append(f"Met: no median of {rounds} rounds is over {MAX_RATIO} times that on the small one")
    table.notes += [
        f"{name.capitalize()}: {size.threads:,} threads, {size.events:,} events, {size.records:,} activity "
        f"records; a long thread has {size.turns} turns"
        for name, size in ((name, one.size) for name, one in databases.items())
    ]
    return table


async def _seed_all(stage: Stage, least: Size) -> dict[str, Seeded]:
    small = await seed(stage, _SMALL, least)
    size = small.size
    larger = {
        "threads": replace(size, threads=_FACTOR * size.threads),
        "events": replace(size, events=_FACTOR * size.events, turns=_FACTOR * size.turns),
        "activity": replace(size, records=_FACTOR * size.records),
    }
    return {_SMALL: small} | {name: await seed(stage, name, one) for name, one in larger.items()}


async def _time_in_turns(
    servers: dict[str, Sayso], databases: dict[str, Seeded], rounds: int
) -> dict[str, dict[str, list[float]]]:
    """By errand and server. The order is shuffled, so that whatever slows the machine slows all alike."""
    timings, order = defaultdict(lambda: defaultdict(list)), random.Random(0)
    for number in range(_WARM_UP_ROUNDS + rounds):
        for errand in ERRANDS:
            for name in order.sample(list(servers), len(servers)):
                long_ids = databases[name].long_thread_ids
                taken = await errand(
                    Occasion(servers[name], f"round{number}", long_ids[number % len(long_ids)])
                )
                for row, seconds in taken.items() if number >= _WARM_UP_ROUNDS else ():
                    timings[row][name].append(seconds)
    return timings

"""Mixed load at a steady rate: whether the server's memory, open files and threads level off."""

import asyncio
import itertools
import time
from contextlib import suppress
from statistics import median

from benchmarks.processes import cpu_seconds
from benchmarks.scale.checks import expect
from benchmarks.scale.stage import Sayso, Stage, staging
from benchmarks.scale.table import Table
from benchmarks.scale.visits import APPROVED, VISITS, Visit
from tests.support.waiting import until

# How much higher the median of the last third may be than that of the middle third.
MAX_GROWTH = {"Resident memory, MiB": 2, "Open files": 5, "Threads": 1}
_MAX_VISITS_AT_ONCE = 200
_SECONDS_FOR_A_VISIT = 60
_SECONDS_TO_SETTLE = 10
# No whole number of rounds of visits, or every sample would find the same ones under way.
_SECONDS_BETWEEN_SAMPLES = 0.23


async def measure(seconds: int, rate: int) -> Table:
    async with staging() as stage, stage.sayso("server") as sayso:
        for number, visit in enumerate(VISITS):
            await visit(sayso.ana, f"warm{number}")
        began, cpu, samples = time.perf_counter(), cpu_seconds(sayso.process.pid), []
        async with asyncio.TaskGroup() as tasks:
            load = tasks.create_task(_start_visits(tasks, sayso, seconds * rate, rate))
            while not load.done():
                samples.append(
                    (sayso.resident_kib / 1024, sayso.process.num_fds(), sayso.process.num_threads())
                )
                await asyncio.sleep(_SECONDS_BETWEEN_SAMPLES)
            took = time.perf_counter() - began
        cpu_share = (cpu_seconds(sayso.process.pid) - cpu) / took
        await _check_what_is_left(stage, sayso)

    headings = ("Measure", "First third", "Middle third", "Last third", "Highest", "Growth", "At most")
    table, third = Table(f"{took:.0f} s of mixed load", headings), len(samples) // 3
    for (name, limit), values in zip(MAX_GROWTH.items(), zip(*samples, strict=True), strict=True):
        first, middle, last = (median(values[part * third :][:third]) for part in range(3))
        figures = (f"{one:.1f}" for one in (first, middle, last, max(values)))
        table.add(name, *figures, f"{last - middle:+.1f}", str(limit), is_met=last - middle <= limit)
    table.notes += [
        "Growth is the median of the last third less that of the middle third",
        f"{seconds * rate:,} visits of {len(VISITS)} kinds, all checked, took {cpu_share:.0%} of a core",
    ]
    return table


async def _start_visits(tasks: asyncio.TaskGroup, sayso: Sayso, count: int, rate: int) -> None:
    room, began = asyncio.Semaphore(_MAX_VISITS_AT_ONCE), time.perf_counter()

    async def pay(visit: Visit, tag: str) -> None:
        async with asyncio.timeout(_SECONDS_FOR_A_VISIT):
            await visit(sayso.ana, tag)
        room.release()

    for number, visit in zip(range(count), itertools.cycle(VISITS)):
        await asyncio.sleep(began + number / rate - time.perf_counter())
        await room.acquire()
        tasks.create_task(pay(visit, f"visit{number}"))


async def _check_what_is_left(stage: Stage, sayso: Sayso) -> None:
    with suppress(TimeoutError):
        await until(stage.open_model_requests, lambda count: count == 0, _SECONDS_TO_SETTLE)
    expect(not await stage.open_model_requests(), "requests to the model outlived their runs")
    statuses = {status for (status,) in sayso.server.query("SELECT DISTINCT status FROM runs")}
    expect(statuses == {"completed", "cancelled"}, f"runs were left as {statuses}")
    paid = [entry["args"]["order"] for entry in sayso.shop.ledger if entry["tool"] == "refund"]
    expect(all(order.startswith(APPROVED) for order in paid), "a refund was paid without approval")
    expect(len(set(paid)) == len(paid), "a refund was paid twice")
    sayso.expect_no_logged_errors()

"""Measure what runs that wait for approval cost in memory and start-up time. Exits with 1 on a miss."""

import argparse
import asyncio
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from benchmarks import report
from benchmarks.scratch import scratch_folder
from tests.support.api import Run
from tests.support.crash.ledger import LightShop
from tests.support.model import FakeModel, Stream, call, calls, says
from tests.support.server import Server, agent_config, gated, write_config

MAX_ADDED_MIB = 20
MAX_ADDED_SECONDS = 1
_CLIENTS = 16
_SECONDS_TO_FILL = 1200
# Housekeeping makes its first rounds in this time, so whatever it loads is counted.
_SECONDS_TO_SETTLE = 1


@dataclass(frozen=True)
class Cost:
    mib: float
    seconds: float


def reply_to(request: dict) -> Stream:
    last = request["messages"][-1]
    return says("Refunded.") if last["role"] == "tool" else calls(call("refund", order=last["content"], ms=0))


def resident_mib(server: Server) -> float:
    return psutil.Process(server.process.pid).memory_info().rss / 2**20


async def fill(server: Server, count: int) -> Run:
    """Gives the oldest of the runs."""
    api, orders = server.admin, iter(range(1, count))

    async def start_runs() -> None:
        for order in orders:
            async with (await api.start(str(order))).stream() as stream:
                await stream.until("run_paused")

    oldest = await api.start("0")
    await oldest.until("waiting")
    async with asyncio.timeout(_SECONDS_TO_FILL), asyncio.TaskGroup() as clients:
        for _ in range(_CLIENTS):
            clients.create_task(start_runs())
    assert server.query("SELECT status, count(*) FROM runs GROUP BY status") == [("waiting", count)]
    return oldest


async def cost_of_a_start(server: Server) -> Cost:
    """Until it has answered a request that reads the database."""
    started = time.perf_counter()
    await server.start()
    await server.admin.items("/approvals?status=pending&limit=1")
    seconds = time.perf_counter() - started
    await asyncio.sleep(_SECONDS_TO_SETTLE)
    mib = resident_mib(server)
    await server.stop()
    return Cost(mib, seconds)


async def measure(scratch: Path, count: int, rounds: int) -> bool:
    async with AsyncExitStack() as stack:
        model, shop = await FakeModel().start(), LightShop(scratch)
        stack.push_async_callback(model.stop)
        model.default = reply_to
        empty, full = Server(scratch / "empty"), Server(scratch / "full")
        for server in (empty, full):
            server.folder.mkdir()
            write_config(server.folder, agent_config(model, mcpTools=[shop.config()], safety=gated("refund")))
            stack.push_async_callback(server.stop)
            # The first start migrates, and loads more code for that than any later one.
            await server.start()
            await server.stop()

        await full.start()
        before = resident_mib(full)
        oldest = await fill(full, count)
        after = resident_mib(full)
        await full.stop()

        costs: dict[Server, list[Cost]] = {empty: [], full: []}
        for number in range(rounds):
            for server in (empty, full) if number % 2 else (full, empty):
                costs[server].append(await cost_of_a_start(server))

        await full.start()
        await full.admin.approve(await oldest.approval())
        assert (await oldest.finished())["output"] == "Refunded."
        assert [entry["args"]["order"] for entry in shop.ledger] == ["0"]

    print(f"| Measure | Empty | {count:,} waiting | Added | Limit | Result |\n{'| --- ' * 6}|")
    mib = [[one.mib for one in side] for side in costs.values()]
    seconds = [[one.seconds for one in side] for side in costs.values()]
    return all(
        [
            _print_row("Memory after a start, MiB", *mib, MAX_ADDED_MIB),
            _print_row("Start-up, s", *seconds, MAX_ADDED_SECONDS),
            _print_row("Memory of the process that made them, MiB", [before], [after], MAX_ADDED_MIB),
        ]
    )


def _print_row(name: str, empty: list[float], full: list[float], limit: float) -> bool:
    added = [ours - theirs for theirs, ours in zip(empty, full, strict=True)]
    is_met = median(added) < limit
    spread = f" ({min(added):.2f} to {max(added):.2f})" if len(added) > 1 else ""
    figures = f"{median(empty):.2f} | {median(full):.2f} | {median(added):.2f}{spread}"
    print(f"| {name} | {figures} | {limit} | {'met' if is_met else '**missed**'} |")
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.waiting", description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000, help="default 10000")
    parser.add_argument("--rounds", type=int, default=5, help="measured starts on each database (default 5)")
    options = parser.parse_args()
    if not (1 <= options.runs <= 50_000 and 1 <= options.rounds <= 100):
        parser.error("--runs must be from 1 to 50000, and --rounds from 1 to 100")
    with scratch_folder() as scratch:
        is_met = asyncio.run(measure(scratch, options.runs, options.rounds))
    print(f"\n{report.machine()}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())

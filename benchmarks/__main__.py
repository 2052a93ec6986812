"""Measure Sayso beside its peers. Exits with 1 on a missed target, and 2 on a failed run."""

import argparse
import asyncio
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks import chart, tables
from benchmarks.contenders.base import BenchmarkError, Contender
from benchmarks.contenders.roster import CONTENDERS
from benchmarks.figures import MEMORY_AT_THE_END, Figures, no_figures
from benchmarks.measures import cpu, first_token, memory, start
from benchmarks.rounds import Rounds
from benchmarks.stage import staged
from benchmarks.targets import verdicts
from benchmarks.workloads import WORKLOADS

PARTS = (*WORKLOADS, "first-token", "memory", "start")


async def measure(contenders: Sequence[Contender], parts: Sequence[str], rounds: Rounds) -> Figures:
    figures = no_figures()
    workloads = [workload for key, workload in WORKLOADS.items() if key in parts]
    async with staged() as stage, AsyncExitStack() as stack:
        entrants = []
        if workloads or "first-token" in parts:
            entrants = await stack.enter_async_context(stage.all_started(contenders))
        for workload in workloads:
            announce(workload.name)
            await cpu.measure(entrants, workload, rounds, figures)
        if "first-token" in parts:
            announce("First token")
            await first_token.measure(stage, entrants, rounds, figures)
        if "memory" in parts:
            announce("Memory")
            await stack.enter_async_context(memory.resting(entrants, MEMORY_AT_THE_END, rounds, figures))
            await stack.enter_async_context(memory.idling(stage, contenders, rounds, figures))
        if "start" in parts:
            announce("Start to ready")
            await start.measure(stage, contenders, rounds, figures)
    return figures


def announce(part: str) -> None:
    print(time.strftime("%X"), part, file=sys.stderr)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    for option, choices in (("--contenders", list(CONTENDERS)), ("--workloads", PARTS)):
        listed = f"some of {', '.join(choices)} (default all)"
        parser.add_argument(option, nargs="+", choices=choices, default=choices, metavar="NAME", help=listed)
    parser.add_argument("--rounds", type=int, default=5, help="measured rounds of each part (default 5)")
    parser.add_argument(
        "--warm-up",
        type=float,
        default=1,
        metavar="FACTOR",
        help="multiplies the warm-up runs, and the rest before memory is read (default 1)",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path(__file__).with_name("results"),
        metavar="FOLDER",
        help="for benchmark.md and benchmark.svg (default benchmarks/results)",
    )
    options = parser.parse_args()
    if not (1 <= options.rounds <= 100 and 0 < options.warm_up <= 10):
        parser.error("--rounds must be from 1 to 100, and --warm-up above 0 and at most 10")
    return options


def compare(options: argparse.Namespace) -> bool:
    """Whether every target that was measured is met."""
    contenders = [contender for key, contender in CONTENDERS.items() if key in options.contenders]
    rounds = Rounds(options.rounds, options.warm_up)
    options.output.mkdir(parents=True, exist_ok=True)
    figures = asyncio.run(measure(contenders, options.workloads, rounds))
    judged = list(verdicts(figures))
    page = tables.page(figures, judged, contenders, rounds)
    (options.output / "benchmark.md").write_text(page)
    print(page)
    chart.draw(figures, contenders, options.output / "benchmark.svg")
    announce(f"Written to {options.output}")
    return all(verdict.is_met for verdict in judged)


def main() -> int:
    try:
        return 0 if compare(parse_options()) else 1
    except BenchmarkError as error:
        print(error, file=sys.stderr)
    except Exception:
        # Left to Python, this would exit with 1 and pass for a missed target.
        traceback.print_exc()
    return 2


if __name__ == "__main__":
    sys.exit(main())

"""Measure Sayso's CPU per run beside its peers. Exits with 1 on a missed target, and 2 on a failed run."""

import argparse
import asyncio
import sys

from benchmarks import report
from benchmarks.comparison import Comparison
from benchmarks.contenders.ai_sdk import AiSdk
from benchmarks.contenders.base import BenchmarkError
from benchmarks.contenders.sayso import Sayso
from benchmarks.rounds import play_rounds, warm_up
from benchmarks.stage import staged
from benchmarks.workloads import WORKLOADS

SAYSO = Sayso()
PEERS = (AiSdk(),)


async def compare(round_count: int, warm_up_factor: float) -> list[Comparison]:
    comparisons = []
    async with staged([SAYSO, *PEERS]) as entrants:
        for workload in WORKLOADS:
            print(f"{workload.name}: warming up", file=sys.stderr)
            for entrant in entrants:
                await warm_up(entrant, workload, warm_up_factor)
            print(f"{workload.name}: measuring", file=sys.stderr)
            rounds = await play_rounds(entrants, workload, round_count)
            ours = [samples[SAYSO.name] for samples in rounds]
            for peer in PEERS:
                theirs = [samples[peer.name] for samples in rounds]
                comparisons.append(Comparison(workload.name, peer.name, ours, theirs))
    return comparisons


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="measured rounds for each workload (default 9)")
    parser.add_argument(
        "--warm-up", type=float, default=1, metavar="FACTOR", help="multiplies the warm-up runs (default 1)"
    )
    options = parser.parse_args()
    if not (1 <= options.rounds <= 100 and 0 < options.warm_up <= 10):
        parser.error("--rounds must be from 1 to 100, and --warm-up above 0 and at most 10")
    return options


def main() -> int:
    options = parse_options()
    try:
        comparisons = asyncio.run(compare(options.rounds, options.warm_up))
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return 2
    print(report.table(comparisons), end="\n\n")
    print(report.conditions([SAYSO, *PEERS], options.rounds, options.warm_up))
    return 0 if all(comparison.meets_target for comparison in comparisons) else 1


if __name__ == "__main__":
    sys.exit(main())

"""The command line that the crash trial and the fault trial share."""

import argparse
import asyncio
import time
from collections.abc import Callable, Coroutine

from benchmarks.report import machine
from benchmarks.scratch import scratch_folder


def parse_options(parser: argparse.ArgumentParser, faults: str, default: int, allowed: range) -> dict:
    """`faults` names the option that says how many there are."""
    parser.add_argument("--runs", type=int, default=1000, help="default 1000")
    parser.add_argument(f"--{faults}", type=int, default=default, help=f"default {default}")
    parser.add_argument("--seed", type=int, default=1, help="default 1")
    options = vars(parser.parse_args())
    if not (options[faults] in allowed and 2 <= options["runs"] / options[faults] <= 50):
        parser.error(f"--{faults} must be from {allowed[0]} to {allowed[-1]}, with 2 to 50 runs for each")
    return options


def run_and_report(trial: Callable[..., Coroutine[None, None, dict[str, int]]], options: dict) -> None:
    if not __debug__:
        raise SystemExit("The checks are assertions, so run this without -O.")
    started = time.monotonic()
    with scratch_folder() as folder:
        counts = asyncio.run(trial(folder, **options))
    print(f"Every check passed, with seed {options['seed']}, in {time.monotonic() - started:.0f} s.\n")
    for name, count in counts.items():
        print(f"- {name.replace('_', ' ').capitalize()}: {count:,}")
    print(machine())

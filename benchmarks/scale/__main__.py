"""Measure Sayso at scale. Exits with 1 if a target is missed, and with 2 if a result is wrong."""

import argparse
import asyncio
import sys
import traceback
from collections.abc import Callable

from benchmarks.report import machine
from benchmarks.scale import data, soak, steps, streams

_MEASUREMENTS = {
    "streams": lambda given: streams.measure(given.streams, given.hold, given.pace),
    "steps": lambda given: steps.measure(given.step, given.runs),
    "data": lambda given: data.measure(given.threads, given.turns, given.records, given.rounds),
    "soak": lambda given: soak.measure(given.seconds, given.rate),
}
# The default, the least and the most. The default's type is the option's.
_OPTIONS = {
    "streams": [
        ("--streams", "streams at once", 2000, 10, 4000),
        ("--hold", "seconds for which all stay open", 20.0, 1, 300),
        ("--pace", "seconds between the pieces of a stream", 0.5, 0.01, 10),
    ],
    "steps": [
        ("--step", "the late step", 500, 20, 2000),
        ("--runs", "runs on each route", 15, 1, 100),
    ],
    "data": [
        ("--threads", "threads in the small database", 5000, 300, 20_000),
        ("--turns", "turns of ten tool steps in each of its long threads", 10, 5, 30),
        ("--records", "activity records in it", 20_000, 2000, 200_000),
        ("--rounds", "times that each request is timed on each server", 100, 5, 1000),
    ],
    "soak": [
        ("--seconds", "length of the load", 600, 15, 7200),
        ("--rate", "visits a second", 20, 1, 100),
    ],
}


def main() -> int:
    options, is_met = _parse_options(), True
    for name in options.names or _MEASUREMENTS:
        try:
            table = asyncio.run(_MEASUREMENTS[name](options))
        except Exception:
            # Left to Python, this would exit with 1, as if there were a figure.
            traceback.print_exc()
            return 2
        print(f"{table}\n", flush=True)
        is_met &= table.is_met
    print(machine())
    return 0 if is_met else 1


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(_MEASUREMENTS), help="default: all four")
    for name, own in _OPTIONS.items():
        group = parser.add_argument_group(name)
        for flag, meaning, default, least, most in own:
            kind = _bounded(type(default), least, most)
            group.add_argument(flag, type=kind, default=default, metavar="N", help=f"{meaning} ({default:g})")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in _MEASUREMENTS]:
        parser.error(f"{unknown[0]} is none of {', '.join(_MEASUREMENTS)}")
    return options


def _bounded(kind: type, least: float, most: float) -> Callable[[str], float]:
    def number(written: str) -> float:
        if not least <= (value := kind(written)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return value

    return number


if __name__ == "__main__":
    sys.exit(main())

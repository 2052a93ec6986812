"""Kill a busy server again and again, then check every promise. Exits with 1 if one is broken."""

import argparse
from dataclasses import asdict
from pathlib import Path

from benchmarks.trials import parse_options, run_and_report
from tests.support.crash.trial import run_trial


async def counts_of_a_trial(folder: Path, **options: int) -> dict[str, int]:
    return asdict(await run_trial(folder, **options))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crashes", description=__doc__)
    run_and_report(counts_of_a_trial, parse_options(parser, "kills", 100, range(1, 1001)))

"""Kill, freeze and cut off three busy replicas, and crash their PostgreSQL. Then check every promise."""

import argparse

from benchmarks.trials import parse_options, run_and_report
from tests.support.crash.replica_trial import run_replica_trial

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--lease", type=int, choices=range(2, 11), default=3, help="in seconds; default 3")
    run_and_report(run_replica_trial, parse_options(parser, "faults", 50, range(5, 501)))

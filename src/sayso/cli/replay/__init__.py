"""`sayso policy test`: recorded calls, judged again by another file. It runs no tool and writes nothing."""

from collections.abc import Iterator
from pathlib import Path

from sayso.cli import output
from sayso.cli.filters import Filters
from sayso.cli.local_data import find_local_data
from sayso.cli.replay import sources
from sayso.cli.replay.history import PastCall
from sayso.cli.replay.judging import Effect, Judge
from sayso.cli.replay.report import Report
from sayso.cli.terminal import complain
from sayso.cli.trial import open_trial

_FAILING: dict[str, tuple[Effect, ...]] = {
    "looser": ("looser",),
    "change": ("looser", "stricter"),
    "unknown": ("looser", "stricter", "unknown"),
}


def replay_command(
    file: Path,
    filters: Filters,
    tenant: str | None,
    export: Path | None,
    fail_on: str,
    max_ids: int,
    as_json: bool,
    agent_file: Path | None,
) -> int:
    # Before FILE is loaded, whose `.env` has no say in where the history is.
    history = _history(filters, tenant, export, agent_file)
    if (trial := open_trial(file)).caveat:
        complain(f"sayso: {trial.caveat}")
    judge = Judge(trial.config.settings, trial.tools)
    report, misses_tools = Report(max_ids), False
    for call in history:
        report.add(call, comparison := judge.compare(call))
        misses_tools |= comparison.doubt == "no_such_tool"
    if as_json:
        output.print_json(report.as_json())
    else:
        report.print()
    # An export that failed, or a server that is down, must not pass for a policy that is unchanged.
    if not report.counts.total() or (trial.caveat and misses_tools):
        return 2
    return int(any(report.counts[effect] for effect in _FAILING[fail_on]))


def _history(
    filters: Filters, tenant: str | None, export: Path | None, agent_file: Path | None
) -> Iterator[PastCall]:
    if export:
        return sources.calls_in_export(export, filters, tenant)
    return sources.calls_in_database(find_local_data(agent_file).existing_database(), filters, tenant)

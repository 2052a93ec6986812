"""`sayso policy test`: recorded calls, judged again by another file. It runs no tool and writes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from sayso.cli import output
from sayso.cli.filters import Filters
from sayso.cli.local_data import find_local_data
from sayso.cli.replay import sources
from sayso.cli.replay.counting import Counting
from sayso.cli.replay.history import PastCall
from sayso.cli.replay.inputs import Tools
from sayso.cli.replay.judging import Comparison, Effect, Judge
from sayso.cli.replay.report import Report
from sayso.cli.replay.shares import open_shares
from sayso.cli.replay.sources import Log
from sayso.cli.terminal import complain
from sayso.cli.trial import open_trial
from sayso.config.settings import Settings
from sayso.gate.policy import Policy
from sayso.tools.base import ToolSpec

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
    history = _log(tenant, export, agent_file)
    if (trial := open_trial(file)).caveat:
        complain(f"sayso: {trial.caveat}")
    report, misses_tools = Report(max_ids), False
    with history as log:
        for call, comparison in compared(log, filters, trial.config.settings, trial.tools):
            report.add(call, comparison)
            misses_tools |= comparison.doubt == "no_such_tool"
    if as_json:
        output.print_json(report.as_json())
    else:
        report.print()
    # An export that failed, or a server that is down, must not pass for a policy that is unchanged.
    if not report.counts.total() or (trial.caveat and misses_tools):
        return 2
    return int(any(report.counts[effect] for effect in _FAILING[fail_on]))


def compared(
    log: Log, filters: Filters, settings: Settings, specs: Sequence[ToolSpec]
) -> Iterator[tuple[PastCall, Comparison]]:
    policy, tools = Policy(settings.safety), Tools(settings, specs)
    with open_shares() as shares:
        # A call is logged as it ends, but counts from its start, so this takes a pass of its own.
        if rules := [rule for rule in settings.safety.approval.rules if rule.once or rule.budget]:
            Counting(log, policy, rules, tools, shares).count()
        judge = Judge(policy, tools, shares)
        for call in log.calls(filters):
            yield call, judge.compare(call)


def _log(tenant: str | None, export: Path | None, agent_file: Path | None) -> AbstractContextManager[Log]:
    if export:
        return sources.export_log(export, tenant)
    return sources.database_log(find_local_data(agent_file).existing_database(), tenant)

"""The side-by-side figures as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median

from benchmarks.contenders.base import Contender
from benchmarks.contenders.roster import SAYSO
from benchmarks.figures import MACHINE, Figures, Measure
from benchmarks.report import machine, spread
from benchmarks.rounds import Rounds
from benchmarks.targets import TARGETS, Verdict


def page(
    figures: Figures, verdicts: Sequence[Verdict], contenders: Sequence[Contender], rounds: Rounds
) -> str:
    topics = dict.fromkeys(measure.topic for measure in figures)
    sections = [
        *(_topic(topic, figures, contenders) for topic in topics),
        _targets(verdicts),
        _conditions(contenders, rounds),
    ]
    return "\n\n".join(sections) + "\n"


def _topic(topic: str, figures: Figures, contenders: Sequence[Contender]) -> str:
    measures = [measure for measure in figures if measure.topic == topic]
    names = [*(contender.name for contender in contenders), MACHINE]
    rows = [
        [name, *(_cell(measure, figures[measure].get(name)) for measure in measures)]
        for name in names
        if any(name in figures[measure] for measure in measures)
    ]
    return f"### {topic}, in {measures[0].unit}\n\n" + _table(["", *(one.name for one in measures)], rows)


def _cell(measure: Measure, values: Sequence[float] | None) -> str:
    return _figure(values, measure.digits) if values else "-"


def _figure(values: Sequence[float], digits: int) -> str:
    lowest, highest = f"{min(values):.{digits}f}", f"{max(values):.{digits}f}"
    return f"{median(values):.{digits}f}" if lowest == highest else spread(values, digits)


def _targets(verdicts: Sequence[Verdict]) -> str:
    rows = [
        [
            one.measure.title,
            one.contender,
            one.against,
            one.target,
            _figure(one.values, digits=2),
            "met" if one.is_met else "**missed**",
        ]
        for one in verdicts
    ]
    met = sum(verdict.is_met for verdict in verdicts)
    summary = (
        f"{met} met, {len(verdicts) - met} missed, {len(TARGETS) * len(SAYSO) - len(verdicts)} not measured."
    )
    table = _table(["Measure", "Of", "Against", "Target", "Result", "Verdict"], rows)
    return f"### Targets\n\n{summary}\n\n{table}"


def _conditions(contenders: Sequence[Contender], rounds: Rounds) -> str:
    caveat = ", which is too short for a JIT and flatters Sayso" if rounds.warm_up_factor < 1 else ""
    lines = [
        f"- Figures: median (lowest to highest); rounds: {rounds.count}",
        f"- Warm-up factor: {rounds.warm_up_factor:g}{caveat}",
        machine(),
        *(f"- {contender.name}: {contender.versions()}" for contender in contenders),
    ]
    return "### Conditions\n\n" + "\n".join(lines)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])

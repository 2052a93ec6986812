"""The comparisons, gathered into groups. It grows with the tools and rules, and not with the log."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import get_args

from sayso.cli import approval_text, output
from sayso.cli.output import Json
from sayso.cli.replay.history import PastCall, Ruling
from sayso.cli.replay.judging import Comparison, Doubt, Effect
from sayso.cli.trial import terms_as_json
from sayso.visible import revealed

_EFFECTS: tuple[Effect, ...] = get_args(Effect)
_HEADINGS = {"looser": "Looser", "stricter": "Stricter", "unknown": "Unknown, with what the record suggests"}
_DOUBTS: dict[Doubt, str] = {
    "no_such_tool": "The file has no such tool, or its server is down.",
    "schema": "The arguments break the tool's schema as it is now, so the gate would refuse them.",
    "binding": "The file binds an argument to a value that the record does not give.",
    "arguments": "A rule reads the arguments, and the log has them cut short or with a secret taken out.",
    "resource": "A rule may read the path or the page that the tool resolved, which is not on record.",
    "earlier_calls": "A once or budget rule may count earlier calls that the record lacks or cannot place.",
    "unknown_outcome": "It asked because the same call had an unknown outcome, which hid its verdict.",
    "terms": "Who had to approve is not on record.",
}


@dataclass(frozen=True, slots=True)
class _Kind:
    server: str | None
    tool: str | None
    before: Ruling | None
    comparison: Comparison


class Report:
    def __init__(self, max_ids: int) -> None:
        self.counts = Counter[Effect]()
        self._max_ids = max_ids
        self._sizes = Counter[_Kind]()
        self._latest_ids: dict[_Kind, deque[str]] = {}

    def add(self, call: PastCall, comparison: Comparison) -> None:
        self.counts[comparison.effect] += 1
        if comparison.effect in _HEADINGS:
            kind = _Kind(call.record.server, call.record.tool, call.ruling, comparison)
            self._sizes[kind] += 1
            self._latest_ids.setdefault(kind, deque(maxlen=self._max_ids)).appendleft(call.record.id)

    def as_json(self) -> Json:
        counts = {effect: self.counts[effect] for effect in _EFFECTS}
        return {"calls": self.counts.total(), "counts": counts, "groups": self._groups()}

    def print(self) -> None:
        effect = None
        for group in self._groups():
            if group["effect"] != effect:
                print(f"{_HEADINGS[effect := group['effect']]}:")
            shows_terms = group["after"] and group["before"]["verdict"] == group["after"]["verdict"]
            rulings = (_in_words(one, shows_terms) for one in (group["before"], group["after"]))
            print(revealed(f"  {group['tool']}, {_calls(group['count'])}: {' -> '.join(rulings)}"))
            for line in filter(None, (_DOUBTS.get(group["doubt"]), *group["recordIds"])):
                print(revealed(f"    {line}"))
            print()
        print(self._summary())

    def _groups(self) -> list[Json]:
        kinds = sorted(
            self._sizes, key=lambda one: (_EFFECTS.index(one.comparison.effect), -self._sizes[one])
        )
        return [
            {
                "effect": kind.comparison.effect,
                "server": kind.server,
                "tool": kind.tool,
                "before": _shown(kind.before),
                "after": _shown(kind.comparison.after),
                "doubt": kind.comparison.doubt,
                "count": self._sizes[kind],
                "recordIds": list(self._latest_ids[kind]),
            }
            for kind in kinds
        ]

    def _summary(self) -> str:
        if not (total := self.counts.total()):
            return "No recorded call matches, so nothing was tested."
        words = {"same": "the same", "unjudged": "with no verdict on record"}
        parts = (
            f"{self.counts[effect]:,} {words.get(effect, effect)}"
            for effect in _EFFECTS
            if self.counts[effect] or effect in ("looser", "stricter")
        )
        advice = " `sayso why ID` tells a call's story." if any(self._latest_ids.values()) else ""
        return f"{_calls(total)}: {', '.join(parts)}.{advice}"


def _shown(ruling: Ruling | None) -> Json | None:
    if ruling is None:
        return None
    terms = None if ruling.terms is None else terms_as_json(ruling.terms)
    seconds = None if ruling.lifetime_ms is None else ruling.lifetime_ms / 1000
    return {
        "verdict": ruling.action,
        "rule": ruling.rule,
        "terms": terms,
        "expiresInSeconds": seconds,
        "hasResource": ruling.has_resource,
    }


def _in_words(ruling: Json | None, with_terms: bool) -> str:
    if ruling is None:
        return "?"
    details = [ruling["rule"] or "no rule"]
    if with_terms and ruling["terms"]:
        details += [f"{one['quorum']} from {approval_text.who_may_approve(one)}" for one in ruling["terms"]]
    if with_terms and ruling["hasResource"]:
        details.append("names a resource")
    if with_terms and ruling["expiresInSeconds"]:
        details.append(f"expires in {output.duration(ruling['expiresInSeconds'])}")
    return f"{ruling['verdict']} ({'; '.join(details)})"


def _calls(count: int) -> str:
    return f"{count:,} call{'s' * (count != 1)}"

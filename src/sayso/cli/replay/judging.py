"""What a file's policy makes of a past call, and how far the record lets that be known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from sayso.cli.replay import inputs
from sayso.cli.replay.bounds import bounds_before, scopes_of
from sayso.cli.replay.history import PastCall, Ruling
from sayso.cli.replay.inputs import Tools
from sayso.cli.replay.shares import Shares
from sayso.gate.policy import Policy, Verdict
from sayso.store.approvals import Term
from sayso.store.runs import RunRef
from sayso.tools.base import ToolSpec
from sayso.tools.builtin.workspace import protection

Effect = Literal["looser", "stricter", "unknown", "same", "unjudged"]
Doubt = Literal[
    "no_such_tool", "schema", "binding", "arguments", "resource", "earlier_calls", "unknown_outcome", "terms"
]

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}


@dataclass(frozen=True, slots=True)
class Comparison:
    effect: Effect
    after: Ruling | None = None
    doubt: Doubt | None = None
    """With it, `after` is what the record suggests."""


class Judge:
    def __init__(self, policy: Policy, tools: Tools, shares: Shares) -> None:
        self._policy = policy
        self._tools = tools
        self._shares = shares

    def compare(self, call: PastCall) -> Comparison:
        if (before := call.ruling) is None:
            return Comparison("unjudged")
        if (spec := self._tools.spec_of(call)) is None:
            return Comparison("unknown", doubt="no_such_tool")
        run = inputs.run_of(call)
        if (arguments := inputs.bound_anew(spec, call)) is None:
            return Comparison("unknown", doubt="binding")
        if call.is_whole and spec.whole_schema.problems(arguments):
            return Comparison("unknown", doubt="schema")
        after, at_most = self._rulings(call, spec, arguments, run)
        effect = _effect_of(before, after)
        if call.was_guarded and after.action == "allow" and not before.terms:
            return Comparison("unknown", after, "unknown_outcome")
        if gap := self._gap_that_matters(call, spec, run, effect):
            is_ruled_out = before.action not in self._policy.possible_actions(spec, run)
            is_sure = is_ruled_out and not (call.was_guarded or _may_be_own_ask(call, spec))
            return Comparison(effect if is_sure else "unknown", after, gap)
        if replace(at_most, rule=after.rule) != after:
            is_sure = before.action not in (after.action, at_most.action) and (
                _effect_of(before, at_most) == effect
            )
            return Comparison(effect if is_sure else "unknown", after, "earlier_calls")
        return Comparison(effect, after, "terms" if effect == "unknown" else None)

    def _rulings(
        self, call: PastCall, spec: ToolSpec, arguments: dict[str, Any], run: RunRef
    ) -> tuple[Ruling, Ruling]:
        """After the calls that surely came before it, and after all that may have."""
        judge = partial(self._policy.judge, spec, arguments, run, call.resource)
        if not self._policy.remembers(spec):
            return (ruling := _ruling_of(judge())), ruling
        rules = [one.rule for one in self._policy.findings_for_any_call(spec, run) if one.holds is not False]
        least, most = bounds_before(call, self._shares, scopes_of(rules, spec, run))
        return _ruling_of(judge(least)), _ruling_of(judge(most))

    def _gap_that_matters(self, call: PastCall, spec: ToolSpec, run: RunRef, effect: Effect) -> Doubt | None:
        """What the record lacks of the gate's input, if the verdict may hang on that."""
        if call.is_whole and (spec.examiner is None or call.has_resource):
            return None
        is_open = bool(inputs.rules_in_the_dark(self._policy, spec, call)) or (
            effect in ("looser", "stricter")
            and _may_be_own_ask(call, spec)
            and inputs.lacks_arguments(spec, call)
        )
        return ("resource" if call.is_whole else "arguments") if is_open else None


def _may_be_own_ask(call: PastCall, spec: ToolSpec) -> bool:
    """Whether a built-in may have asked for a reason that it cannot see in the record."""
    if spec.examiner is None or call.ruling is None or call.ruling.action != "ask":
        return False
    return not call.is_whole or protection.KEY in (call.ruling.rule or "")


def _ruling_of(verdict: Verdict) -> Ruling:
    if verdict.action != "ask":
        return Ruling(verdict.action, verdict.rule)
    return Ruling(
        "ask", verdict.rule, verdict.terms, round(verdict.lifetime * 1000), verdict.resource is not None
    )


def _effect_of(before: Ruling, after: Ruling) -> Effect:
    """An ask that gives way in any respect is looser, whatever it adds in others."""
    if before.action != after.action:
        return "looser" if _STRICTNESS[after.action] < _STRICTNESS[before.action] else "stricter"
    if after.terms is None:
        return "same"
    if before.terms is None:
        return "unknown"
    added_ms = (after.lifetime_ms or 0) - before.lifetime_ms if before.lifetime_ms is not None else 0
    # A grant, which only an ask without terms can leave, is then for every resource.
    widens_grants = before.has_resource and not (after.has_resource or after.terms)
    if added_ms > 0 or widens_grants or not _demand_all_of(after.terms, before.terms):
        return "looser"
    return "stricter" if added_ms < 0 or not _demand_all_of(before.terms, after.terms) else "same"


def _demand_all_of(terms: Sequence[Term], others: Sequence[Term]) -> bool:
    return all(any(_demands(term, other) for term in terms or [Term()]) for other in others or [Term()])


def _demands(term: Term, other: Term) -> bool:
    """A term that names nobody is open to the role approver, and to whoever asked."""
    is_within = set(term.approvers) <= set(other.approvers or ["role:approver"])
    is_narrower = is_within if term.approvers else not other.approvers
    return is_narrower and term.quorum >= other.quorum and term.self_approval <= other.self_approval

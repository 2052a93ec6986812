"""What a file's policy makes of a past call, and how far the record lets that be known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from sayso.cli.replay.history import PastCall, Ruling
from sayso.config.settings import Settings
from sayso.gate.policy import Finding, Policy, Verdict
from sayso.store.approvals import Term
from sayso.store.runs import RunRef
from sayso.tools import binding
from sayso.tools.base import Principal, ToolError, ToolSpec
from sayso.tools.builtin.background import with_background_argument
from sayso.tools.builtin.read_tool_output import ReadToolOutput
from sayso.tools.builtin.workspace import protection
from sayso.tools.patterns import matches

Effect = Literal["looser", "stricter", "unknown", "same", "unjudged"]
Doubt = Literal[
    "no_such_tool", "schema", "binding", "arguments", "resource", "earlier_calls", "unknown_outcome", "terms"
]

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_READS_RESOURCE, _READS_CONTEXT = re.compile(r"\bresource\b"), re.compile(r"\bcontext\b")


@dataclass(frozen=True, slots=True)
class Comparison:
    effect: Effect
    after: Ruling | None = None
    doubt: Doubt | None = None
    """With it, `after` is what the record suggests."""


class Judge:
    def __init__(self, settings: Settings, tools: Sequence[ToolSpec]) -> None:
        self._policy = Policy(settings.safety)
        self._backgrounded = settings.background.tools if settings.background else ()
        self._by_name = {spec.name: spec for spec in (*tools, ReadToolOutput.spec)}
        self._by_own_name = {(spec.server, spec.original_name): spec for spec in tools}
        self._spec_of = lru_cache(1024)(self._find_spec)

    def compare(self, call: PastCall) -> Comparison:
        record, before = call.record, call.ruling
        if before is None:
            return Comparison("unjudged")
        spec = self._spec_of(record.server or "", record.tool or "", "background" in call.arguments)
        if spec is None:
            return Comparison("unknown", doubt="no_such_tool")
        run = RunRef(record.run_id or "", None, record.tenant, record.actor or "", record.source or "")
        if (arguments := _bound_anew(spec, call, run)) is None:
            return Comparison("unknown", doubt="binding")
        if call.is_whole and spec.whole_schema.problems(arguments):
            return Comparison("unknown", doubt="schema")
        after = _ruling_of(self._policy.judge(spec, arguments, run, call.resource))
        effect = _effect_of(before, after)
        if call.was_guarded and after.action == "allow" and not before.terms:
            return Comparison("unknown", after, "unknown_outcome")
        if gap := self._gap_that_matters(call, spec, run, effect):
            is_ruled_out = before.action not in self._policy.possible_actions(spec, run)
            is_sure = is_ruled_out and not (call.was_guarded or _may_be_own_ask(call, spec))
            return Comparison(effect if is_sure else "unknown", after, gap)
        if after.action != "deny" and (tallies := self._open_tallies(spec, arguments, run, call.resource)):
            is_sure = effect != "same" and not any(_may_have_decided(one, call) for one in tallies)
            return Comparison(effect if is_sure else "unknown", after, "earlier_calls")
        return Comparison(effect, after, "terms" if effect == "unknown" else None)

    def _find_spec(self, server: str, name: str, has_background: bool) -> ToolSpec | None:
        """Also where the file has given its server a prefix."""
        spec = self._by_own_name.get((server, name))
        if (named := self._by_name.get(name)) and (spec is None or named.server == server):
            spec = named
        if (
            spec is None
            or not has_background
            or "background" in spec.whole_schema.document.get("properties", ())
        ):
            return spec
        is_added = any(matches(pattern, spec.name) for pattern in self._backgrounded)
        return with_background_argument(spec) if is_added else spec

    def _gap_that_matters(self, call: PastCall, spec: ToolSpec, run: RunRef, effect: Effect) -> Doubt | None:
        """What the record lacks of the gate's input, if the verdict may hang on that."""
        lacks_resource = spec.examiner is not None and not call.has_resource
        if call.is_whole and not lacks_resource:
            return None
        conditions = [
            one.rule.when or ""
            for one in self._policy.findings_for_any_call(spec, run)
            if one.holds is None or one.rule.once
        ]
        is_open = bool(conditions) or (effect in ("looser", "stricter") and _may_be_own_ask(call, spec))
        if not call.is_whole:
            return "arguments" if is_open else None
        is_read = any(map(_READS_RESOURCE.search, conditions)) or _resolves_arguments(spec, call.arguments)
        return "resource" if is_open and is_read else None

    def _open_tallies(
        self, spec: ToolSpec, arguments: dict[str, Any], run: RunRef, resource: str | None
    ) -> list[Finding]:
        """The rules with `once` or `budget` that let the call pass only because they saw no earlier one."""
        findings = (
            self._policy.findings(spec, arguments, run, resource) if self._policy.remembers(spec) else []
        )
        return [one for one in findings if one.once or (one.spending and one.spending.is_over is False)]


def _bound_anew(spec: ToolSpec, call: PastCall, run: RunRef) -> dict[str, Any] | None:
    """A run's context is not on record, so what is bound from that keeps the value that it had."""
    arguments: dict[str, Any] = call.arguments
    if spec.binding is None:
        return arguments
    expressions = spec.binding.expressions
    kept = {name for name, one in expressions.items() if _READS_CONTEXT.search(one.source)}
    if call.is_whole and kept & spec.binding.declared - arguments.keys():
        return None
    known = replace(spec.binding, expressions={k: v for k, v in expressions.items() if k not in kept})
    principal = Principal(run.user, run.tenant, run.source, run.id, {})
    try:
        return binding.filled(replace(spec, binding=known), arguments, principal)
    except ToolError:
        return None


def _resolves_arguments(spec: ToolSpec, arguments: dict[str, Any]) -> bool:
    """As a file tool does, whose rules see the path that a link leads to."""
    assert spec.examiner
    own = spec.essence(arguments)
    return spec.examiner.scrutiny_of(own, None) != spec.examiner.scrutiny_of(own, "\0")


def _may_be_own_ask(call: PastCall, spec: ToolSpec) -> bool:
    """Whether a built-in may have asked for a reason that it cannot see in the record."""
    if spec.examiner is None or call.ruling is None or call.ruling.action != "ask":
        return False
    return not call.is_whole or protection.KEY in (call.ruling.rule or "")


def _may_have_decided(tally: Finding, call: PastCall) -> bool:
    if tally.once and (call.record.reason or "").startswith("already_done: "):
        return True
    return tally.spending is not None and f", {tally.name}, " in f", {call.record.rule}, "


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

"""What a file's gate would have been given for a past call, and what of that the record lacks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sayso.cli.replay.history import PastCall
from sayso.config.policy_settings import RuleSettings
from sayso.config.settings import Settings
from sayso.gate.policy import Finding, Policy
from sayso.store.runs import RunRef
from sayso.tools import binding
from sayso.tools.base import Principal, ToolError, ToolSpec
from sayso.tools.builtin.background import with_background_argument
from sayso.tools.builtin.read_tool_output import ReadToolOutput
from sayso.tools.patterns import matches

_READS_ARGS, _READS_RESOURCE, _READS_CONTEXT = (
    re.compile(rf"\b{name}\b") for name in ("args", "resource", "context")
)


class Tools:
    def __init__(self, settings: Settings, specs: Sequence[ToolSpec]) -> None:
        self._backgrounded = settings.background.tools if settings.background else ()
        self._by_name = {spec.name: spec for spec in (*specs, ReadToolOutput.spec)}
        self._by_own_name = {(spec.server, spec.original_name): spec for spec in specs}
        self._found = lru_cache(1024)(self._find)

    def spec_of(self, call: PastCall) -> ToolSpec | None:
        """Also where the file has given its server a prefix."""
        return self._found(call.record.server or "", call.record.tool or "", "background" in call.arguments)

    def _find(self, server: str, name: str, has_background: bool) -> ToolSpec | None:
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


def run_of(call: PastCall) -> RunRef:
    record = call.record
    return RunRef(record.run_id or "", None, record.tenant, record.actor or "", record.source or "")


def bound_anew(spec: ToolSpec, call: PastCall) -> dict[str, Any] | None:
    """A run's context is not on record, so what is bound from that keeps the value that it had."""
    arguments: dict[str, Any] = call.arguments
    if spec.binding is None:
        return arguments
    expressions, run = spec.binding.expressions, run_of(call)
    kept = {name for name, one in expressions.items() if _READS_CONTEXT.search(one.source)}
    if call.is_whole and kept & spec.binding.declared - arguments.keys():
        return None
    known = replace(spec.binding, expressions={k: v for k, v in expressions.items() if k not in kept})
    principal = Principal(run.user, run.tenant, run.source, run.id, {})
    try:
        return binding.filled(replace(spec, binding=known), arguments, principal)
    except ToolError:
        return None


def lacks_arguments(spec: ToolSpec, call: PastCall) -> bool:
    """Also those of a file tool, whose rules see the path that a link leads to."""
    if not call.is_whole or spec.examiner is None or call.has_resource:
        return not call.is_whole
    own = spec.essence(call.arguments)
    return spec.examiner.scrutiny_of(own, None) != spec.examiner.scrutiny_of(own, "\0")


def rules_in_the_dark(policy: Policy, spec: ToolSpec, call: PastCall) -> list[RuleSettings]:
    """Those that may read what the record lacks."""
    lacking = [_READS_ARGS] if lacks_arguments(spec, call) else []
    lacking += [_READS_RESOURCE] if spec.examiner and not call.has_resource else []
    findings = policy.findings_for_any_call(spec, run_of(call)) if lacking else []
    return [
        one.rule
        for one in findings
        if one.holds is not False and any(name.search(text) for name in lacking for text in _read_by(one))
    ]


def _read_by(finding: Finding) -> list[str]:
    rule, budget = finding.rule, finding.rule.budget
    is_by_resource = rule.once or (budget and budget.per == "resource")
    expressions = (
        rule.when if finding.holds is None else None,
        rule.resource if is_by_resource else None,
        budget.sum if budget else None,
    )
    return [one for one in expressions if one]

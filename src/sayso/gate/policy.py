"""Whether a call may run, needs a person, or is refused, and what can be said of that before any call."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from sayso import jsontext
from sayso.config.policy_settings import RuleSettings
from sayso.config.settings import SafetySettings
from sayso.gate import tallies
from sayso.store.approvals import Term
from sayso.store.reservations import Reservation
from sayso.store.runs import RunRef
from sayso.tools.base import Scrutiny, ToolSpec
from sayso.tools.patterns import matches

Action = Literal["allow", "ask", "deny"]
_STRICTEST_FIRST: tuple[Action, ...] = ("deny", "ask", "allow")


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Action
    rule: str | None = None
    """The rules that decided; None where the mode did."""
    reason: str | None = None
    resource: str | None = None
    terms: tuple[Term, ...] = ()
    lifetime: float = 0
    may_remember: bool = True
    """Whether a grant may stand in for the person."""
    is_sensitive: bool = False
    """Only a grant for this very resource may."""
    in_background: bool = False
    done_by: str | None = None
    """The earlier call because of which `once` denies this one."""
    reservations: tuple[Reservation, ...] = ()
    """To be written with the intent."""


@dataclass(frozen=True, slots=True)
class Finding:
    """What one rule for the tool makes of a call."""

    name: str
    rule: RuleSettings
    holds: bool | None
    """None where its condition cannot be evaluated."""
    once: tallies.Once | None = None
    spending: tallies.Spending | None = None

    @property
    def applies(self) -> bool:
        """Doubt never lets a call through."""
        return self.rule.action != "allow" if self.holds is None else self.holds

    @property
    def forbids_repeat(self) -> bool:
        return bool(self.once and (self.once.done_by or self.once.reservation is None))

    @property
    def verdict(self) -> Action | None:
        """What this rule by itself says to the call."""
        return "deny" if self.forbids_repeat else self.rule.action if self.applies else None


class Policy:
    def __init__(self, safety: SafetySettings) -> None:
        self._settings = safety.approval
        self._retry_safe = safety.retry_safe
        self._patterns = self._settings.tools if self._settings.mode == "selected" else []
        self._rules = [
            (rule.name or f"rules[{index}]", rule) for index, rule in enumerate(self._settings.rules)
        ]
        self._remembering = [rule for rule in self._settings.rules if rule.once or rule.budget]

    def judge(
        self,
        tool: ToolSpec,
        arguments: dict[str, Any],
        run: RunRef,
        resource: str | None = None,
        ledger: tallies.Earlier | None = None,
    ) -> Verdict:
        """The strictest matching rule decides, so the order of rules never matters.

        `resource` is what a built-in has resolved the call's target to. Without a `ledger`, rules that
        remember see no earlier call.
        """
        seen = _Sighting(tool, arguments, run, resource)
        findings = self._findings(seen, ledger)
        if repeat := _refusal_to_repeat(findings, seen):
            return repeat
        matching = [finding for finding in findings if finding.applies]
        if key := seen.scrutiny.asked_by:
            matching.append(Finding(key, RuleSettings(tool=tool.name, action="ask"), True))
        action = next(
            (one for one in _STRICTEST_FIRST if any(finding.rule.action == one for finding in matching)),
            self.by_mode(tool),
        )
        deciding = [finding for finding in matching if finding.rule.action == action]
        rules = [finding.rule for finding in deciding]
        lifetimes = [rule.expires_in or self._settings.expires_in for rule in rules]
        return Verdict(
            action,
            rule=", ".join(finding.name for finding in deciding) or None,
            reason=" ".join(rule.reason for rule in rules if rule.reason) or None,
            resource=seen.resource or _resource([*rules, *(one.rule for one in matching)], seen),
            terms=tuple(dict.fromkeys(term for term in map(_term_of, rules) if term != Term())),
            lifetime=min(lifetimes, default=self._settings.expires_in),
            may_remember=not (seen.scrutiny.deliberate or any(rule.budget for rule in rules)),
            is_sensitive=seen.scrutiny.asked_by is not None,
            in_background=any(rule.background for rule in rules),
            reservations=tallies.merged(
                tally.reservation for one in findings for tally in (one.once, one.spending) if tally
            ),
        )

    def findings(
        self,
        tool: ToolSpec,
        arguments: dict[str, Any],
        run: RunRef,
        resource: str | None = None,
        ledger: tallies.Earlier | None = None,
    ) -> list[Finding]:
        return self._findings(_Sighting(tool, arguments, run, resource), ledger)

    def _findings(self, seen: "_Sighting", ledger: tallies.Earlier | None) -> list[Finding]:
        return [_finding(name, rule, seen, ledger) for name, rule in self._rules_for(seen.tool)]

    def remembers(self, tool: ToolSpec) -> bool:
        """Whether a verdict on this tool depends on earlier calls."""
        return any(_covers(rule, tool) for rule in self._remembering)

    def position_of(self, rule: RuleSettings) -> int:
        return next(index for index, (_, known) in enumerate(self._rules) if known is rule)

    def findings_for_any_call(self, tool: ToolSpec, run: RunRef) -> list[Finding]:
        """A condition that needs the arguments is left open."""
        variables = _about_caller(tool, run)
        return [
            Finding(
                name,
                rule,
                _before_the_call(rule, rule.condition.holds(variables) if rule.condition else True),
            )
            for name, rule in self._rules_for(tool)
        ]

    def by_mode(self, tool: ToolSpec) -> Action:
        is_one_of_all = self._settings.mode == "all" and not tool.traits.only_talks
        gated = (
            is_one_of_all
            or tool.asks
            or tool.traits.asks
            or any(_restricts(one, tool) for one in self._patterns)
        )
        return "ask" if gated and not tool.internal else "allow"

    def possible_actions(self, tool: ToolSpec, run: RunRef | None = None) -> list[Action]:
        """All that calls to this tool can get, by their arguments and, unless given, their caller."""
        findings = (
            self.findings_for_any_call(tool, run)
            if run
            else [
                Finding(name, rule, _before_the_call(rule, True if rule.when is None else None))
                for name, rule in self._rules_for(tool)
            ]
        )
        may_be_done = any(one.rule.once and one.holds is not False for one in findings)
        possible: list[Action] = ["deny"] if may_be_done else []
        for action in _STRICTEST_FIRST:
            if own := [one for one in findings if one.rule.action == action and one.holds is not False]:
                possible.append(action)
                if any(one.holds for one in own):
                    return list(dict.fromkeys(possible))
        return list(dict.fromkeys([*possible, self.by_mode(tool)]))

    def always_denies(self, tool: ToolSpec, run: RunRef) -> bool:
        """Whether a deny rule holds for this caller whatever the arguments."""
        return any(one.rule.action == "deny" and one.holds for one in self.findings_for_any_call(tool, run))

    def is_retry_safe(self, tool: ToolSpec) -> bool:
        return tool.internal or any(matches(pattern, tool.name) for pattern in self._retry_safe)

    def warnings(self, tools: Iterable[ToolSpec]) -> list[str]:
        """Where the policy does less than its author seems to expect."""
        gateable = [tool for tool in tools if not tool.internal]
        warnings = []
        if self._settings.mode == "selected" and not (self._patterns or self._rules):
            warnings.append("safety.approval.mode is selected, but tools is empty, so nothing is gated")
        if self._settings.mode == "none" and self._settings.tools:
            warnings.append("safety.approval.tools has no effect, because mode is none. Set mode: selected")
        for pattern in self._patterns:
            if not any(_restricts(pattern, tool) for tool in gateable):
                warnings.append(f"the approval pattern '{pattern}' matches no tool, so it gates nothing")
        for name, rule in self._rules:
            if not any(_covers(rule, tool) for tool in gateable):
                warnings.append(
                    f"the pattern '{rule.tool}' of {name} matches no tool, so the rule does nothing"
                )
        for pattern in self._retry_safe:
            if not any(matches(pattern, tool.name) for tool in gateable):
                warnings.append(f"the pattern '{pattern}' under safety.retrySafe matches no tool")
        return warnings

    def _rules_for(self, tool: ToolSpec) -> list[tuple[str, RuleSettings]]:
        return [] if tool.internal else [(name, rule) for name, rule in self._rules if _covers(rule, tool)]


def _covers(rule: RuleSettings, tool: ToolSpec) -> bool:
    return matches(rule.tool, tool.name) if rule.action == "allow" else _restricts(rule.tool, tool)


def _restricts(pattern: str, tool: ToolSpec) -> bool:
    """Either name counts, so that giving a server a prefix never opens the gate."""
    return matches(pattern, tool.name) or matches(pattern, tool.original_name)


def _about_caller(tool: ToolSpec, run: RunRef) -> dict[str, Any]:
    asker = {"user": run.user, "tenant": run.tenant, "source": run.source}
    return {"tool": tool.name, "server": tool.server, **asker}


class _Sighting:
    """One call, as conditions see it."""

    def __init__(self, tool: ToolSpec, arguments: dict[str, Any], run: RunRef, resource: str | None) -> None:
        self.tool = tool
        self.resource = resource if tool.examiner else None
        own = tool.essence(arguments)
        self.scrutiny = tool.examiner.scrutiny_of(own, resource) if tool.examiner else Scrutiny(own)
        self._caller = _about_caller(tool, run)

    def variables(self, without: tuple[str, ...] = ()) -> dict[str, Any]:
        arguments = self.scrutiny.arguments
        if without:
            arguments = {name: value for name, value in arguments.items() if name not in without}
        is_doubted = any(name in self.scrutiny.unreliable for name in without)
        return {
            "args": arguments,
            **self._caller,
            **({} if is_doubted else {"resource": self.scrutiny.resource or self.resource or ""}),
        }

    def meets(self, rule: RuleSettings) -> bool | None:
        def holds(without: tuple[str, ...] = ()) -> bool | None:
            return rule.condition.holds(self.variables(without)) if rule.condition else True

        if not (verdict := holds()) or rule.action != "allow":
            return verdict
        leans_on_unreliable = self.scrutiny.unreliable and not holds(self.scrutiny.unreliable)
        overlooks = any(holds((name,)) for name in self.scrutiny.deliberate)
        return None if leans_on_unreliable or overlooks else True


def _before_the_call(rule: RuleSettings, holds: bool | None) -> bool | None:
    """Whether a budget is exceeded always depends on the call."""
    return None if holds and rule.budget else holds


def _finding(name: str, rule: RuleSettings, seen: _Sighting, ledger: tallies.Earlier | None) -> Finding:
    holds = seen.meets(rule)
    if holds is False or not (rule.once or rule.budget):
        return Finding(name, rule, holds)
    variables = seen.variables()
    once = tallies.once_of(rule, seen.tool, variables, ledger) if rule.once else None
    spending = tallies.spending_of(rule, variables, ledger) if rule.budget else None
    return Finding(name, rule, spending.is_over and holds if spending else holds, once, spending)


def _refusal_to_repeat(findings: list[Finding], seen: _Sighting) -> Verdict | None:
    """`once` binds whichever rule decides, and whatever a person has approved."""
    if (finding := next((one for one in findings if one.forbids_repeat), None)) is None:
        return None
    if finding.once and (first := finding.once.done_by):
        resource = _resource([finding.rule], seen)
        return Verdict("deny", finding.name, f"already_done: {first}", resource, done_by=first)
    reason = f"It may be made only once for each {finding.rule.resource}, which this call lacks."
    return Verdict("deny", finding.name, reason)


def _resource(rules: list[RuleSettings], seen: _Sighting) -> str | None:
    target = next((rule.target for rule in rules if rule.target), None)
    if target is None:
        return None
    named = target.text(seen.variables())
    # A target that cannot be told is this very input, so that a grant for it covers nothing else.
    return f"input:{jsontext.fingerprint(seen.scrutiny.arguments)}" if named is None else named


def _term_of(rule: RuleSettings) -> Term:
    by_default = rule.approvers is None and rule.quorum is None
    self_approval = by_default if rule.self_approval is None else rule.self_approval
    return Term(tuple(rule.approvers or ()), rule.quorum or 1, self_approval)

"""What the gate would say to a call, with nothing run."""

from typing import Any

from sayso.engine.views import View
from sayso.gate.policy import Action, Finding, Policy
from sayso.server.api.exchange import Body
from sayso.store.runs import RunRef
from sayso.telemetry.redaction import redact
from sayso.tools.base import ToolSpec


class Trial(Body):
    args: dict[str, Any]


class Rule(View, frozen=True):
    name: str
    place: str
    """Its key in the YAML file."""
    action: Action
    when: str | None
    reason: str | None
    approvers: list[str]
    quorum: int


class Verdict(View, frozen=True):
    problems: list[str]
    """How the arguments break the input schema. With any, the gate refuses before it asks the policy."""
    action: Action | None
    rules: list[Rule]
    """Those that decide. With none, the approval mode does."""
    resource: str | None


def verdict_on(policy: Policy, tool: ToolSpec, arguments: dict[str, Any], run: RunRef) -> Verdict:
    if problems := tool.input_schema.problems(arguments):
        return Verdict(problems, None, [], None)
    verdict = policy.judge(tool, arguments, run)
    findings = policy.findings(tool, arguments, run)
    deciding = [rule_of(policy, one) for one in findings if one.applies and one.rule.action == verdict.action]
    return Verdict([], verdict.action, deciding, verdict.resource)


def rule_of(policy: Policy, finding: Finding) -> Rule:
    rule, place = finding.rule, f"safety.approval.rules[{policy.position_of(finding.rule)}]"
    when, reason = (text and redact(text) for text in (rule.when, rule.reason))
    return Rule(finding.name, place, rule.action, when, reason, rule.approvers or [], rule.quorum or 1)

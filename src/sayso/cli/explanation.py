"""`sayso policy explain`: one call, judged as the gate would."""

import difflib
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from sayso import app, jsontext
from sayso.cli import approval_text, output
from sayso.cli.output import Json
from sayso.cli.trial import Trial, open_trial, terms_as_json
from sayso.config.environment import find_config
from sayso.config.loader import Config, read_document
from sayso.engine.rule_views import budget_of, once_of
from sayso.errors import SaysoError
from sayso.gate.policy import Finding, Policy
from sayso.ids import now_ms
from sayso.store.reading_only import snapshot_of
from sayso.store.reservations import Ledger
from sayso.store.runs import RunRef
from sayso.tools import binding
from sayso.tools.base import Principal, ToolError, ToolSpec

_OUTCOMES = {True: "matched", False: "did not match"}


def explain_call(file: Path | None, tool: str, arguments: dict[str, Any], principal: Principal) -> Json:
    trial = open_trial(find_config(file, os.environ))
    config, spec = trial.config, _find_tool(trial, tool)
    try:
        arguments = binding.filled(spec, arguments, principal)
    except ToolError as error:
        raise SaysoError(f"{error} If it reads the context, give --context.") from None
    if problems := spec.whole_schema.problems(arguments):
        raise SaysoError(
            f"these arguments break the input schema of {tool}, so the gate would refuse the call before "
            f"any rule: {'; '.join(problems)}."
        )
    run = RunRef("", None, principal.tenant, principal.user, principal.source)
    policy = Policy(config.settings.safety)
    with ExitStack() as reading:
        ledger = _ledger(trial, reading) if policy.remembers(spec) else None
        verdict = policy.judge(spec, arguments, run, ledger=ledger)
        findings = policy.findings(spec, arguments, run, ledger=ledger)
    asks = verdict.action == "ask"
    default = (
        "the tool's own default"
        if spec.traits.asks or spec.asks
        else f"mode {config.settings.safety.approval.mode}"
    )
    by_default = f"{default}, since no rule applies"
    return {
        "verdict": verdict.action,
        "decidedBy": verdict.rule or ("nothing: this tool is never gated" if spec.internal else by_default),
        "reason": verdict.reason,
        "tool": spec.name,
        "server": spec.server,
        "originalName": spec.original_name or spec.name,
        "user": run.user,
        "tenant": run.tenant,
        "source": run.source,
        "resource": verdict.resource,
        "bound": {name: arguments[name] for name in spec.bound_arguments},
        "background": asks and verdict.in_background,
        "terms": terms_as_json(verdict.terms) if asks else [],
        "expiresInSeconds": verdict.lifetime if asks else None,
        "file": jsontext.mend_text(str(config.path)),
        "rules": _rules(config, policy, findings),
    }


def _ledger(trial: Trial, reading: ExitStack) -> Ledger | None:
    """None before the first start, when nothing has been spent."""
    database = app.find_data(trial.config, trial.environment).database
    return (
        Ledger(reading.enter_context(snapshot_of(database)), now_ms())
        if database.url or database.path.exists()
        else None
    )


def _find_tool(trial: Trial, name: str) -> ToolSpec:
    specs = {spec.name: spec for spec in trial.tools}
    if name in specs:
        return specs[name]
    prefixed = [spec.name for spec in specs.values() if spec.original_name == name]
    close = prefixed or difflib.get_close_matches(name, specs, n=1)
    advice = f"Did you mean {close[0]}?" if close else "`sayso check` lists the tools."
    refusal = f"there is no tool named {name}, so the gate would refuse the call."
    raise SaysoError(f"{refusal} {advice} {trial.caveat}".rstrip())


def _rules(config: Config, policy: Policy, findings: list[Finding]) -> list[Json]:
    document = read_document(config.path, "config")
    return [
        {
            "name": finding.name,
            "line": document.line_of(("safety", "approval", "rules", policy.position_of(finding.rule))),
            "action": finding.rule.action,
            "when": finding.rule.when,
            "matched": finding.holds,
            "applies": finding.applies,
            "once": to_builtins(once_of(finding)),
            "budget": to_builtins(budget_of(finding)),
        }
        for finding in findings
    ]


def print_explanation(explanation: Json) -> None:
    lifetime = explanation["expiresInSeconds"]
    output.print_fields(
        [
            ("Verdict", explanation["verdict"]),
            ("Decided by", explanation["decidedBy"]),
            ("Reason", explanation["reason"]),
            ("Tool", "{tool} ({originalName} of server {server})".format_map(explanation)),
            ("Caller", "{user} of {tenant}, through {source}".format_map(explanation)),
            ("Resource", explanation["resource"]),
            *(("Bound", f"{name} = {jsontext.dumps(value)}") for name, value in explanation["bound"].items()),
            *(("Once", _once(rule)) for rule in explanation["rules"] if rule["once"]),
            *(("Budget", _budget(rule)) for rule in explanation["rules"] if rule["budget"]),
            ("Waits", "in the background, on a durable run" if explanation["background"] else None),
            *(
                ("Needs", f"{term['quorum']} from {approval_text.who_may_approve(term)}")
                for term in explanation["terms"]
            ),
            ("Expires in", lifetime and output.duration(lifetime)),
        ]
    )
    print("\nRules for this tool:" if explanation["rules"] else "\nNo rule is for this tool.")
    output.print_table(
        (
            (f"{explanation['file']}:{rule['line']}", rule["name"], rule["action"], *_finding(rule))
            for rule in explanation["rules"]
        ),
        indent="  ",
    )


def _once(rule: Json) -> str:
    once = rule["once"]
    state = f"done by {once['doneBy']}" if once["doneBy"] else "not done yet"
    return f"{rule['name']}: one for each {once['resource']} in {output.duration(once['seconds'])}; {state}"


def _budget(rule: Json) -> str:
    budget = rule["budget"]
    limit = (
        f"{budget['above']} {'of ' + budget['sum'] if budget['sum'] else 'calls'} for each {budget['per']}"
    )
    state = (
        f"{budget['spent']} spent, and this call adds {budget['amount']}"
        if budget["amount"]
        else "not counted"
    )
    return f"{rule['name']}: {limit} in {output.duration(budget['seconds'])}; {state}"


def _finding(rule: Json) -> tuple[str, str]:
    doubt = f"could not be evaluated, so it {'applies' if rule['applies'] else 'does not apply'}"
    condition = f"when {' '.join(rule['when'].split())}" if rule["when"] else "always"
    if rule["budget"]:
        condition = f"{condition}, above its budget" if rule["when"] else "above its budget"
    return _OUTCOMES.get(rule["matched"], doubt), condition

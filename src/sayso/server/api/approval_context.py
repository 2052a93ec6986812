"""What a person needs beside an approval record in order to decide on it."""

import re
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine.durable import access
from sayso.engine.views import View
from sayso.errors import RefusedError
from sayso.gate import decisions, entitlement
from sayso.gate.examining import Examined
from sayso.gate.policy import Finding, Policy
from sayso.ids import now_ms
from sayso.server.api.approvals import find_visible
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.api.verdicts import Rule, Trial, Verdict, examined, rule_of, verdict_on
from sayso.server.responses import json_response
from sayso.store.approvals import Approval
from sayso.store.reservations import Ledger
from sayso.tools.base import ToolSpec

router = APIRouter(prefix="/approvals", tags=["approvals"])
GrantScope = Literal["thread", "user"]
_UNANSWERED = re.compile(r"outcome_unknown: (\w+)$")


class ApprovalContext(View, frozen=True):
    may_approve: bool
    may_deny: bool
    has_voted: bool
    refusal: str | None
    """Why the caller may not approve."""
    may_read_thread: bool
    may_stop_run: bool
    grant_scopes: list[GrantScope]
    rules: list[Rule]
    """Those that ask for this call, as the file has them now."""
    limits: list[Rule]
    """Those with `once` or `budget` that this call counts against, as things stand now."""
    unanswered_call_id: str | None
    """An earlier try at this call whose outcome is unknown."""
    description: str | None
    hints: dict[str, Any]
    """The tool's annotations. Like its description, they are its server's own claims."""
    input_schema: dict[str, Any] | None
    """None if the tool is no longer what the record pins."""
    bound: dict[str, str]
    """The arguments that Sayso has filled in, each with its expression. No edit can change them."""


@router.get("/{approval_id}/context", **documented(ApprovalContext))
async def get_context(exchange: Asking, approval_id: str) -> Response:
    """What the caller may do with the record, why the gate asks, and the tool's definition."""
    caller, agent = exchange.caller, exchange.services.agent
    approval = await exchange.read(partial(find_visible, caller, approval_id))
    tool = (await agent.tools_of(approval.run)).get(approval.tool)
    spec = tool.spec if tool and tool.spec.definition_hash == approval.definition_hash else None
    policy = agent.gate.policy
    findings = await exchange.read(partial(_findings, policy, spec, approval)) if spec else []
    may_approve = bool(entitlement.terms_met_by(caller, approval))
    scopes: list[GrantScope] = ["thread", "user"] if approval.thread_id else ["user"]
    unanswered = _UNANSWERED.search(approval.rule or "")
    may_use_thread = partial(access.may_use, caller=caller, thread_id=approval.thread_id or "")
    context = ApprovalContext(
        may_approve=may_approve,
        may_deny=entitlement.may_refuse(caller, approval),
        has_voted=decisions.has_voted(caller, approval),
        refusal=None if may_approve else str(decisions.not_entitled(caller, approval)),
        may_read_thread=await exchange.read(may_use_thread),
        may_stop_run=await exchange.read(partial(may_use_thread, to_change=True)),
        grant_scopes=scopes if may_approve and approval.may_remember and not approval.terms else [],
        rules=[rule_of(policy, one) for one in findings if one.applies and one.rule.action == "ask"],
        limits=[rule_of(policy, one) for one in findings if one.once or one.spending],
        unanswered_call_id=unanswered[1] if unanswered else None,
        description=spec.description if spec else None,
        hints=spec.hints if spec else {},
        input_schema=spec.whole_schema.document if spec else None,
        bound=spec.bound_arguments if spec else {},
    )
    return json_response(context)


@router.post("/{approval_id}/check", **documented(Verdict, body=Trial))
async def check_edit(exchange: Asking, approval_id: str) -> Response:
    """What the gate would say to the call with other arguments. It changes nothing."""
    agent = exchange.services.agent
    approval = await exchange.read(partial(find_visible, exchange.caller, approval_id))
    tools = await agent.tools_of(approval.run)
    if (tool := tools.get(approval.tool)) is None:
        raise RefusedError("conflict", "no_such_tool", f"{approval.tool} is not on offer any more.")
    trial = await exchange.body(Trial, limit=decisions.MAX_EDIT_BYTES)
    try:
        arguments = decisions.as_edited(approval, trial.args, tools)
    except RefusedError as error:
        return json_response(Verdict([str(error)], None, [], None))
    # A preview shows a file's text, which only those may ask for who could also have the call run on it.
    may_look = entitlement.terms_met_by(exchange.caller, approval) and approval.status == "pending"
    found = await examined(agent, tool.spec, arguments, approval.run) if may_look else Examined()
    return json_response(
        await exchange.read(partial(verdict_on, agent.gate.policy, tool.spec, arguments, approval.run, found))
    )


def _findings(policy: Policy, tool: ToolSpec, approval: Approval, connection: Connection) -> list[Finding]:
    ledger = Ledger(connection, now_ms())
    return policy.findings(tool, approval.args, approval.run, approval.resource, ledger)

"""The tools on offer, and accepting a change to one."""

from functools import partial
from typing import Any

from fastapi import APIRouter
from sqlalchemy import Connection
from starlette.responses import Response

from sayso import jsontext
from sayso.engine.views import View
from sayso.errors import not_found
from sayso.gate.decisions import MAX_EDIT_BYTES
from sayso.gate.examining import Examined
from sayso.gate.policy import Action
from sayso.gate.vetting import definition_of, version_id
from sayso.server.api.exchange import Body, Exchange, Page
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.api.verdicts import Rule, Trial, Verdict, rule_of, verdict_on
from sayso.server.responses import json_response
from sayso.store.activity import SYSTEM_TENANT
from sayso.store.tool_versions import tool_versions
from sayso.telemetry.redaction import redact
from sayso.tools import binding
from sayso.tools.base import Principal, ToolError, ToolSpec

router = APIRouter(prefix="/tools", tags=["tools"])


class Tool(View, frozen=True):
    name: str
    server: str
    verdicts: list[str]
    verdicts_for_caller: list[Action]
    by_default: Action | None
    """Where no rule matches. None if one always does."""
    rules: list[Rule]
    """Those that may apply to the caller's calls."""
    hints: dict[str, Any]
    held: bool
    definition: dict[str, Any]
    hash: str
    accepted_definition: dict[str, Any] | None
    """What a held tool was before."""
    bound: dict[str, str]
    """The arguments that Sayso fills in, each with its expression."""
    address: str | None
    """An HTTP tool's method and URL."""


class Acceptance(Body):
    hash: str | None = None


@router.get("", **documented(Page[Tool]))
async def list_tools(exchange: Asking) -> Response:
    """Every tool, with all that the gate may say to a call of it."""
    exchange.require("user", "approver", "auditor")
    tools = await exchange.services.agent.catalog.current()
    offered = [await _view(exchange, tool.spec, is_held=False) for tool in tools]
    return json_response(
        Page([*offered, *[await _view(exchange, spec, is_held=True) for spec in tools.held]], None)
    )


@router.post("/{tool_name:path}/accept", **documented(Tool, body=Acceptance))
async def accept_tool(exchange: Asking, tool_name: str) -> Response:
    """Offer a changed tool again. Tools are shared, so this is for an admin of the tenant `default`."""
    catalog = exchange.services.agent.catalog
    tools = await catalog.current()
    spec = next((one for one in (*tools.held, *(tool.spec for tool in tools)) if one.name == tool_name), None)
    if spec is None or exchange.caller.tenant != SYSTEM_TENANT:
        raise not_found("tool that you could accept")
    exchange.require("admin")
    await catalog.accept(spec, (await exchange.body(Acceptance)).hash, exchange.caller.user)
    return json_response(await _view(exchange, spec, is_held=False))


@router.post("/{tool_name:path}/check", **documented(Verdict, body=Trial))
async def check_call(exchange: Asking, tool_name: str) -> Response:
    """What the gate would say to the caller's call with these arguments, grants aside. Nothing runs."""
    exchange.require("user", "approver", "auditor")
    agent = exchange.services.agent
    if (tool := (await agent.catalog.current()).get(tool_name)) is None:
        raise not_found("tool")
    trial, run = await exchange.body(Trial, limit=MAX_EDIT_BYTES), exchange.caller.run("", "api")
    try:
        arguments = binding.filled(tool.spec, trial.args, Principal(run.user, run.tenant, run.source, "", {}))
    except ToolError as error:
        return json_response(Verdict([str(error)], None, [], None))
    judge = partial(verdict_on, agent.gate.policy, tool.spec, arguments, run, Examined())
    return json_response(await exchange.read(judge))


async def _view(exchange: Exchange, spec: ToolSpec, *, is_held: bool) -> Tool:
    def accepted(connection: Connection) -> dict[str, Any] | None:
        known = tool_versions.find(connection, version_id(spec))
        return known.accepted if known else None

    policy, run = exchange.services.agent.gate.policy, exchange.caller.run("", "api")
    definition, findings = definition_of(spec), policy.findings_for_any_call(spec, run)
    return Tool(
        name=spec.name,
        server=spec.server,
        verdicts=list(policy.possible_actions(spec)),
        verdicts_for_caller=policy.possible_actions(spec, run),
        rules=[rule_of(policy, one) for one in findings if one.holds is not False],
        by_default=None if any(one.holds for one in findings) else policy.by_mode(spec),
        hints=spec.hints,
        held=is_held,
        definition=definition,
        hash=jsontext.fingerprint(definition),
        accepted_definition=await exchange.read(accepted) if is_held else None,
        bound=spec.bound_arguments,
        address=spec.address and redact(spec.address),
    )

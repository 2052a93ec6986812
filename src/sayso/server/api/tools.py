"""The tools on offer, and accepting a change to one."""

from typing import Any

from fastapi import APIRouter
from sqlalchemy import Connection
from starlette.responses import Response

from sayso import jsontext
from sayso.engine.views import View
from sayso.errors import not_found
from sayso.gate.vetting import definition_of, version_id
from sayso.server.api.exchange import Asking, Body, Exchange, Page
from sayso.server.api.openapi import documented
from sayso.server.responses import json_response
from sayso.store.activity import SYSTEM_TENANT
from sayso.store.tool_versions import tool_versions
from sayso.tools.base import ToolSpec

router = APIRouter(prefix="/tools", tags=["tools"])


class Tool(View, frozen=True):
    name: str
    server: str
    verdicts: list[str]
    held: bool
    definition: dict[str, Any]
    hash: str
    accepted_definition: dict[str, Any] | None
    """What a held tool was before."""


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


async def _view(exchange: Exchange, spec: ToolSpec, *, is_held: bool) -> Tool:
    def accepted(connection: Connection) -> dict[str, Any] | None:
        known = tool_versions.find(connection, version_id(spec))
        return known.accepted if known else None

    definition, verdicts = definition_of(spec), exchange.services.agent.gate.policy.possible_actions(spec)
    before = await exchange.read(accepted) if is_held else None
    return Tool(
        spec.name, spec.server, list(verdicts), is_held, definition, jsontext.fingerprint(definition), before
    )

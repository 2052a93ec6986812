"""The MCP servers, and how they are."""

from typing import TYPE_CHECKING, Literal

from fastapi import APIRouter
from starlette.responses import Response

from sayso.engine.views import View
from sayso.errors import not_found
from sayso.server.api.exchange import Page
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.responses import json_response
from sayso.store.activity import SYSTEM_TENANT
from sayso.telemetry.redaction import redact

if TYPE_CHECKING:
    from sayso.tools.mcp.server import McpServer

router = APIRouter(prefix="/servers", tags=["tools"])


class Server(View, frozen=True):
    name: str
    transport: str
    status: Literal["connected", "disconnected"]
    tools: int
    last_error: str | None
    faults: list[str]


@router.get("", **documented(Page[Server]))
async def list_servers(exchange: Asking) -> Response:
    """MCP servers and their state. Only the tenant `default` is told errors, which can name hosts."""
    exchange.require("user", "approver", "auditor")
    shows_errors = exchange.caller.tenant == SYSTEM_TENANT
    return json_response(Page([_view(one, shows_errors) for one in exchange.services.agent.servers], None))


@router.post("/{server_name:path}/reconnect", **documented(Server))
async def reconnect_server(exchange: Asking, server_name: str) -> Response:
    """Servers are shared, so this is for an admin of the tenant `default`."""
    named = (one for one in exchange.services.agent.servers if one.settings.name == server_name)
    if (server := next(named, None)) is None or exchange.caller.tenant != SYSTEM_TENANT:
        raise not_found("server that you could reconnect")
    exchange.require("admin")
    await server.reconnect()
    return json_response(_view(server, shows_errors=True))


def _view(server: "McpServer", shows_errors: bool) -> Server:
    return Server(
        server.settings.name,
        server.settings.transport,
        "connected" if server.is_connected else "disconnected",
        len(server.tools),
        redact(server.last_error) if shows_errors and server.last_error else None,
        [redact(fault) for fault in server.faults if shows_errors],
    )

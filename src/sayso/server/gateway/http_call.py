"""A tool call over HTTP, answered without the SDK's server, which costs more than the whole gate."""

import asyncio
from contextlib import suppress
from typing import Any, Literal

import mcp_types as types
import msgspec
from mcp.server.streamable_http import check_accept_headers
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import InboundModernRoute, classify_inbound_request, find_duplicated_routing_header
from starlette.requests import Request

from sayso.server.gateway.protocol import GatewayServer
from sayso.server.gateway.relay import Relay
from sayso.server.gateway.reply import Reply
from sayso.server.gateway.sessions import Session
from sayso.telemetry.logs import log


class _Params(msgspec.Struct):
    name: str
    meta: dict[str, Any] | None = msgspec.field(name="_meta", default=None)


class CallRequest(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call"]
    params: _Params


_decode = msgspec.json.Decoder(CallRequest).decode


def read_call(request: Request, body: bytes, *, is_modern: bool) -> CallRequest | None:
    """None for all but a well-formed call, so that the SDK finds the words for what is wrong."""
    if not (request.headers.get("content-type", "").startswith("application/json")):
        return None
    with suppress(ValueError, RecursionError):
        call = _decode(body)
        if all(check_accept_headers(request)) and (not is_modern or _is_routed_rightly(request, call)):
            return call
    return None


async def answer_call(
    server: GatewayServer,
    relay: Relay,
    call: CallRequest,
    session: Session | None,
    request: Request,
    reply: Reply,
) -> None:
    # A client may use an id again as soon as it has the answer, which is before that request has cleared up.
    if session and (earlier := session.calls.get(call.id)) and not earlier.done():
        return await reply.refuse(400, types.INVALID_REQUEST, "A request with this id is still open.")
    work = asyncio.create_task(_answer(server, relay, call, reply, is_modern=session is None))

    async def watch_connection() -> None:
        await request.receive()
        relay.is_connected = False
        # Within a session a call is cancelled by a notification, and a lost connection is only that.
        if session is None:
            work.cancel()

    watching = asyncio.create_task(watch_connection())
    if session:
        session.calls[call.id] = work
    try:
        return await reply.keep_open_for(work)
    finally:
        watching.cancel()
        if session and session.calls.get(call.id) is work:
            del session.calls[call.id]


async def _answer(
    server: GatewayServer, relay: Relay, call: CallRequest, reply: Reply, *, is_modern: bool
) -> None:
    token = (call.params.meta or {}).get("progressToken")

    async def report(progress: float, total: float | None, message: str | None) -> None:
        if isinstance(token, int | str):
            known = {name: one for name, one in (("total", total), ("message", message)) if one is not None}
            await reply.notify("notifications/progress", progressToken=token, progress=progress, **known)

    try:
        await reply.answer(await server.call(relay, call.id, call.params.name, report, is_modern=is_modern))
    except MCPError as error:
        status = 400 if error.code == types.HEADER_MISMATCH else 200
        await reply.refuse(status, error.code, error.message, call.id)
    except Exception as error:
        log.error("gateway call failed", tool=call.params.name, err=error)
        await reply.refuse(200, types.INTERNAL_ERROR, "Internal server error", call.id)


def _is_routed_rightly(request: Request, call: CallRequest) -> bool:
    message = {"method": call.method, "params": {"name": call.params.name, "_meta": call.params.meta}}
    route = classify_inbound_request(message, headers=request.headers)
    is_whole = isinstance(route, InboundModernRoute) and isinstance(route.client_capabilities, dict)
    return is_whole and find_duplicated_routing_header(request.headers.items()) is None

"""Sending one call in a session, and knowing whether it can have arrived."""

from collections.abc import Callable
from typing import Any

from sayso.telemetry import traces
from sayso.tools.base import CallContext, NoReplyError, NotSentError, ToolSpec
from sayso.tools.mcp.interview import IDEMPOTENCY_KEY
from sayso.tools.mcp.jsonrpc import (
    CutOffError,
    NoTokenError,
    RequestError,
    StatusError,
    UndeliveredError,
    UnreachableError,
)
from sayso.tools.mcp.session import Session


class SessionLostError(NotSentError):
    """The server turned the call away unread, because it no longer knows the session."""


async def send_call(
    session: Session,
    retire: Callable[[str], None],
    tool: ToolSpec,
    inputs: dict[str, Any],
    context: CallContext,
) -> bytes:
    """The result, as the server wrote it. Raises `NotSentError`, `NoReplyError` or `ProtocolError`.

    `inputs` has `arguments`, and whatever a round trip brings along.
    """
    params = {"name": tool.original_name, **inputs, "_meta": _meta_of(context)}
    try:
        return await session.request("tools/call", params, tool, context)
    except UnreachableError:
        retire("nothing answers at its url")
        raise NotSentError(f"MCP server {tool.server!r} cannot be reached") from None
    except NoTokenError as error:
        raise NotSentError(f"Sayso cannot sign in to MCP server {tool.server!r} ({error.reason})") from None
    except UndeliveredError as error:
        raise NotSentError(f"MCP server {tool.server!r} is unavailable: {error}") from None
    except CutOffError as error:
        raise NoReplyError(f"the reply of MCP server {tool.server!r} was lost ({error})") from None
    except StatusError as error:
        server, status = f"MCP server {tool.server!r}", error.status
        if error.had_session and await _is_session_lost(session, status):
            retire("it no longer knows the session")
            raise SessionLostError(f"{server} has lost the session") from None
        # A 400 may come from the tool itself, after it has acted, so it proves nothing.
        if status == 400:
            raise
        if 300 <= status < 500 and status != 408:
            raise NotSentError(f"{server} refused the call with HTTP {status}: {error}") from None
        raise NoReplyError(f"{server} answered HTTP {status}") from None


async def _is_session_lost(session: Session, status: int) -> bool:
    """The protocol says 404 for that. Many servers say 400, which counts only if a ping gets it too."""
    if status != 400:
        return status == 404
    try:
        await session.request("ping", {})
    except RequestError as error:
        return isinstance(error, StatusError) and error.status in (400, 404)
    return False


def _meta_of(context: CallContext) -> dict[str, Any]:
    principal = context.principal
    caller: dict[str, Any] = {"user": principal.user, "tenant": principal.tenant, "runId": principal.run_id}
    if principal.approved_by:
        caller["approvedBy"] = list(principal.approved_by)
    return {IDEMPOTENCY_KEY: context.idempotency_key, "sayso/caller": caller, **traces.outgoing_headers()}

"""A call that the server answers with `input_required`, and that is sent again with what it asked for."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from sayso import rawjson
from sayso.tools.base import NoReplyError, NotSentError
from sayso.tools.mcp.form_schema import UnfitFormError
from sayso.tools.mcp.interview import CANCEL, ELICIT, MAX_FORMS, Interview, log_refusal

MAX_ROUND_TRIPS = 20
_PAUSE_SECONDS = 0.05
_INPUT_REQUIRED = b'"input_required"'


class _Request(msgspec.Struct):
    method: str
    params: msgspec.Raw = msgspec.Raw(b"{}")


class _Interim(msgspec.Struct, rename="camel"):
    input_requests: dict[str, _Request] | None = None
    request_state: str | None = None


async def see_through(send: Callable[[dict[str, Any]], Awaitable[bytes]], interview: Interview) -> bytes:
    """The call's last result, as the server wrote it. `send` gets what a trip adds to the params."""
    written, trips = await send({}), 0
    while _INPUT_REQUIRED in written and (interim := await asyncio.to_thread(_interim_in, written)):
        if (trips := trips + 1) > MAX_ROUND_TRIPS:
            raise NoReplyError(f"it still asked for input after {MAX_ROUND_TRIPS} round trips")
        if not interim.input_requests:
            await asyncio.sleep(_PAUSE_SECONDS * min(trips, 5))
        responses = await _respond(interim.input_requests or {}, interview)
        sequel = {"inputResponses": responses or None, "requestState": interim.request_state}
        try:
            written = await send({name: value for name, value in sequel.items() if value is not None})
        except NotSentError as error:
            # The first trip has arrived, and the tool may have acted on it.
            raise NoReplyError(f"it asked for input, and then {error}") from None
    return written


def _interim_in(written: bytes) -> _Interim | None:
    try:
        if bytes(rawjson.members(written).get("resultType", b"")) != _INPUT_REQUIRED:
            return None
        return msgspec.json.decode(written, type=_Interim)
    except (ValueError, RecursionError):
        raise NoReplyError("its reply is not a tool result") from None


async def _respond(requests: dict[str, _Request], interview: Interview) -> dict[str, Any]:
    if any(request.method != ELICIT for request in requests.values()):
        raise NoReplyError("it asked for input other than a form, which Sayso does not give")
    if len(requests) > MAX_FORMS:
        raise NoReplyError(f"it asked for more than {MAX_FORMS} forms")
    return {key: await _fill_in(bytes(request.params), interview) for key, request in requests.items()}


async def _fill_in(written: bytes, interview: Interview) -> dict[str, Any]:
    try:
        return await interview.ask(written)
    except UnfitFormError as error:
        # A round trip has no place for an error.
        log_refusal(interview.tool.server, error)
        return CANCEL

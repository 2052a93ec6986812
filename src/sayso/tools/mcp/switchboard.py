"""Finding the call that a server's `elicitation/create` belongs to. All users share the connection."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass
from typing import Any

import msgspec

from sayso.telemetry.logs import log
from sayso.tools.base import NoReplyError
from sayso.tools.mcp.form_schema import MAX_FORM_BYTES, UnfitFormError
from sayso.tools.mcp.interview import CANCEL, DECLINE, IDEMPOTENCY_KEY, Interview, log_refusal
from sayso.tools.mcp.jsonrpc import INVALID_PARAMS, Id, key_of

# A server need not stop, or ever reply, when a call is cancelled.
_LINGER_SECONDS = 600
_SORTING_OUT_SECONDS = 2
_MAX_OPEN_FORMS = 1000

_User = tuple[str, str]
_Reply = Callable[[dict[str, Any]], None]


@dataclass(frozen=True, slots=True)
class _Line:
    interview: Interview
    user: _User
    was_answered: asyncio.Future[bool]


class _Meta(msgspec.Struct):
    call_id: str | None = msgspec.field(default=None, name=IDEMPOTENCY_KEY)


class _Params(msgspec.Struct):
    meta: _Meta = msgspec.field(default_factory=_Meta, name="_meta")


class Switchboard:
    def __init__(self, server: str) -> None:
        self._server = server
        self._lines: dict[str, _Line] = {}
        self._lingering: dict[_User, float] = {}
        """Until when a call that was given up may still be at work. Two users are enough to tell."""
        self._open_requests: dict[asyncio.Task[None], Id | None] = {}

    @contextmanager
    def attending(self, interview: Interview) -> Iterator[None]:
        """For as long as the call is with the server."""
        site, call_id = interview.context.site, interview.context.call_id
        line = _Line(interview, (site.tenant, site.owner), asyncio.get_running_loop().create_future())
        self._lines[call_id], was_answered = line, True
        try:
            yield
        except (asyncio.CancelledError, NoReplyError):
            was_answered = False
            others = [entry for entry in self._lingering.items() if entry[0] != line.user]
            self._lingering = dict([*others[-1:], (line.user, time.monotonic() + _LINGER_SECONDS)])
            raise
        finally:
            self._lines.pop(call_id, None)
            line.was_answered.set_result(was_answered)

    def take(self, request_id: Id, written: bytes, call_id: str | None, reply: _Reply) -> None:
        """`call_id` names the call whose stream carried it. `reply` gets the `result` or `error` member."""
        if len(self._open_requests) >= _MAX_OPEN_FORMS:
            reply(self._refusal(UnfitFormError(f"{_MAX_OPEN_FORMS} forms of this server are open")))
            return
        task = asyncio.create_task(self._answer(written, call_id, reply), context=Context())
        self._open_requests[task] = key_of(request_id)
        task.add_done_callback(self._open_requests.pop)

    def withdraw(self, request_id: Id) -> None:
        key = key_of(request_id)
        for task, known_as in self._open_requests.items():
            if known_as == key:
                task.cancel()

    def close(self) -> None:
        for task in self._open_requests:
            task.cancel()

    async def _answer(self, written: bytes, call_id: str | None, reply: _Reply) -> None:
        try:
            interview = await self._interview_for(call_id or _call_named_in(written))
            reply({"result": await interview.ask(written) if interview else DECLINE})
        except UnfitFormError as error:
            reply(self._refusal(error))
        except Exception as error:
            log.error("MCP form failed", server=self._server, err=error)
            reply({"result": CANCEL})

    def _refusal(self, error: UnfitFormError) -> dict[str, Any]:
        log_refusal(self._server, error)
        return {"error": {"code": INVALID_PARAMS, "message": f"The form was not shown: {error}."}}

    async def _interview_for(self, call_id: str | None) -> Interview | None:
        """None where nobody could be asked, whichever call it is."""
        lines = [line for known_as, line in self._lines.items() if call_id in (None, known_as)]
        if not lines:
            raise UnfitFormError("it belongs to no call that is under way")
        if call_id is not None:
            return lines[0].interview
        if not any(line.interview.context.elicit for line in lines):
            return None
        lingering = {user for user, until in self._lingering.items() if until > time.monotonic()}
        if len(lingering | {line.user for line in lines}) > 1:
            raise UnfitFormError("it does not say which call it belongs to, and it may be another user's")
        return (await _the_one_left(lines)).interview


async def _the_one_left(lines: list[_Line]) -> _Line:
    """Of one user's calls, those that have a form open or get their replies meanwhile have not sent it."""
    lines = [line for line in lines if not line.interview.has_open_form] or lines
    with suppress(TimeoutError):
        async with asyncio.timeout(_SORTING_OUT_SECONDS):
            while len(waiting := [one.was_answered for one in lines if not one.was_answered.done()]) > 1:
                await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    left = [line for line in lines if not (line.was_answered.done() and line.was_answered.result())]
    if len(left) != 1:
        raise UnfitFormError("it does not say which of several calls it belongs to. Make them one at a time")
    return left[0]


def _call_named_in(written: bytes) -> str | None:
    with suppress(ValueError, RecursionError):
        if len(written) <= MAX_FORM_BYTES:
            return msgspec.json.decode(written, type=_Params).meta.call_id
    return None

"""Requests, lists and event streams of `/api/v1`, over any transport."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from sayso import jsontext, sse
from sayso.client.errors import ApiError, UnreachableError
from sayso.client.transport import Reply, Transport
from sayso.types import Event, UnknownEvent

T = TypeVar("T")

_PAGE_SIZE = 200
# The server wraps what it accepted in documents of its own.
_MAX_DEPTH = 2 * jsontext.MAX_DEPTH
_PASSING_STATUSES = (429, 502, 503, 504)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 2


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Connection:
    def __init__(self, transport: Transport, patience: float) -> None:
        """`patience` is how long a broken stream is tried again."""
        self.transport = transport
        self._patience = patience

    async def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        """It is sent once. A body of bytes goes as it is, and any other as JSON."""
        if body is not None and not isinstance(body, bytes):
            body, headers = jsontext.encode(body), {"Content-Type": "application/json", **(headers or {})}
        async with self._open(method, path, query or {}, headers or {}, body) as reply:
            return await _body_of(reply)

    async def get(self, shape: type[T], path: str) -> T:
        return typed(await self.send("GET", path), shape)

    async def post(self, shape: type[T], path: str, /, **fields: Any) -> T:
        return typed(await self.send("POST", path, given(**fields)), shape)

    async def items(self, shape: type[T], path: str, /, **filters: Any) -> AsyncIterator[T]:
        query = given(**filters, limit=_PAGE_SIZE)
        while True:
            page = typed(await self.send("GET", path, query=query), _Page)
            for item in page.items:
                yield _converted(item, shape)
            if page.next is None:
                return
            query["cursor"] = page.next

    async def events(self, path: str, after: int) -> AsyncGenerator[Event | UnknownEvent | None]:
        """Each stored event once, across any break. None whenever the server has ended the stream."""
        broken_since, pause = None, _FIRST_PAUSE_SECONDS
        while True:
            is_last_try = self.transport.has_stopped()
            try:
                async with self._open("GET", path, {}, {"Last-Event-ID": str(after)}, None) as reply:
                    broken_since, splitter = None, sse.EventSplitter()
                    async for chunk in reply.chunks:
                        for written in splitter.feed(chunk):
                            after = int(sse.field(written, b"id:") or after)
                            if data := sse.field(written):
                                pause = _FIRST_PAUSE_SECONDS
                                yield _event_in(data)
                yield None
            except (UnreachableError, ApiError) as error:
                broken_since = broken_since or time.monotonic()
                if not may_pass(error) or time.monotonic() - broken_since >= self._patience:
                    raise
            if is_last_try:
                raise UnreachableError("Sayso is stopping. Runs that have not ended go on at its next start.")
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, query: Mapping[str, Any], headers: Mapping[str, str], body: bytes | None
    ) -> AsyncIterator[Reply]:
        written = urlencode({name: _in_query(value) for name, value in query.items()})
        target = f"/api/v1{path}{'&' if '?' in path else '?'}{written}" if written else f"/api/v1{path}"
        async with self.transport.open(method, target, headers, body) as reply:
            if reply.status >= 300:
                raise _refusal(reply.status, await _body_of(reply))
            yield reply


class _Page(msgspec.Struct):
    items: list[Any]
    next: str | None


def may_pass(error: UnreachableError | ApiError) -> bool:
    return isinstance(error, UnreachableError) or error.status in _PASSING_STATUSES


def typed(data: bytes, shape: type[T]) -> T:
    try:
        return _converted(jsontext.loads(data, _MAX_DEPTH), shape)
    except jsontext.InvalidJsonError:
        raise ApiError(200, "", "The answer is not JSON. Check the address and any proxy.") from None


def _converted(value: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise ApiError(200, "", f"The answer is not understood: {error}. Is the server newer?") from None


def _event_in(data: bytes) -> Event | UnknownEvent:
    fields = typed(data, dict[str, Any])
    try:
        event: Event = msgspec.convert(fields, Event)
    except msgspec.ValidationError:
        return UnknownEvent(str(fields.get("type")), fields)
    return event


def _in_query(value: Any) -> str:
    if isinstance(value, bool):
        return jsontext.dumps(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)


async def _body_of(reply: Reply) -> bytes:
    return b"".join([chunk async for chunk in reply.chunks])


def _refusal(status: int, body: bytes) -> ApiError:
    with suppress(jsontext.InvalidJsonError, KeyError, TypeError):
        problem = jsontext.loads(body)
        return ApiError(status, str(problem["code"]), str(problem["detail"]))
    return ApiError(status, "", "The answer is not Sayso's. Check the address and any proxy.")

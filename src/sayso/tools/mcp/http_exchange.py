"""A tool call's POST and its answer. The SDK's HTTP client would cost more than the whole gate."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from sayso import jsontext, rawjson, sse
from sayso.messages import Progress
from sayso.outbound import proxy_for
from sayso.tools.mcp.passthrough import MAX_MESSAGE_BYTES

_CONNECT_SECONDS = 10
# Node and uvicorn close a quiet connection after 5 s. A call that is sent just then has no known outcome.
_KEEP_ALIVE_SECONDS = 4
_CHORE_SECONDS = 1
_MAX_FRUITLESS_RESUMPTIONS = 2
_INLINE_BYTES = 256 * 1024
_BROKEN = (aiohttp.ClientError, OSError)


class NeverConnectedError(Exception):
    pass


class CutOffError(Exception):
    """The message says what became of the reply."""


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    result: bytes | None = None
    error: str = "Server returned an error response"


class _Error(msgspec.Struct):
    message: str


class _Report(msgspec.Struct):
    progress: float
    total: float | None = None
    message: str | None = None


@dataclass(slots=True)
class _Place:
    """Where a stream that broke can be taken up again."""

    event_id: str = ""
    wait: float = 1


class HttpExchange:
    def __init__(self, url: str, pass_on: Callable[[bytes], Awaitable[None]]) -> None:
        """`pass_on` gets what else the server says on a call's stream, which is the session's business."""
        self._url = URL(url).with_user(None)
        self._pass_on = pass_on
        self._chores: set[asyncio.Task[None]] = set()
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy_for(self._url),
        )

    async def post(self, body: bytes, headers: dict[str, str], report: Callable[[Progress], None]) -> Answer:
        try:
            response = await self._client.post(self._url, data=body, headers=headers, allow_redirects=False)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError):
            raise NeverConnectedError from None
        except _BROKEN as error:
            raise CutOffError(f"HTTP request failed: {type(error).__name__}") from None
        if response.status == 200 and response.content_type == "text/event-stream":
            return await self._follow(response, headers, report)
        try:
            async with response:
                message = await _whole_body(response)
            if answer := await self._read(message, response.status, report):
                return answer
            raise CutOffError("its reply is no response")
        except CutOffError:
            if response.status == 200:
                raise
            return Answer(response.status)

    def tell(self, notification: bytes, headers: dict[str, str]) -> None:
        """Nobody waits for it, or hears if it fails."""

        async def post() -> None:
            async with self._client.post(
                self._url, data=notification, headers=headers, allow_redirects=False
            ):
                pass

        self._in_background(post())

    async def close(self) -> None:
        try:
            await asyncio.gather(*self._chores)
        finally:
            await self._client.close()

    def _in_background(self, chore: Awaitable[None]) -> None:
        async def attempt() -> None:
            with suppress(*_BROKEN):
                async with asyncio.timeout(_CHORE_SECONDS):
                    await chore

        self._chores.add(task := asyncio.create_task(attempt()))
        task.add_done_callback(self._chores.discard)

    async def _follow(
        self, response: aiohttp.ClientResponse, headers: dict[str, str], report: Callable[[Progress], None]
    ) -> Answer:
        place, fruitless = _Place(), 0
        answer = await self._read_events(response, place, report)
        while answer is None and place.event_id and fruitless < _MAX_FRUITLESS_RESUMPTIONS:
            await asyncio.sleep(place.wait)
            fruitless += 1
            with suppress(*_BROKEN, ValueError):
                resuming = headers | {"last-event-id": place.event_id}
                response = await self._client.get(self._url, headers=resuming, allow_redirects=False)
                if response.status == 200:
                    fruitless = 0
                    answer = await self._read_events(response, place, report)
                else:
                    response.close()
        if answer is None:
            raise CutOffError("SSE stream ended without a response")
        return answer

    async def _read_events(
        self, response: aiohttp.ClientResponse, place: _Place, report: Callable[[Progress], None]
    ) -> Answer | None:
        splitter, answer = sse.EventSplitter(), None
        try:
            while answer is None and not response.content.at_eof():
                events = splitter.feed(await response.content.readany())
                for event in events + (splitter.close() if response.content.at_eof() else []):
                    place.event_id = sse.field(event, b"id:").decode(errors="replace") or place.event_id
                    if (retry := sse.field(event, b"retry:")[:9]).isdigit():
                        place.wait = int(retry) / 1000
                    if answer is None and (data := sse.field(event)):
                        answer = await self._read(data, 200, report)
        except sse.EventTooLargeError as error:
            raise CutOffError(str(error)) from None
        except _BROKEN:
            pass
        finally:
            if answer is None or response.content.at_eof():
                response.release()
            else:
                self._in_background(_drain(response))
        return answer

    async def _read(self, message: bytes, status: int, report: Callable[[Progress], None]) -> Answer | None:
        try:
            is_small = len(message) < _INLINE_BYTES
            members = _members_of(message) if is_small else await asyncio.to_thread(_members_of, message)
            if "result" in members:
                return Answer(status, bytes(members["result"]))
            if "error" in members:
                return Answer(status, error=msgspec.json.decode(members["error"], type=_Error).message)
        except (ValueError, RecursionError):
            raise CutOffError("its reply is not valid JSON") from None
        with suppress(KeyError, ValueError, RecursionError):
            if msgspec.json.decode(members["method"]) == "notifications/progress":
                said = msgspec.json.decode(members["params"], type=_Report)
                report(Progress(said.progress, said.total, said.message))
            else:
                await self._pass_on(message)
        return None


def _members_of(message: bytes) -> dict[str, Any]:
    return rawjson.members(message if message.isascii() and b"\\u" not in message else jsontext.mend(message))


async def _whole_body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    try:
        async for data in response.content.iter_any():
            body += data
            if len(body) > MAX_MESSAGE_BYTES:
                raise CutOffError(f"the reply is larger than {MAX_MESSAGE_BYTES} bytes")
    except _BROKEN as error:
        raise CutOffError(f"HTTP request failed: {type(error).__name__}") from None
    return bytes(body)


async def _drain(response: aiohttp.ClientResponse) -> None:
    """A connection is used again only if its response was read to the end."""
    async with response:
        while await response.content.readany():
            pass

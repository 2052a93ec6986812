"""The Streamable HTTP transport: a POST for each message, and a GET for what the server says unasked."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from contextvars import Context

import aiohttp

from sayso.telemetry import traces
from sayso.telemetry.logs import log
from sayso.tools.base import CallContext
from sayso.tools.connections import NEVER_CONNECTED
from sayso.tools.mcp import jsonrpc, routing
from sayso.tools.mcp.http_body import BROKEN, Place, cut_off_by, drain, is_stream, messages_in, whole_body
from sayso.tools.mcp.http_link import Endpoint
from sayso.tools.mcp.jsonrpc import CutOffError, Failure, Message, NoTokenError, Request, StatusError

_SESSION_ID = "mcp-session-id"
_DRAIN_SECONDS = 1
# A notification may need a connection and a token of its own.
_TELL_SECONDS = 15
_TELLS_AT_ONCE = 32
_CLOSE_SECONDS = 1
_GOODBYE_SECONDS = 5
_MAX_FRUITLESS_GETS = 2


class HttpTransport:
    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str], on_message: jsonrpc.OnMessage) -> None:
        self._endpoint, self._own_headers, self._on_message = endpoint, headers, on_message
        self._chores: set[asyncio.Task[None]] = set()
        self._turns_to_tell = asyncio.Semaphore(_TELLS_AT_ONCE)
        self._listening: asyncio.Task[None] | None = None
        self._was_admitted = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._link = await self._endpoint.open(self._own_headers)
        try:
            yield
        finally:
            try:
                if self._listening:
                    self._listening.cancel()
                if self._chores:
                    await asyncio.wait(self._chores, timeout=_CLOSE_SECONDS)
                if _SESSION_ID in self._link.headers:
                    await self._say_goodbye()
            finally:
                for chore in self._chores:
                    chore.cancel()
                await self._link.close()

    async def exchange(self, request: Request) -> Message:
        headers = traces.outgoing_headers() | (routing.headers_for(request) if request.is_stateless else {})
        try:
            response = await self._post(request, headers)
            if is_stream(response):
                return await self._follow(response, headers, request.context)
            if not request.tool and response.status == 200 and response.content_type != "application/json":
                response.close()
                raise jsonrpc.ProtocolError(
                    f"it answered with {response.content_type}, not with JSON. Check url"
                )
            return await self._read_whole(response)
        except asyncio.CancelledError:
            # Without a session, the closed connection has said it.
            if not request.is_stateless:
                request.withdraw(self)
            raise

    def tell(self, message: bytes) -> None:
        self._in_background(lambda: self._deliver(message), _TELL_SECONDS)

    async def confirm(self, version: str) -> None:
        self._link.headers["mcp-protocol-version"] = version
        if _SESSION_ID in self._link.headers:
            self._listening = asyncio.create_task(self._listen())
        # A server may refuse a request that overtakes this.
        with suppress(*BROKEN, NoTokenError):
            self._release(await self._link.send("POST", jsonrpc.INITIALIZED, {}))

    async def _post(self, request: Request, headers: dict[str, str]) -> aiohttp.ClientResponse:
        try:
            response = await self._link.send("POST", request.encode(), headers)
        except NEVER_CONNECTED as error:
            raise jsonrpc.UnreachableError(_why_unreachable(error)) from None
        except BROKEN as error:
            raise cut_off_by(error) from None
        if response.status < 300:
            self._was_admitted.set()
            if request.method == "initialize" and (session_id := response.headers.get(_SESSION_ID)):
                self._link.headers[_SESSION_ID] = session_id
        return response

    async def _read_whole(self, response: aiohttp.ClientResponse) -> Message:
        status, had_session, failure = response.status, _SESSION_ID in self._link.headers, None
        try:
            message = await _read(await whole_body(response))
            if not message.is_reply:
                raise CutOffError("its reply is no response")
            if status == 200 or (status < 300 and message.result):
                return message
            failure = message.error
        except CutOffError:
            if status == 200:
                raise
        is_unknown = status == 404 and not had_session
        failure = failure or Failure("it gave no reason", jsonrpc.METHOD_NOT_FOUND if is_unknown else None)
        raise StatusError(failure.message, failure.code, status, had_session)

    async def _follow(
        self, stream: aiohttp.ClientResponse, headers: dict[str, str], call: CallContext | None
    ) -> Message:
        place, fruitless = Place(), 0
        reply = await self._reply_in(stream, place, call)
        while reply is None and place.event_id and fruitless < _MAX_FRUITLESS_GETS:
            await asyncio.sleep(place.wait)
            fruitless += 1
            # The request has been sent, so no failure from here on may read as though it had not.
            with suppress(*BROKEN, ValueError, NoTokenError):
                stream = await self._link.send("GET", None, headers | place.headers)
                if is_stream(stream):
                    fruitless = 0
                    reply = await self._reply_in(stream, place, call)
                else:
                    stream.close()
        if reply is None:
            raise CutOffError("its stream closed before the reply")
        return reply

    async def _reply_in(
        self, stream: aiohttp.ClientResponse, place: Place, call: CallContext | None
    ) -> Message | None:
        try:
            async with aclosing(messages_in(stream, place)) as messages:
                async for written in messages:
                    if (message := await _read(written)).is_reply:
                        self._release(stream)
                        return message
                    if message.method:
                        self._on_message(message, call)
        except BaseException:
            stream.release()
            raise
        stream.release()
        return None

    async def _listen(self) -> None:
        place, fruitless = Place(), 0
        while fruitless < _MAX_FRUITLESS_GETS:
            fruitless += 1
            try:
                async with await self._link.send("GET", None, place.headers) as stream:
                    if stream.status == 405 or 300 <= stream.status < 400:
                        return
                    if is_stream(stream):
                        await self._hear_out(stream, place)
                        fruitless = 0
            except NoTokenError:
                # There is a token again once another request has got through.
                self._was_admitted.clear()
                if fruitless == _MAX_FRUITLESS_GETS:
                    await self._was_admitted.wait()
                    fruitless = 0
            except (*BROKEN, ValueError, CutOffError):
                pass
            await asyncio.sleep(place.wait)

    async def _hear_out(self, stream: aiohttp.ClientResponse, place: Place) -> None:
        async with aclosing(messages_in(stream, place)) as messages:
            async for written in messages:
                with suppress(CutOffError):
                    if (message := await _read(written)).method:
                        self._on_message(message, None)

    async def _deliver(self, message: bytes) -> None:
        async with self._turns_to_tell:
            await drain(await self._link.send("POST", message, {}))

    def _release(self, response: aiohttp.ClientResponse) -> None:
        if response.content.at_eof() or not self._in_background(lambda: drain(response), _DRAIN_SECONDS):
            response.release()

    def _in_background(self, chore: Callable[[], Awaitable[None]], seconds: float) -> bool:
        """False if there are too many already."""

        async def attempt() -> None:
            with suppress(*BROKEN, NoTokenError):
                async with asyncio.timeout(seconds):
                    await chore()

        if len(self._chores) >= jsonrpc.MAX_OPEN_REQUESTS:
            return False
        self._chores.add(task := asyncio.create_task(attempt(), context=Context()))
        task.add_done_callback(self._chores.discard)
        return True

    async def _say_goodbye(self) -> None:
        """A session that is gone, with or without its server, needs none. Nor need a server allow it."""
        try:
            async with asyncio.timeout(_GOODBYE_SECONDS), await self._link.send("DELETE", None, {}) as answer:
                cause = None if answer.status in (200, 202, 204, 404, 405) else f"HTTP {answer.status}"
        except NEVER_CONNECTED:
            return
        except (*BROKEN, NoTokenError) as error:
            cause = type(error).__name__
        if cause:
            log.warning("MCP session termination failed", server=self._endpoint.server.name, cause=cause)


async def _read(written: bytes) -> Message:
    try:
        return await jsonrpc.without_blocking(jsonrpc.read_message, written)
    except ValueError:
        raise CutOffError("its reply is not valid JSON") from None


def _why_unreachable(error: Exception) -> str:
    """Not the error's own words, which may quote an address with a secret in it."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered HTTP {error.status}"
    return str(error.os_error) if isinstance(error, aiohttp.ClientConnectorError) else "timed out"

"""Carrying the client's requests to an app in this process, as a caller that the program vouches for."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from urllib.parse import unquote

from starlette.types import ASGIApp, Message

from sayso.client.errors import UnreachableError
from sayso.client.transport import Reply
from sayso.gate.caller import Caller
from sayso.server.auth.cookies import CSRF_HEADER
from sayso.server.auth.identities import VOUCHED_FOR


class InProcessTransport:
    def __init__(
        self, running_app: Callable[[], ASGIApp], has_stopped: Callable[[], bool], caller: Caller
    ) -> None:
        self.has_stopped = has_stopped
        self._running_app = running_app
        self._caller = caller

    @asynccontextmanager
    async def open(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes | None
    ) -> AsyncIterator[Reply]:
        path, _, query = target.partition("?")
        sent = {**headers, CSRF_HEADER: "1"}
        scope = {
            "type": "http",
            "method": method,
            "path": unquote(path),
            "raw_path": path.encode(),
            "query_string": query.encode(),
            "headers": [(name.lower().encode(), value.encode()) for name, value in sent.items()],
            VOUCHED_FOR: self._caller,
        }
        exchange = _Exchange(body or b"")
        serving = asyncio.ensure_future(self._running_app()(scope, exchange.receive, exchange.send))
        _serving.add(serving)
        serving.add_done_callback(exchange.end)
        try:
            yield Reply((await exchange.next_message())["status"], exchange.chunks())
        finally:
            # As over a network: the route hears that its client has left, and is not cut off in the middle.
            exchange.leave()

    async def close(self) -> None:
        """It holds nothing."""


_serving: set[asyncio.Future[None]] = set()
"""The event loop keeps no task alive."""


class _Exchange:
    def __init__(self, body: bytes) -> None:
        self._request: Message | None = {"type": "http.request", "body": body}
        self._messages: asyncio.Queue[Message | None] = asyncio.Queue()
        self._has_left = asyncio.Event()

    async def receive(self) -> Message:
        request, self._request = self._request, None
        if request is None:
            await self._has_left.wait()
        return request or {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        # Waiting for the reader keeps the queue at one message.
        await self._messages.join()
        if not self._has_left.is_set():
            self._messages.put_nowait(message)

    def end(self, serving: asyncio.Future[None]) -> None:
        _serving.discard(serving)
        if not serving.cancelled():
            serving.exception()  # The app has logged it, and answered 500.
        self._messages.put_nowait(None)

    def leave(self) -> None:
        self._has_left.set()
        while not self._messages.empty():
            self._messages.get_nowait()
            self._messages.task_done()

    async def next_message(self) -> Message:
        message = await self._messages.get()
        self._messages.task_done()
        if message is None:
            raise UnreachableError("Sayso did not finish its answer. Its log has the cause.")
        return message

    async def chunks(self) -> AsyncIterator[bytes]:
        message: Message = {"more_body": True}
        while message.get("more_body"):
            message = await self.next_message()
            yield message.get("body", b"")

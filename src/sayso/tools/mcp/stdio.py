"""The stdio transport. A reply goes from the pipe's callback straight to the request that waits for it."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from sayso.config.mcp_settings import StdioServer
from sayso.telemetry.logs import log
from sayso.tools.mcp import jsonrpc
from sayso.tools.mcp.jsonrpc import MAX_MESSAGE_BYTES, CutOffError, Id, Message, Request, UndeliveredError
from sayso.tools.mcp.process import ServerProcess

_LOGGED_BYTES = 500
_EXIT_CODE_SECONDS = 0.2
_LAST_WORDS_SECONDS = 1
_LINES_AT_ONCE = 64
_ID_AT_START = re.compile(
    rb'\s*\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"id"\s*:\s*(\d{1,18})\s*,(?!\s*"method")'
)
_ID_AT_END = re.compile(rb'"id"\s*:\s*(\d{1,18})\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*\Z')


class StdioTransport(ServerProcess):
    def __init__(
        self, server: StdioServer, on_message: jsonrpc.OnMessage, on_lost: Callable[[str], None]
    ) -> None:
        super().__init__(server)
        self._on_message, self._on_lost = on_message, on_lost
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[Id | None, asyncio.Future[Message]] = {}
        self._unfinished = bytearray()
        self._backlog: deque[bytes] = deque()
        self._catching_up: asyncio.Task[None] | None = None
        self._has_room = asyncio.Event()
        self._has_room.set()
        self._told_without_room = 0
        self._is_broken, self._has_said_all = asyncio.Event(), asyncio.Event()
        self._cause = ""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with super().running():
            watching = asyncio.create_task(self._watch())
            try:
                yield
            finally:
                watching.cancel()
                self._break()
                self._fail_all("Sayso is stopping")

    async def exchange(self, request: Request) -> Message:
        while not (self._has_room.is_set() or self._is_broken.is_set()):
            await self._has_room.wait()
        if self._is_broken.is_set() or self.stdin.is_closing():
            raise UndeliveredError(await self._report_loss())
        reply: asyncio.Future[Message] = self._loop.create_future()
        self._waiting[request.id] = reply
        try:
            self.stdin.write(request.encode() + b"\n")
            return await reply
        except asyncio.CancelledError:
            request.withdraw(self)
            raise
        finally:
            del self._waiting[request.id]

    def tell(self, message: bytes) -> None:
        if not self._has_room.is_set():
            self._told_without_room += 1
        # A server that asks and asks, and never reads, must not fill the memory with answers.
        if self._told_without_room <= jsonrpc.MAX_OPEN_REQUESTS and not self.stdin.is_closing():
            self.stdin.write(message + b"\n")

    async def confirm(self, version: str) -> None:
        self.tell(jsonrpc.INITIALIZED)

    def pause_writing(self) -> None:
        self._has_room.clear()

    def resume_writing(self) -> None:
        self._told_without_room = 0
        self._has_room.set()

    def on_output(self, data: bytes) -> None:
        if self._has_said_all.is_set():
            return
        *lines, rest = data.split(b"\n")
        size = len(self._unfinished) + len(data)
        if len(self._unfinished) + len(lines[0] if lines else rest) > MAX_MESSAGE_BYTES:
            self._cause = f"it sent a message larger than {MAX_MESSAGE_BYTES} bytes"
            self._unfinished.clear()
            self.on_output_ended()
            return
        if lines and self._unfinished:
            lines[0] = b"".join((self._unfinished, lines[0]))
            self._unfinished.clear()
        self._unfinished += rest
        if self._catching_up or size >= jsonrpc.INLINE_BYTES or len(lines) > _LINES_AT_ONCE:
            self._put_off(lines)
        else:
            for line in lines:
                self._take(line, _message_in(line))

    def on_output_ended(self) -> None:
        self._put_off([bytes(self._unfinished)] if self._unfinished else [])
        self._has_said_all.set()
        self._break()

    def on_input_closed(self, was_cut_short: bool) -> None:
        if was_cut_short:
            # A request has not got through, so its reply will never come.
            self._loop.call_later(_LAST_WORDS_SECONDS, self._has_said_all.set)
        self._break()

    def _put_off(self, lines: list[bytes]) -> None:
        self._backlog += lines
        if lines and not self._catching_up:
            self._catching_up = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        """Large or many lines are read in order, with turns for all else, while the server waits."""
        self.set_reading(False)
        try:
            while self._backlog:
                line = self._backlog.popleft()
                self._take(line, await jsonrpc.without_blocking(_message_in, line))
                await asyncio.sleep(0)
        finally:
            self._catching_up = None
            self.set_reading(True)

    def _take(self, line: bytes, message: Message | None) -> None:
        if message and message.method:
            self._on_message(message, None)
        elif message:
            if (reply := self._waiting.get(jsonrpc.key_of(message.id))) and not reply.done():
                reply.set_result(message)
        elif (request_id := _addressee_of(line)) is not None:
            if (reply := self._waiting.get(request_id)) and not reply.done():
                reply.set_exception(CutOffError(jsonrpc.UNREADABLE))
        elif text := line[:_LOGGED_BYTES].decode(errors="replace").strip():
            log.warning("MCP server wrote a line that is not a message", server=self.server.name, text=text)

    def _break(self) -> None:
        self._is_broken.set()
        self._has_room.set()

    async def _watch(self) -> None:
        await self._is_broken.wait()
        cause = await self._report_loss()
        await self._has_said_all.wait()
        if self._catching_up:
            await asyncio.wait([self._catching_up])
        self._fail_all(cause)

    async def _report_loss(self) -> str:
        if not self._cause:
            code = await self.exit_code(_EXIT_CODE_SECONDS)
            self._cause = "it closed its pipes" if code is None else f"it exited with code {code}"
        self._on_lost(self._cause)
        return self._cause

    def _fail_all(self, cause: str) -> None:
        self._backlog.clear()
        self._has_said_all.set()
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(CutOffError(cause))


def _message_in(line: bytes) -> Message | None:
    """None for all else, such as a log record in JSON."""
    try:
        message = jsonrpc.read_message(line)
    except ValueError:
        return None
    return message if message.says_jsonrpc and (message.is_reply or message.method) else None


def _addressee_of(unreadable: bytes) -> int | None:
    """The request that it answers, if that shows, so that it can fail now."""
    found = _ID_AT_START.match(unreadable[:200]) or _ID_AT_END.search(unreadable[-200:])
    return int(found[1]) if found and b'"jsonrpc"' in unreadable else None

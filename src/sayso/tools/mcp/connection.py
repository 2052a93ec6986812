"""One session with an MCP server. One task enters it, keeps its tool list fresh, and leaves it."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from typing import Any

from sayso.telemetry.logs import log
from sayso.tools.base import CallContext, ToolSpec
from sayso.tools.mcp.calls import send_call
from sayso.tools.mcp.interview import Interview
from sayso.tools.mcp.jsonrpc import MakeTransport, RequestError, StatusError, UnreachableError
from sayso.tools.mcp.listing import fetch_tools
from sayso.tools.mcp.session import Session
from sayso.tools.mcp.switchboard import Switchboard

_CLOSE_SECONDS = 4
_HINTS = {3: "Redirects are refused: set url to the final address", 4: "Check url, headers and oauth"}


class CannotConnectError(Exception):
    """The message gives the cause."""


class Connection:
    def __init__(
        self,
        name: str,
        make_transport: MakeTransport,
        on_tools: Callable[[list[str]], None] | None,
        timeout: float,
        takes_forms: bool,
    ) -> None:
        """`on_tools` gets each tool's JSON as the server wrote it; without it, none are listed.

        `timeout` bounds every listing.
        """
        self._name = name
        self._on_tools = on_tools
        self._timeout = timeout
        self._opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._calls_in_flight = 0
        self._switchboard = Switchboard(name) if takes_forms else None
        self._session = Session(name, make_transport, self._switchboard, self._mark_stale, self.retire)
        self._stale = False
        self._attention = asyncio.Event()
        self.listed = asyncio.Event()
        """Clear from the announcement of a change until the new list is in."""
        self.retired = asyncio.Event()
        self.cause = ""
        # A context of its own, or it would live on inside the trace of whichever call opened it.
        self.owner = asyncio.create_task(self._own(), context=Context())

    async def wait_until_open(self) -> None:
        try:
            await asyncio.wait_for(asyncio.shield(self._opened), self._timeout)
        except TimeoutError:
            self._opened.cancel()
            self.owner.cancel()
            raise CannotConnectError(
                f"it did not connect and list its tools within {self._timeout * 1000:g} ms. "
                "If it is only slow, raise MCP_DISCOVERY_TIMEOUT_MS"
            ) from None

    async def call(
        self, tool: ToolSpec, inputs: dict[str, Any], context: CallContext, interview: Interview | None
    ) -> bytes:
        self._calls_in_flight += 1
        try:
            if not (self._switchboard and interview):
                return await send_call(self._session, self.retire, tool, inputs, context)
            with self._switchboard.attending(interview):
                return await send_call(self._session, self.retire, tool, inputs, context)
        finally:
            self._calls_in_flight -= 1
            if self.retired.is_set():
                self._attention.set()

    def retire(self, cause: str) -> None:
        """Take no more calls, and close when those in flight have their replies."""
        self.cause = self.cause or cause
        self.retired.set()
        self.listed.set()
        self._attention.set()

    async def close(self) -> None:
        self.retire("Sayso is stopping")
        if not self._opened.done():
            self._opened.cancel()
            self.owner.cancel()
        # A second cancellation also ends the goodbye to a server that does not answer.
        for _ in range(3):
            if (await asyncio.wait([self.owner], timeout=_CLOSE_SECONDS))[0]:
                return
            self.owner.cancel()

    async def _own(self) -> None:
        try:
            async with self._session.transport.running():
                await self._session.shake_hands()
                await self._list_tools()
                self._opened.set_result(None)
                await self._attend()
        except Exception as error:
            self.retire(_describe(error))
        finally:
            self.retire("it was closed")
            if not self._opened.done():
                self._opened.set_exception(CannotConnectError(self.cause))

    async def _attend(self) -> None:
        listening = asyncio.create_task(self._listen())
        try:
            while not (self.retired.is_set() and self._calls_in_flight == 0):
                await self._attention.wait()
                self._attention.clear()
                if self._stale and not self.retired.is_set():
                    try:
                        async with asyncio.timeout(self._timeout):
                            await self._list_tools()
                    except (RequestError, ValueError, TimeoutError) as error:
                        self.retire(f"its changed tools could not be listed: {_describe(error)}")
        finally:
            listening.cancel()
            if self._switchboard:
                self._switchboard.close()

    async def _listen(self) -> None:
        if not (self._on_tools and self._session.announces_on_request):
            return
        if await self._session.listen():
            self.retire("its stream of changes ended")
        else:
            log.warning("MCP server does not announce changes to its tools", server=self._name)

    def _mark_stale(self) -> None:
        if not self.retired.is_set():
            self._stale = True
            self.listed.clear()
            self._attention.set()

    async def _list_tools(self) -> None:
        self._stale = False
        if self._on_tools:
            self._on_tools(await fetch_tools(self._session, self._name))
        if not self._stale:
            self.listed.set()


def _describe(error: Exception) -> str:
    match error:
        case UnreachableError():
            return f"nothing answers at its url ({error}). Start it, or correct url"
        case StatusError(status=status):
            return f"it answered HTTP {status}. {_HINTS.get(status // 100, 'See its log')}"
        case ValueError() | KeyError():
            return "its reply does not follow the protocol"
    return str(error) or type(error).__name__

"""A configured MCP server: connected at start-up, and connected again whenever that is lost."""

import asyncio
import random
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from sayso.config.mcp_settings import HttpServer, McpServerSettings
from sayso.errors import McpStartupError
from sayso.telemetry.logs import log
from sayso.tools.base import Principal, Tool
from sayso.tools.headers import HeaderTemplates
from sayso.tools.mcp.caller_sessions import CallerSessions
from sayso.tools.mcp.connection import CannotConnectError, Connection
from sayso.tools.mcp.jsonrpc import MakeTransport
from sayso.tools.mcp.stdio import StdioTransport
from sayso.tools.mcp.tool import McpTool, UnusableToolError

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0
_SETTLE_SECONDS = 2.0
_ON_REQUEST = "an admin asked for a new connection"


class McpServer:
    def __init__(self, settings: McpServerSettings, discovery_timeout: float, *, takes_forms: bool) -> None:
        self.settings = settings
        self.on_status: Callable[[str, str | None], None] = lambda status, cause: None
        self.tools: Sequence[Tool] = ()
        """The last list that it gave. Its tools stay on offer while it is down, and calls to them fail."""
        self.faults: list[str] = []
        """Why it is down, or why some of its tools are left out."""
        self.last_error: str | None = None
        self._discovery_timeout = discovery_timeout
        self._takes_forms = takes_forms
        self._transport_with = _transports_to(settings)
        self._headers = HeaderTemplates(settings.headers if isinstance(settings, HttpServer) else {})
        self._caller_sessions = CallerSessions(partial(self._new_connection, on_tools=None))
        self._listing: list[str] | None = None
        self._current: Connection | None = None
        self._unclosed: set[Connection] = set()
        self._attempt: asyncio.Task[Connection | CannotConnectError] | None = None
        self._supervisor: asyncio.Task[None] | None = None

    async def start(self) -> None:
        try:
            await self.connect()
        except CannotConnectError as error:
            fault = (
                f"cannot connect to MCP server {self.settings.name!r} ({self.settings.transport}): {error}."
            )
            self.faults = [fault]
            if not self.settings.optional:
                raise McpStartupError(fault) from None
            self.on_status("unavailable", str(error))
            log.warning("optional MCP server is unavailable", server=self.settings.name, cause=str(error))
        self._supervisor = asyncio.create_task(self._supervise())

    async def connect(self) -> Connection:
        """The live connection, or a new one at once. Callers that come together share one attempt."""
        if self._current and not self._current.retired.is_set():
            return self._current
        if self._attempt is None or self._attempt.done():
            self._attempt = asyncio.create_task(self._open())
        outcome = await asyncio.shield(self._attempt)
        if isinstance(outcome, CannotConnectError):
            raise CannotConnectError(str(outcome))
        return outcome

    @property
    def is_connected(self) -> bool:
        return self._current is not None and not self._current.retired.is_set()

    async def reconnect(self) -> None:
        """Calls in flight keep the old connection until they have their replies."""
        self._caller_sessions.retire_all(_ON_REQUEST)
        if self._current:
            self._current.retire(_ON_REQUEST)
        with suppress(CannotConnectError):
            await self.connect()

    async def settle(self) -> None:
        if self._current and not self._current.listed.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._current.listed.wait(), _SETTLE_SECONDS)

    async def close(self) -> None:
        for task in (self._supervisor, self._attempt):
            if task:
                task.cancel()
        self._caller_sessions.retire_all("Sayso is stopping")
        await asyncio.gather(*(connection.close() for connection in self._unclosed))

    async def _connect_for(self, principal: Principal) -> Connection:
        if self._headers.templates:
            return await self._caller_sessions.connect(self._headers.render(principal))
        return await self.connect()

    async def _open(self) -> Connection | CannotConnectError:
        connection = self._new_connection({}, self._take_tools)
        try:
            await connection.wait_until_open()
        except CannotConnectError as error:
            self.last_error = str(error)
            return error
        self._current = connection
        self.on_status("connected", None)
        log.info("MCP server ready", server=self.settings.name, tools=len(self.tools))
        return connection

    def _new_connection(
        self, of_caller: Mapping[str, str], on_tools: Callable[[list[str]], None] | None
    ) -> Connection:
        transport = self._transport_with({**self._headers.fixed, **of_caller})
        connection = Connection(
            self.settings.name, transport, on_tools, self._discovery_timeout, self._takes_forms
        )
        self._unclosed.add(connection)
        connection.owner.add_done_callback(lambda _: self._unclosed.discard(connection))
        return connection

    async def _supervise(self) -> None:
        wait = _FIRST_WAIT
        while True:
            if (connection := self._current) is not None:
                since = time.monotonic()
                await connection.retired.wait()
                if connection.cause != _ON_REQUEST:
                    self.last_error = connection.cause
                self.on_status("disconnected", connection.cause)
                log.warning("MCP connection lost", server=self.settings.name, cause=connection.cause)
                if time.monotonic() - since > _LONGEST_WAIT:
                    wait = _FIRST_WAIT
                if self._current is connection:
                    self._current = None
            await asyncio.sleep(wait * random.uniform(0.8, 1.2))
            wait = min(wait * 2, _LONGEST_WAIT)
            try:
                await self.connect()
            except CannotConnectError as error:
                log.warning("MCP reconnect failed", server=self.settings.name, cause=str(error))

    def _take_tools(self, listing: list[str]) -> None:
        if listing == self._listing:
            return
        tools, self.faults = [], []
        for written in listing:
            try:
                tools.append(
                    McpTool(written, self.settings, self._headers, self._connect_for, self._takes_forms)
                )
            except UnusableToolError as error:
                self.faults.append(f"MCP server {self.settings.name!r}: {error}")
                log.error("MCP tool left out", server=self.settings.name, cause=str(error))
        self._listing, self.tools = listing, tools


def _transports_to(server: McpServerSettings) -> Callable[[Mapping[str, str]], MakeTransport]:
    """The function takes the headers of one session."""
    if not isinstance(server, HttpServer):
        return lambda _: partial(StdioTransport, server)
    # A server on stdio has no use for aiohttp, which takes long to import.
    from sayso.tools.mcp.http import HttpTransport
    from sayso.tools.mcp.http_link import Endpoint

    endpoint = Endpoint(server)
    return lambda headers: lambda on_message, _: HttpTransport(endpoint, headers, on_message)

"""The class `Sayso`."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from pydantic import ValidationError
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso import app
from sayso.client.client import Client
from sayso.client.connection import given
from sayso.client.errors import UnreachableError
from sayso.config.auth_settings import check_name, check_user
from sayso.config.environment import find_config, read_environment
from sayso.config.fields import check_url
from sayso.config.loader import load_config
from sayso.config.python_settings import PythonToolOptions
from sayso.embedded import signals
from sayso.embedded.in_process import InProcessTransport
from sayso.embedded.variables import variables_for
from sayso.errors import ConfigError, SaysoError
from sayso.gate.caller import Caller
from sayso.outbound import own_ports
from sayso.server.mounting import without_prefix
from sayso.server.problems import problem
from sayso.telemetry.export import start_export
from sayso.telemetry.logs import log

F = TypeVar("F", bound=Callable[..., Any])

_NOT_RUNNING = "Sayso is not running. Use `async with agent:`, or give FastAPI `lifespan=agent.lifespan`."


class Sayso:
    """An agent, from its YAML file. It is also an ASGI app."""

    def __init__(self, file: str | os.PathLike[str] | None = None, *, url: str | None = None) -> None:
        """Reads the file, and the `.env` beside it, and starts nothing.

        `url` is where the app can be reached, with its prefix. In links, `server.publicUrl` goes before it.
        """
        log.logger = logging.getLogger("sayso")
        path = find_config(None if file is None else Path(file), os.environ).absolute()
        variables = variables_for(path)
        self._environment = read_environment(variables)
        self._config = load_config(path, variables)
        public_url = self._config.settings.server.public_url
        self._url = (_checked("url", url, check_url) if url else public_url or "").rstrip("/") or None
        self._functions: list[tuple[Callable[..., Any], PythonToolOptions]] = []
        self._resources: AsyncExitStack | None = None
        self._server: app.Server | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._draining: asyncio.Task[None] | None = None

    @overload
    def tool(
        self,
        function: F,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        bind: Mapping[str, str] | None = None,
    ) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        bind: Mapping[str, str] | None = None,
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        bind: Mapping[str, str] | None = None,
    ) -> F | Callable[[F], F]:
        """Adds a function as a tool, and returns it unchanged. Also a decorator, with or without options."""
        fields = given(name=name, description=description, readOnly=read_only, bind=bind and dict(bind))
        try:
            options = PythonToolOptions.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            raise ConfigError(
                f"a tool's {fault['loc'][0]} {fault['msg'].removeprefix('Value error, ')}."
            ) from None

        def add(function: F) -> F:
            if self._resources:
                raise SaysoError("Sayso is already running. Add its tools before it starts.")
            self._functions.append((function, options))
            return function

        return add if function is None else add(function)

    def client(self, user: str, *, roles: Iterable[str] = ("user",), tenant: str = "default") -> Client:
        """A client that acts as this user, without a key or a port. Your program vouches for who that is."""
        held = [_checked("role", one, check_name) for one in ([roles] if isinstance(roles, str) else roles)]
        who = (_checked("tenant", tenant, check_name), _checked("user", user, check_user))
        caller = Caller(*who, frozenset(held), credential=f"python {who!r}")
        return Client._over(InProcessTransport(self._running_app, self._has_stopped, caller))

    async def console_link(self) -> str:
        """A link that signs its holder in to the console as the admin, once and within the hour."""
        if not (url := self._config.settings.server.public_url or self._url):
            raise ConfigError("a link needs an address. Pass `url` to Sayso, or set server.publicUrl.")
        if self._server is None:
            raise SaysoError(_NOT_RUNNING)
        return f"{url.rstrip('/')}/#token={await self._server.new_link_token()}"

    @asynccontextmanager
    async def lifespan(self, _: object = None) -> AsyncIterator[None]:
        """For the app that mounts this one. Unlike `async with`, it begins to stop on SIGINT and SIGTERM."""
        loop = asyncio.get_running_loop()
        async with self:
            with signals.listening_in(lambda: loop.call_soon_threadsafe(self._begin_to_stop)):
                yield

    async def __aenter__(self) -> Self:
        if self._resources:
            raise SaysoError("Sayso is already running. Start it once.")
        environment, self._resources = self._environment, AsyncExitStack()
        self._loop = asyncio.get_running_loop()
        try:
            if environment.tracing:
                flush = start_export(
                    environment.tracing, environment.service_name, environment.service_version
                )
                self._resources.push_async_callback(asyncio.to_thread, flush)
            self._server = await self._resources.enter_async_context(
                app.open_server(self._config, environment, log.warning, self._url, "mounted", self._functions)
            )
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        """A run that has not ended goes on at the next start."""
        assert self._resources
        try:
            async with self._resources:
                self._begin_to_stop()
                if self._draining:
                    await self._draining
        finally:
            self._resources = self._server = self._draining = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            # It runs the lifespan, and turns a WebSocket away.
            return await Router(lifespan=self.lifespan)(scope, receive, send)
        if self._server is None:
            return await problem(503, "not_running", _NOT_RUNNING)(scope, receive, send)
        if port := (scope.get("server") or (None, None))[1]:
            own_ports.add(port)
        return await self._server.api(without_prefix(scope), receive, send)

    def _begin_to_stop(self) -> None:
        if self._server and not self._draining:
            self._draining = asyncio.create_task(self._server.drain())

    def _running_app(self) -> ASGIApp:
        if self._server is None:
            raise UnreachableError(_NOT_RUNNING)
        if asyncio.get_running_loop() is not self._loop:
            raise SaysoError(
                "Sayso runs on another event loop. Use its client from an `async def` there, "
                "or through `asyncio.run_coroutine_threadsafe`."
            )
        return self._server.api

    def _has_stopped(self) -> bool:
        return self._draining is not None and self._draining.done()


def _checked(what: str, value: str, check: Callable[[str], str]) -> str:
    try:
        return check(value)
    except ValueError as error:
        raise ConfigError(f"the {what} {error}.") from None

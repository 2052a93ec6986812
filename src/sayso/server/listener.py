"""The listening socket, and serving on it until told to drain."""

import asyncio
import errno
import resource
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from sayso.errors import StartupError
from sayso.outbound import own_ports
from sayso.telemetry.logs import log

_UNWIND_SECONDS = 2
# macOS refuses more than the second, even under a hard limit of none.
_OPEN_FILES = (65_536, 10_240)


def reserve_port(host: str, port: int, *, is_shared: bool = False) -> socket.socket:
    """Bind without listening: a taken port shows at once, and nobody connects before all is ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if is_shared:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        raise _cannot_listen(host, port, error) from None
    own_ports.add(listener.getsockname()[1])
    return listener


def _allow_many_connections() -> None:
    """A stream takes two files, and the usual soft limit of 1,024 is only a default."""
    for wanted in _OPEN_FILES:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft != resource.RLIM_INFINITY and soft < allowed:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


async def serve(
    api: ASGIApp,
    listener: socket.socket,
    on_ready: Callable[[], None],
    stop: asyncio.Event,
    drain_seconds: float,
) -> None:
    """Serve until `stop` is set. Open requests then get `drain_seconds`, and the rest are cut."""
    _allow_many_connections()
    config = uvicorn.Config(
        api,
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    try:
        listener.listen(config.backlog)
    except OSError as error:
        host, port = listener.getsockname()[:2]
        raise _cannot_listen(host, port, error) from None
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    serving.add_done_callback(lambda _: stop.set())
    on_ready()
    await stop.wait()

    server.should_exit = True
    if not (await asyncio.wait([serving], timeout=drain_seconds))[0]:
        requests = set(server.server_state.tasks)
        if requests:
            log.warning("shutdown wait expired, so open requests are cut", requests=len(requests))
        # A request that loses its client aborts its run, and records what that leaves unknown.
        for connection in list(server.server_state.connections):
            connection.transport.abort()
        if not (await asyncio.wait([serving], timeout=_UNWIND_SECONDS))[0]:
            server.force_exit = True
    await serving


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the command's business, from before the port opens until after it closes."""
        yield


def _cannot_listen(host: str, port: int, error: Exception) -> StartupError:
    if getattr(error, "errno", None) == errno.EADDRINUSE:
        return StartupError(
            f"port {port} on {host} is already in use. Stop what uses it, or set PORT to another."
        )
    cause = getattr(error, "strerror", error)
    return StartupError(f"cannot listen on {host}, port {port}: {cause}. Check HOST and PORT.")

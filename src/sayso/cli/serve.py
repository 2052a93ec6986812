"""`sayso serve`."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

import uvloop

from sayso.cli import startup
from sayso.cli.greeting import greeting, open_in_browser
from sayso.cli.terminal import complain
from sayso.cli.workers import Worker, Workers
from sayso.config.environment import Environment, find_config, read_port
from sayso.config.loader import Config
from sayso.errors import ConfigError, McpStartupError, SaysoError
from sayso.server import listener
from sayso.server.origins import is_loopback
from sayso.store.location import is_postgres
from sayso.telemetry.logs import flush_logs, log

_LAST_SECONDS = 5


def serve_command(
    file: Path | None, host: str | None, port: int | None, open_console: bool, workers: int
) -> int:
    startup.start_logging()
    path, worker = file, Worker.of_this_process()
    try:
        path = find_config(file, os.environ)
        config, environment = startup.load(path)
        model = config.settings.model
        log.info("config loaded", configPath=str(path), provider=model.provider, model=model.name)
        port = read_port(os.environ) if port is None else port
        with listener.reserve_port(host or environment.host, port, is_shared=worker is not None) as reserved:
            if workers > 1:
                return _serve_with_workers(config, environment, reserved, open_console, workers)
            with startup.tracing(environment):
                return uvloop.run(_serve(config, environment, reserved, open_console, worker))
    except SaysoError as error:
        _report(error, path)
    except KeyboardInterrupt:
        return 0
    return 1


def _serve_with_workers(
    config: Config, environment: Environment, reserved: socket.socket, open_console: bool, count: int
) -> int:
    if not is_postgres(environment.database_url or config.settings.storage.url):
        raise ConfigError(
            "--workers needs PostgreSQL, since a SQLite file has one server. Set storage.url to "
            "postgresql://…; `sayso migrate --to URL` moves your data there."
        )
    gc.enable()
    host, port = reserved.getsockname()[:2]
    # It was reserved only to see that nobody has it, and to learn which it is.
    reserved.close()
    return asyncio.run(Workers(config.path, host, port, opens_console=open_console).run(count))


async def _serve(
    config: Config,
    environment: Environment,
    reserved: socket.socket,
    open_console: bool,
    worker: Worker | None,
) -> int:
    from sayso.app import open_server

    stop, main = asyncio.Event(), asyncio.current_task()
    is_starting = True

    def shut_down(received: signal.Signals) -> None:
        if stop.is_set():
            return
        log.info("shutting down", signal=received.name)
        stop.set()
        if is_starting and main:
            main.cancel()

    startup.on_stop_signal(shut_down)
    resources = AsyncExitStack()
    if worker:
        watching = asyncio.create_task(worker.when_orphaned(partial(shut_down, signal.SIGHUP)))
        resources.callback(watching.cancel)
    host, port = reserved.getsockname()[:2]
    opening = open_server(
        config, environment, _say, _url_of(host, port), "loopback" if is_loopback(host) else "network"
    )
    try:
        server = await resources.enter_async_context(opening)
    except asyncio.CancelledError:
        return 0
    is_starting = False

    async def drain_on_stop() -> None:
        await stop.wait()
        await server.drain()

    is_speaker = worker is None or worker.is_first
    # The link signs its holder in as the admin, so it never goes where a log collector reads.
    has_link = is_speaker and sys.stdout.isatty()
    link = f"{_url_of(host, port)}/#token={await server.new_link_token()}" if has_link else None

    def greet() -> None:
        log.info("configurable-agent listening", port=port, host=host)
        if worker:
            worker.report_ready()
        if is_speaker:
            _greet(config, environment, host, port, link)
        if link and open_console:
            open_in_browser(link)

    draining = asyncio.create_task(drain_on_stop())
    # What exists now lives as long as the process, so the collector need never look at it again.
    gc.freeze()
    gc.enable()
    try:
        await listener.serve(server.api, reserved, greet, stop, environment.shutdown_timeout)
    finally:
        stop.set()
        await draining
        closing = asyncio.create_task(resources.aclose())
        closed, _ = await asyncio.wait([closing], timeout=environment.shutdown_timeout)
    if not closed:
        log.warning("shutdown wait expired, so the MCP servers are killed")
        _exit_soon()
    elif error := closing.exception():
        log.error("shutdown failed", err=error)
        return 1
    return 0


def _exit_soon() -> None:
    """Python waits for its threads, and one of them may be waiting for a database that has gone silent."""
    timer = threading.Timer(_LAST_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()


def _greet(config: Config, environment: Environment, host: str, port: int, link: str | None) -> None:
    if not is_loopback(host) and config.settings.auth is None:
        log.warning("/invoke has no authentication: whoever can reach this port can use and approve tools")
    if config.settings.agent.starters or sys.stdout.isatty():
        _say(greeting(config, environment, _url_of(host, port), link))


def _url_of(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    return f"http://{reachable}:{port}"


def _say(text: str) -> None:
    print(text, flush=True)


def _report(error: SaysoError, path: Path | None) -> None:
    """One message: a log record, or plain for a person at a terminal and where errors are not logged."""
    if sys.stderr.isatty() or os.environ.get("LOG_LEVEL", "").strip().lower() in ("fatal", "silent"):
        flush_logs()
        complain(f"sayso: {error}")
    elif isinstance(error, ConfigError):
        log.error("config load failed", err=error, **({"configPath": str(path)} if path else {}))
    elif isinstance(error, McpStartupError):
        log.error("mcp registry initialization failed", err=error)
    else:
        log.error("startup failed", err=error)

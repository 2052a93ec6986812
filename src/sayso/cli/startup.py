"""What every command that loads an agent does first, and last."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path

from sayso import __version__
from sayso.config.environment import Environment, load_dotenv, read_environment
from sayso.config.loader import Config, load_config
from sayso.telemetry.export import start_export
from sayso.telemetry.logs import configure_logs, log


def load(path: Path) -> tuple[Config, Environment]:
    load_dotenv(path, os.environ)
    environment = read_environment(os.environ)
    configure_logs(environment.log_level, environment.service_name, environment.service_version)
    return load_config(path, os.environ), environment


def start_logging() -> None:
    """Until the environment has been read and says better."""
    configure_logs("info", os.environ.get("OTEL_SERVICE_NAME") or "configurable-agent", __version__)


@contextmanager
def tracing(environment: Environment) -> Iterator[None]:
    if environment.tracing is None:
        yield
        return
    flush = start_export(environment.tracing, environment.service_name, environment.service_version)
    try:
        yield
    finally:
        # A collector that is down makes the exporter retry, and must not hold up the exit.
        flushing = threading.Thread(target=flush, daemon=True)
        flushing.start()
        flushing.join(environment.shutdown_timeout)
        if flushing.is_alive():
            log.warning("shutdown wait expired before the last spans were sent")


def printing_aside() -> AbstractContextManager[object]:
    """What a Python tool or its module prints must not mix with the command's result."""
    return redirect_stdout(sys.stderr)


def on_stop_signal(handle: Callable[[signal.Signals], object]) -> None:
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, handle, stop_signal)

"""Starting a Python script as a fork of a process that has already imported its libraries.

Imports take nine tenths of Sayso's start. The modules that draw a random mark on import are left to each
fork, so that the mark belongs to one process, as it does after an exec.
"""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from sayso.server import api

LIBRARIES = (
    "aiohttp",
    "alembic.command",
    "alembic.config",
    "dotenv.parser",
    "fastapi",
    "jsonschema_rs",
    "jwt",
    "mcp.server.mcpserver",
    "msgspec",
    "prometheus_client",
    "pydantic.v1",
    "pydantic_handlebars",
    "rich.console",
    "rich.table",
    "ruamel.yaml",
    "sqlalchemy.dialects.sqlite",
    "typer",
    "uvicorn",
    "uvloop",
    "sayso.app",
    "sayso.cli.serve",
    "sayso.server.routes",
    "sayso.store.sqlite",
    "sayso.providers.chat_completions.model",
    "sayso.server.passing",
    *(f"sayso.capabilities.{name}" for name in ("workspace", "search", "memory", "knowledge", "schedules")),
    "uvicorn.protocols.http.httptools_impl",
    *(f"sayso.server.api.{path.stem}" for path in sorted(Path(api.__file__).parent.glob("[a-z]*.py"))),
)
POSTGRES_LIBRARIES = ("sqlalchemy.dialects.postgresql.psycopg", "sayso.store.postgres.job_queue")
# Python and the libraries read variables that start like this too early for a fork to set them.
_READ_EARLY = (
    *("PYTHON", "LANG", "LC_", "TZ", "SSL", "NO_COLOR", "FORCE_COLOR"),
    *("OTEL_PROPAGATORS", "OTEL_PYTHON", "PROMETHEUS", "PYDANTIC", "ANTHROPIC_LOG", "OPENAI_LOG"),
)
_HERE = Path(__file__).parent


class ForkServer:
    def __init__(self, address, env):
        self._address, self._env = address, env

    def suits(self, env):
        return _read_early(env) == _read_early(self._env)

    def command(self, script, *arguments):
        """For a process that something else starts. That one's child is a stand-in for the fork."""
        return [sys.executable, "-IS", str(_HERE / "stand_in.py"), self._address, script, *arguments]

    async def spawn(self, script, *arguments, env, **options):
        """Like `asyncio.create_subprocess_exec`."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                stand_in = await asyncio.create_subprocess_exec(
                    *self.command(script, *arguments),
                    env=env | {"FORK_PID_FD": str(theirs.fileno())},
                    pass_fds=[theirs.fileno()],
                    **options,
                )
            ours.setblocking(False)
            pid = await asyncio.get_running_loop().sock_recv(ours, 32)
        assert pid, "the fork server is gone; its stderr says why"
        return Fork(int(pid), stand_in)


class Fork:
    """The pid and the signals are the fork's. The stand-in shares its streams, and ends as it ends."""

    def __init__(self, pid, stand_in):
        self.pid, self._stand_in = pid, stand_in

    def __getattr__(self, name):
        return getattr(self._stand_in, name)

    def send_signal(self, number):
        if self.returncode is not None:
            raise ProcessLookupError
        # The stand-in outlives the fork by a moment, in which asyncio would not complain either.
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@contextmanager
def fork_server(libraries, env):
    """Gives None except on Linux, since the system libraries of macOS do not survive a fork."""
    if sys.platform != "linux":
        yield None
        return
    # Pytest's own folders can be too deep for the address of a socket.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/forks")
        listener.listen()
        with subprocess.Popen(
            [sys.executable, "-P", _HERE / "parent.py", str(listener.fileno()), *libraries],
            # Forks keep its `sys.stdin` and `sys.stdout`, which must not believe that they can seek.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        ) as parent:
            listener.close()
            try:
                yield ForkServer(address, env)
            finally:
                parent.kill()


def _read_early(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_EARLY)}

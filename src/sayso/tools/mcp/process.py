"""A server's process, and all that it starts: they end when Sayso does, however Sayso ends."""

import asyncio
import os
import signal
from abc import ABC, abstractmethod
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import cast

from sayso.config.mcp_settings import StdioServer
from sayso.telemetry.logs import log

_STDIN, _STDOUT = 0, 1
_INHERITED = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")
_GRACE_SECONDS = 1.0
_STDERR_RECORD_BYTES = 16 * 1024
# Only Sayso holds this shell's stdin, so `read` returns when Sayso dies, even by SIGKILL.
_REAPER = 'read _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"'


class CannotStartError(Exception):
    """The message gives the cause and the fix."""


class ServerProcess(asyncio.SubprocessProtocol, ABC):
    """Its stderr becomes log records, so that Sayso's stays JSON lines and a printed secret is removed."""

    def __init__(self, server: StdioServer) -> None:
        self.server = server
        self._has_exited, self._stderr_has_ended = asyncio.Event(), asyncio.Event()
        self._unlogged = b""

    @abstractmethod
    def on_output(self, data: bytes) -> None: ...

    @abstractmethod
    def on_output_ended(self) -> None: ...

    @abstractmethod
    def on_input_closed(self, was_cut_short: bool) -> None: ...

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._spawn()
        reaper = None
        try:
            reaper = await _spawn_reaper(self._process.get_pid())
            yield
        finally:
            try:
                await self._ask_to_stop()
            finally:
                if not self._has_exited.is_set():
                    self._signal_group(signal.SIGKILL)
                if reaper:
                    with suppress(ProcessLookupError):
                        reaper.kill()
            await _within(_GRACE_SECONDS, self._has_exited, self._stderr_has_ended)
            self._process.close()
            if reaper:
                await reaper.communicate()

    async def exit_code(self, seconds: float) -> int | None:
        """None if it still runs after that long."""
        await _within(seconds, self._has_exited)
        return self._process.get_returncode()

    def set_reading(self, is_wanted: bool) -> None:
        if not self._stdout.is_closing():
            (self._stdout.resume_reading if is_wanted else self._stdout.pause_reading)()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self.stdin = cast(asyncio.WriteTransport, self._process.get_pipe_transport(_STDIN))
        self._stdout = cast(asyncio.ReadTransport, self._process.get_pipe_transport(_STDOUT))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDOUT:
            self.on_output(data)
            return
        for start in range(0, len(data), _STDERR_RECORD_BYTES):
            piece = data[start : start + _STDERR_RECORD_BYTES]
            lines, _, self._unlogged = (self._unlogged + piece).rpartition(b"\n")
            if len(self._unlogged) > _STDERR_RECORD_BYTES:
                lines, self._unlogged = lines + b"\n" + self._unlogged, b""
            self._log(lines)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDIN:
            self.on_input_closed(was_cut_short=exc is not None)
        elif fd == _STDOUT:
            self.on_output_ended()
        else:
            self._log(self._unlogged)
            self._stderr_has_ended.set()

    def process_exited(self) -> None:
        self._has_exited.set()
        # What it leaves behind may hold its stdout open, and so hide from the reader that it is gone.
        self._signal_group(signal.SIGKILL)

    async def _spawn(self) -> None:
        server = self.server
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | server.env
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                server.command,
                *server.args,
                cwd=server.cwd or None,
                env=environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CannotStartError(await asyncio.to_thread(_explain, server, error)) from None

    async def _ask_to_stop(self) -> None:
        self.stdin.close()
        if await self.exit_code(_GRACE_SECONDS) is None:
            self._signal_group(signal.SIGTERM)
            await self.exit_code(_GRACE_SECONDS)

    def _signal_group(self, signal_number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.get_pid(), signal_number)

    def _log(self, lines: bytes) -> None:
        if lines.strip():
            log.warning("MCP server stderr", server=self.server.name, text=lines.decode(errors="replace"))


def _explain(server: StdioServer, error: Exception) -> str:
    if server.cwd and not Path(server.cwd).is_dir():
        return f"its cwd {server.cwd!r} is not a folder. Create it, or correct cwd"
    if not isinstance(error, FileNotFoundError):
        return f"the command {server.command!r} cannot be run: {getattr(error, 'strerror', error)}"
    where = "does not exist" if "/" in server.command else "is not on PATH"
    fix = "Put its arguments under args" if " " in server.command else "Install it, or give its full path"
    return f"the command {server.command!r} {where}. {fix}"


async def _spawn_reaper(group: int) -> Process | None:
    try:
        return await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _REAPER, "sayso-reaper", str(group)),
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )
    except FileNotFoundError:
        log.warning("there is no /bin/sh, so an MCP server that ignores its stdin may outlive a crash")
        return None


async def _within(seconds: float, *events: asyncio.Event) -> None:
    """Before Python 3.11.3, `asyncio.timeout` does not work in a task that is being cancelled."""
    waits = [asyncio.create_task(event.wait()) for event in events if not event.is_set()]
    try:
        if waits:
            await asyncio.wait(waits, timeout=seconds)
    finally:
        for one in waits:
            one.cancel()

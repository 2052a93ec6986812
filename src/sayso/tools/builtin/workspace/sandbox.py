"""Starting a program over a workspace folder, cut off from the rest of the host."""

import asyncio
import json
import os
import shutil
import socket
import sys
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sayso.ids import new_id
from sayso.tools.base import ToolError
from sayso.tools.builtin.workspace import mounts, warden
from sayso.tools.builtin.workspace.confinement import MOUNT_POINT
from sayso.tools.builtin.workspace.folders import Folders

Limit = Literal["memory", "processes"]
_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_TEMP = "/tmp"
_MIB = 1024 * 1024
_READ_AHEAD = 64 * 1024
_ISOLATION = (
    *("--unshare-user", "--disable-userns", "--unshare-pid", "--unshare-ipc", "--unshare-uts"),
    *("--unshare-cgroup-try", "--hostname", "sandbox", "--cap-drop", "ALL", "--new-session"),
    *("--die-with-parent", "--as-pid-1", "--clearenv", "--proc", "/proc", "--dev", "/dev"),
)
_OPT_OUT = "or set workspace.sandbox: none to run commands without isolation"


@dataclass(frozen=True, slots=True)
class Exit:
    exit_code: int | None = None
    """128 and the number of a signal that ended it. None where it had to be killed."""
    limit: Limit | None = None
    """The one that it was killed for."""
    report: bytes = b""
    """What it wrote to `$SAYSO_TEST_REPORT`."""


class Sandboxed:
    """A program that has started. Read both of its outputs, or it will block on them."""

    def __init__(
        self,
        process: Process,
        stdout: asyncio.StreamReader,
        stderr: asyncio.StreamReader,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.stdin, self.stdout, self.stderr = process.stdin, stdout, stderr
        self._process, self._writer = process, writer
        self._exit = asyncio.create_task(self._hear_exit(reader))

    @property
    def has_ended(self) -> bool:
        return self._exit.done()

    def pids(self) -> list[int]:
        """As the host knows them, parents first. It blocks, and finds none without Linux's /proc."""
        return [] if self.has_ended else list(warden.descendants(self._process.pid))

    async def wait(self) -> Exit:
        """Until it has ended, and all that it started."""
        return await asyncio.shield(self._exit)

    def stop(self) -> None:
        """TERM to each of its processes, and KILL after 3 seconds."""
        if not self._writer.is_closing():
            with suppress(OSError):
                self._writer.write_eof()

    async def end(self) -> Exit:
        self.stop()
        return await self.wait()

    async def _hear_exit(self, reader: asyncio.StreamReader) -> Exit:
        try:
            told, _, report = (await reader.read()).partition(b"\n")
        except OSError:
            told = report = b""
        finally:
            self._writer.close()
            if self.stdin:
                self.stdin.close()
        return Exit(**json.loads(told), report=report) if told else Exit()


class Sandbox:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._settings = folders.settings
        self.is_isolated = self._settings.sandbox == "required"
        self._probe: asyncio.Task[str | None] | None = None

    def root_of(self, folder: Path) -> str:
        """The workspace's path as its programs see it."""
        return MOUNT_POINT if self.is_isolated else str(folder)

    async def fault(self) -> str | None:
        """Why nothing can be started on this host, with the fix."""
        if not self.is_isolated:
            return None
        self._probe = self._probe or asyncio.create_task(self._find_fault())
        return await asyncio.shield(self._probe)

    async def require(self) -> None:
        if fault := await self.fault():
            raise ToolError("no_sandbox", f"Nothing can be run on this server. {fault}")

    async def start(
        self,
        argv: Sequence[str],
        folder: Path,
        *,
        cwd: str = ".",
        network: bool = False,
        read_only: bool = False,
        stdin: bool = False,
        env: Mapping[str, str] | None = None,
        read_ahead: int = _READ_AHEAD,
    ) -> Sandboxed:
        """`cwd` is relative to the folder. `read_ahead` is the `limit` of its readers. Raises `ToolError`.

        A program that is not there does start: it says so on stderr, and exits with 127.
        """
        await self.require()
        plan = await asyncio.to_thread(self._plan, argv, folder, cwd, network, read_only, env or {})
        try:
            return await _start(plan, stdin, read_ahead)
        except OSError as error:
            raise ToolError("not_started", f"The command could not be started: {error}") from None

    async def _find_fault(self) -> str | None:
        if sys.platform != "linux":
            return f"The sandbox needs Linux. Run Sayso there, {_OPT_OUT}."
        if not await asyncio.to_thread(shutil.which, "bwrap"):
            return f"The sandbox needs bubblewrap, and bwrap is not on PATH. Install it, {_OPT_OUT}."
        try:
            plan = await asyncio.to_thread(self._plan, ["true"], None, ".", False, True, {})
            await (await _start(plan, False, _READ_AHEAD)).wait()
        except OSError as error:
            return (
                f"Bubblewrap cannot make a sandbox here ({error}). "
                f"It needs version 0.8 or later, and user namespaces. Allow those, {_OPT_OUT}."
            )
        return None

    def _plan(
        self,
        argv: Sequence[str],
        folder: Path | None,
        cwd: str,
        network: bool,
        read_only: bool,
        env: Mapping[str, str],
    ) -> dict[str, Any]:
        settings, limits = self._settings, self._settings.limits
        names = [*settings.programs, *(server.command for server in settings.language_servers.values())]
        programs = [program for program in map(mounts.find_program, names) if program]
        temp = _TEMP if self.is_isolated else f"{tempfile.gettempdir()}/{new_id('sayso')}"
        environment = {**self._environment(programs, temp), **settings.env, **env}
        launch = ["/bin/sh", "-c", warden.LAUNCHER, "sh", *argv]
        plan = {"temp": temp, "memory": limits.memory_mb * _MIB, "processes": limits.processes}
        if not self.is_isolated:
            place = str(Path(folder or "/", cwd))
            return plan | {"argv": launch, "environment": environment, "cwd": place, "options": None}

        bounded = ("--size", str(limits.temp_mb * _MIB), "--tmpfs")
        wanted = mounts.wanted_paths(programs, settings.mounts)
        options = [*_ISOLATION, *bounded, _TEMP, *bounded, "/dev/shm"]
        options += [] if network else ["--unshare-net"]
        options += mounts.mount_options(wanted, self._folders.private, self._folders.root)
        if folder:
            options += ["--ro-bind" if read_only else "--bind", str(folder), MOUNT_POINT]
            options += ["--chdir", str(Path(MOUNT_POINT, cwd))]
        # Bubblewrap leaves the kernel's settings in /proc/sys open to root, even without capabilities.
        options += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]
        # Not as bubblewrap's own environment, where LD_PRELOAD and its like would act outside the sandbox.
        options += [part for name, value in environment.items() for part in ("--setenv", name, value)]
        bubblewrap = [str(mounts.find_program("bwrap") or "bwrap"), "--args", str(warden.OPTIONS_FD)]
        return plan | {"argv": [*bubblewrap, *launch], "environment": {}, "cwd": "/", "options": options}

    def _environment(self, programs: Sequence[Path], temp: str) -> dict[str, str]:
        rest = _SYSTEM_PATH if self.is_isolated else os.get_exec_path()
        # A system folder keeps its place, or naming one program would hide the others that were named.
        own = [str(program.parent) for program in programs if str(program.parent) not in _SYSTEM_PATH]
        return {
            "PATH": os.pathsep.join(dict.fromkeys([*own, *rest])),
            "HOME": temp,
            "TMPDIR": temp,
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "PAGER": "cat",
            # Python holds back what it prints into a pipe.
            "PYTHONUNBUFFERED": "1",
            "SAYSO_TEST_REPORT": f"{temp}/{warden.REPORT_NAME}",
            **({"TZ": os.environ["TZ"]} if "TZ" in os.environ else {}),
        }


async def _start(plan: dict[str, Any], has_stdin: bool, read_ahead: int) -> Sandboxed:
    """Raises `OSError`. If it is cancelled, the closed socket tells the warden to clear up."""
    with ExitStack() as on_failure:
        with ExitStack() as given_away:
            ours, theirs = socket.socketpair()
            given_away.enter_context(theirs)
            reader, writer = await asyncio.open_unix_connection(sock=ours)
            on_failure.callback(writer.close)
            stdout, stdout_end = await _pipe(read_ahead, given_away)
            stderr, stderr_end = await _pipe(read_ahead, given_away)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", warden.__file__, str(theirs.fileno())),
                stdin=PIPE if has_stdin else DEVNULL,
                stdout=stdout_end,
                stderr=stderr_end,
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        writer.write(json.dumps(plan).encode() + b"\n")
        if not await reader.readline():
            complaint = await stderr.read()
            raise OSError(complaint.decode(errors="replace").strip()[-500:] or "it gave no reason")
        on_failure.pop_all()
    return Sandboxed(process, stdout, stderr, reader, writer)


class _PipeProtocol(asyncio.StreamReaderProtocol):
    def eof_received(self) -> bool:
        """False has uvloop close the pipe."""
        super().eof_received()
        return False


async def _pipe(read_ahead: int, given_away: ExitStack) -> tuple[asyncio.StreamReader, int]:
    """A real one: uvloop would make a socket, with which `> /dev/stderr` fails."""
    readable, writable = os.pipe()
    given_away.callback(os.close, writable)
    reader = asyncio.StreamReader(read_ahead)
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: _PipeProtocol(reader), os.fdopen(readable, "rb", buffering=0)
    )
    return reader, writable

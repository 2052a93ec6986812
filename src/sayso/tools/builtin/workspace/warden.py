"""A program that stands between Sayso and one command: it holds it to its limits, and leaves nothing of it.

It is a process of its own so that it outlives a crash of Sayso, and it imports little so that it starts fast.
Over the socket whose number is its argument, it reads a plan and answers when the command has started. It
stops the command when that socket ends. Its last words are how the command ended, and the test report.
"""

# Importing pathlib would slow the start of every command.
# ruff: noqa: PTH102, PTH110, PTH123, PTH208

import ctypes
import json
import os
import resource
import select
import signal
import socket
import stat
import sys
import time

GRACE_SECONDS = 3
REPORT_NAME = "test-report"
MAX_REPORT_BYTES = 8 * 1024 * 1024
# It runs the command once the limits are set, and tells its exit code. As a sandbox's first process it then
# stays, because its end would kill the others before their grace is over.
LAUNCHER = """echo >&3; read _ <&3 || exit; trap : TERM; exec 4>&2 2>/dev/null
(exec "$@" 2>&4 3>&- 4>&-); echo $? >&3; [ $$ != 1 ] || read _ <&3"""
OPTIONS_FD = 4
_LAUNCHER_FD = 3
_MFD_CLOEXEC = 1
_PR_SET_CHILD_SUBREAPER = 36
_WATCH_SECONDS = 0.05
_ENDING_SECONDS = 0.005
_HAS_PROC = os.path.exists("/proc/self/stat")
_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def _list(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


def _status(pid: int) -> list[bytes]:
    """The fields of proc_pid_stat(5) from the third on, or none if it is gone."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def descendants(of: int | None = None) -> dict[int, list[bytes]]:
    """The living ones with their status, parents first. By default, those of this process."""
    by_parent: dict[int, list[int]] = {}
    if not _LISTS_CHILDREN:
        for pid in map(int, filter(str.isdigit, _list("/proc"))):
            if status := _status(pid):
                by_parent.setdefault(int(status[1]), []).append(pid)
    found = [of or os.getpid()]
    for pid in found:
        found += by_parent.get(pid, ())
        for thread in _list(f"/proc/{pid}/task") if _LISTS_CHILDREN else ():
            found += map(int, _read(f"/proc/{pid}/task/{thread}/children").split())
    statuses = ((pid, _status(pid)) for pid in found[1:])
    return {pid: status for pid, status in statuses if status and (status[0] != b"Z" or status[17] != b"1")}


def _share_of_memory(pid: int, resident: int) -> int:
    for line in _read(f"/proc/{pid}/smaps_rollup").splitlines():
        if line.startswith(b"Pss:"):
            return int(line.split()[1]) * 1024
    return resident


def _signal(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def _reap() -> bool:
    """Whether any child is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


class _Command:
    def __init__(self, argv: list[str], environment: dict[str, str], options: list[str] | None) -> None:
        self.is_sandboxed = options is not None
        self._socket, theirs = socket.socketpair()
        self.line = self._socket.fileno()
        given = {_LAUNCHER_FD: theirs.detach()}
        if options is not None:
            # Not `os.memfd_create`, which a Python built for an old C library lacks, as conda's does.
            given[OPTIONS_FD] = ctypes.CDLL(None).memfd_create(b"options", _MFD_CLOEXEC)
            os.pwrite(given[OPTIONS_FD], b"".join(os.fsencode(one) + b"\0" for one in options), 0)
        self.group = os.posix_spawn(
            argv[0],
            argv,
            environment,
            file_actions=[(os.POSIX_SPAWN_DUP2, ours, number) for number, ours in given.items()],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
        for ours in given.values():
            os.close(ours)
        self.is_ready = bool(os.read(self.line, 1))
        self._helpers = list(descendants()) or [self.group]
        self.launcher = self._helpers[-1]

    def release(self, memory: int, processes: int) -> None:
        if sys.platform == "linux":
            # Not the address space: V8 and the JVM reserve far more of it than they use.
            caps = {resource.RLIMIT_DATA: memory, resource.RLIMIT_CORE: 0}
            version = tuple(int(part) for part in os.uname().release.partition("-")[0].split(".")[:2])
            # Elsewhere it would count all that the user runs.
            if self.is_sandboxed and version >= (5, 14):
                caps[resource.RLIMIT_NPROC] = processes + len(self._helpers)
            for kind, cap in caps.items():
                hard = resource.getrlimit(kind)[1]
                lower = cap if hard == resource.RLIM_INFINITY else min(cap, hard)
                resource.prlimit(self.launcher, kind, (lower, lower))
            # When the host runs out of memory, the command is to go before the server.
            with open(f"/proc/{self.launcher}/oom_score_adj", "w") as file:
                file.write("1000")
        os.write(self.line, b"\n")

    def members(self) -> dict[int, list[bytes]]:
        return {pid: status for pid, status in descendants().items() if pid not in self._helpers}

    def exceeded(self, memory: int, processes: int) -> str | None:
        members = self.members()
        if sum(int(status[17]) for status in members.values()) > processes:
            return "processes"
        resident = {pid: int(status[21]) * resource.getpagesize() for pid, status in members.items()}
        # The quick sum counts shared pages once for each process.
        if (
            sum(resident.values()) > memory
            and sum(map(_share_of_memory, resident, resident.values())) > memory
        ):
            return "memory"
        return None

    def ask_to_end(self) -> None:
        for pid in self.members() if _HAS_PROC else [-self.group]:
            _signal(pid, signal.SIGTERM)
            _signal(pid, signal.SIGCONT)

    def is_alive(self) -> bool:
        _reap()
        return bool(self.members()) if _HAS_PROC else _signal(-self.group, 0)

    def exit_code(self, seconds: float) -> int | None:
        told = os.read(self.line, 16).strip() if _is_any_readable([self.line], seconds) else b""
        return int(told) if told.isdigit() else None

    def kill(self) -> None:
        if self.is_sandboxed and self.is_ready and _reap():
            # The kernel ends a namespace with its first process, however fast the others multiply.
            _signal(self.launcher, signal.SIGKILL)
        while True:
            for pid in descendants() if _HAS_PROC else [-self.group]:
                _signal(pid, signal.SIGKILL)
            if not _reap():
                return
            time.sleep(_ENDING_SECONDS)


def _is_any_readable(descriptors: list[int], seconds: float) -> bool:
    """Not by `select`, which refuses the high numbers that a busy server hands down."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def _watch(command: _Command, stops: list[int], memory: int, processes: int) -> tuple[int | None, str | None]:
    """Its exit code, and the limit that it broke."""
    pause = _WATCH_SECONDS
    while not _is_any_readable([command.line, *stops], pause):
        began = time.process_time()
        _reap()
        if limit := command.exceeded(memory, processes):
            return None, limit
        pause = min(max(_WATCH_SECONDS, 20 * (time.process_time() - began)), 0.5)
    code = command.exit_code(0)
    command.ask_to_end()
    deadline = time.monotonic() + GRACE_SECONDS
    while command.is_alive():
        if time.monotonic() > deadline or command.exceeded(memory, processes):
            return code, None
        time.sleep(_ENDING_SECONDS * 4)
    return command.exit_code(_WATCH_SECONDS) if code is None else code, None


def _report_in(folder: int) -> bytes:
    try:
        descriptor = os.open(REPORT_NAME, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError:
        return b""
    about = os.fstat(descriptor)
    is_fit = stat.S_ISREG(about.st_mode) and about.st_size <= MAX_REPORT_BYTES
    return os.read(descriptor, MAX_REPORT_BYTES) if is_fit else b""


def _tell(sayso: int, message: dict[str, object], rest: bytes = b"") -> None:
    data = memoryview(json.dumps(message).encode() + b"\n" + rest)
    try:
        while data:
            data = data[os.write(sayso, data) :]
    except OSError:
        pass  # Sayso is gone, and the command must still be ended.


def _signalled() -> int:
    """A descriptor that becomes readable when this process is told to end."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    return readable


def main(sayso: int) -> None:
    # Whatever else it has inherited would reach the command.
    os.closerange(3, sayso)
    os.closerange(sayso + 1, max(map(int, _list("/dev/fd")), default=os.sysconf("SC_OPEN_MAX")) + 1)
    os.set_inheritable(sayso, False)
    os.set_blocking(sayso, True)
    # Keeps the numbers that the command's own descriptors get from being given out.
    while os.open(os.devnull, os.O_RDONLY) < OPTIONS_FD:
        pass
    with open(sayso, "rb", closefd=False) as lines:
        if not (line := lines.readline()).endswith(b"\n"):
            return
    plan, stops = json.loads(line), [sayso, _signalled()]
    if sys.platform == "linux":
        # Daemons then become its children, and not those of init.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.chdir(plan["cwd"])
    if plan["options"] is None:
        os.mkdir(plan["temp"], 0o700)
    command = _Command(plan["argv"], plan["environment"], plan["options"])
    try:
        if not command.is_ready:
            return
        # Held open, a sandbox's temp folder outlasts it.
        root = f"/proc/{command.launcher}/root" if command.is_sandboxed else ""
        temp = os.open(root + plan["temp"], os.O_RDONLY | os.O_DIRECTORY)
        command.release(plan["memory"], plan["processes"])
        _tell(sayso, {})
        code, limit = _watch(command, stops, plan["memory"], plan["processes"])
        command.kill()
        report = _report_in(temp)
    finally:
        command.kill()
        if not command.is_sandboxed:
            import shutil

            shutil.rmtree(plan["temp"], ignore_errors=True)
    _tell(sayso, {"exit_code": code, "limit": limit}, report)


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    except OSError as error:
        sys.exit(str(error))

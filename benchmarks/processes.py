"""Starting a server process, and reading the CPU time that it has used."""

import asyncio
import ctypes
import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.contenders.base import BenchmarkError, Endpoint, Launch
from tests.support.server import clean_environment

START_SECONDS = 60
_STOP_SECONDS = 15


@asynccontextmanager
async def serving(command: list[str], folder: Path, **environment: str) -> AsyncIterator[Endpoint]:
    """Run a program that prints its URL once it listens."""
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        cwd=folder,
        env=clean_environment(**environment),
    )
    try:
        url = b""
        with suppress(TimeoutError):
            url = await asyncio.wait_for(process.stdout.readline(), START_SECONDS)
        if not url:
            raise BenchmarkError(f"`{' '.join(command)}` did not start to listen.")
        yield Endpoint(url.decode().strip(), process.pid)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@asynccontextmanager
async def running(launch: Launch, folder: Path, log: Path) -> AsyncIterator[asyncio.subprocess.Process]:
    """Stops the program gracefully, so that its next start finds nothing to recover."""
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *launch.command,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=clean_environment(**launch.environment),
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, TimeoutError):
            process.terminate()
            await asyncio.wait_for(process.wait(), _STOP_SECONDS)
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def cpu_seconds(pid: int) -> float:
    """User and system time of all the threads of a process, without its children."""
    if sys.platform != "linux":
        times = psutil.Process(pid).cpu_times()
        return times.user + times.system
    # On Linux psutil counts in ticks of 10 ms, which is longer than some runs.
    clock = ctypes.c_int()
    if code := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise BenchmarkError(f"cannot read the CPU time of process {pid}: {os.strerror(code)}")
    return time.clock_gettime(clock.value)

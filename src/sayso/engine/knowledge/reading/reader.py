"""The server's side of the process that reads files. It starts on demand, and reads one file at a time."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress

import msgspec

from sayso.engine.knowledge.reading.cutting import cut
from sayso.engine.knowledge.reading.formats import (
    NO_PDF_READER,
    UNKNOWN_FORMAT,
    Contents,
    Format,
    Reading,
    format_of,
    reads_pdf,
)
from sayso.errors import SaysoError

# The process counts its own processor time, so that a busy machine fails no file. This is only a backstop.
_SPARE_SECONDS = 600
_INHERITED = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "HOME", "LD_LIBRARY_PATH")


class ReaderLostError(SaysoError):
    """Through no fault of the file."""


class Reader:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._process: Process | None = None

    async def read(self, name: str, data: bytes) -> Reading:
        if (kind := format_of(name)) is None:
            return Reading(fault=UNKNOWN_FORMAT)
        if kind == "pdf" and not await asyncio.to_thread(reads_pdf):
            return Reading(fault=NO_PDF_READER)
        if self._process is None or self._process.returncode is not None:
            self._process = await self._start()
        process = self._process
        try:
            async with asyncio.timeout(self._seconds + _SPARE_SECONDS):
                if answer := await _exchange(process, kind, data):
                    return await asyncio.to_thread(_reading_in, answer)
                code = await process.wait()
        except TimeoutError:
            code = -signal.SIGPROF
        await self.close()
        if code == -signal.SIGPROF:
            return Reading(
                fault=f"Reading it takes over {self._seconds:g} s. Split it, or raise knowledge.readTimeout."
            )
        # A service manager sends this to every process of a server that it stops.
        if code == -signal.SIGTERM:
            raise ReaderLostError("the process that reads files was stopped")
        return Reading(
            fault=f"The process that read it ended with code {code}. Split it, or export it again."
        )

    async def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _start(self) -> Process:
        try:
            return await asyncio.create_subprocess_exec(
                # -P keeps a file in the working folder from standing in for a module.
                *(sys.executable, "-P", "-m", f"{__package__}.worker", str(self._seconds)),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                start_new_session=True,
            )
        except OSError as error:
            raise ReaderLostError(f"no process to read files can be started: {error.strerror}") from None


async def _exchange(process: Process, kind: Format, data: bytes) -> bytes | None:
    assert process.stdin and process.stdout
    with suppress(ConnectionError, asyncio.IncompleteReadError):
        process.stdin.writelines((f"{kind} {len(data)}\n".encode(), data))
        await process.stdin.drain()
        return await process.stdout.readexactly(int(await process.stdout.readuntil()))
    return None


def _reading_in(answer: bytes) -> Reading:
    return cut(msgspec.msgpack.decode(answer, type=Contents))

"""A child process for work that cannot be cancelled in a thread, may crash, or prints."""

import asyncio
import json
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from sayso.errors import StartupError

_KEPT_STDERR_BYTES = 8 * 1024
_GRACE_SECONDS = 1.5


class Worker:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._stderr = b""
        self._watch = asyncio.create_task(self._keep_stderr_until_exit())

    @classmethod
    async def start(cls, program: str, order: dict[str, Any], environ: Mapping[str, str]) -> Self:
        """The order goes over stdin, because any user of the machine can read a command line."""
        try:
            process = await asyncio.create_subprocess_exec(
                # -P keeps a file in the working folder from standing in for a module.
                *(sys.executable, "-P", "-m", f"{__package__}.workers.{program}"),
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                env=dict(environ),
                # Ctrl-C is for Sayso, whose runs may still need the model while they finish.
                start_new_session=True,
            )
        except OSError as error:
            raise StartupError(f"Cannot start a process for the local model: {error.strerror}.") from None
        assert process.stdin
        process.stdin.write(json.dumps(order).encode() + b"\n")
        return cls(process)

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    @property
    def last_words(self) -> list[str]:
        return self._stderr.decode(errors="replace").strip().splitlines()

    async def next_report(self) -> dict[str, Any] | None:
        """None if the process ended without one."""
        assert self._process.stdout
        line = await self._process.stdout.readline()
        return dict(json.loads(line)) if line.endswith(b"\n") else None

    async def ending(self) -> str:
        """Wait for the process to end, and say how it did."""
        code = await asyncio.shield(self._watch)
        return f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"

    async def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            await asyncio.wait([self._watch], timeout=_GRACE_SECONDS)
        finally:
            if not self.has_ended:
                with suppress(ProcessLookupError):
                    self._process.kill()
        await self.ending()

    async def _keep_stderr_until_exit(self) -> int:
        assert self._process.stderr
        while data := await self._process.stderr.read(_KEPT_STDERR_BYTES):
            self._stderr = (self._stderr + data)[-_KEPT_STDERR_BYTES:]
        return await self._process.wait()

"""Somebody who follows a page at a terminal."""

import asyncio
import os
import re
import shutil
import signal
from contextlib import asynccontextmanager, suppress

from tests.support.needs import unavailable
from tests.support.server import clean_environment

_DONE = "the command has ended"
_USUAL_ADDRESS = "http://127.0.0.1:3000"


class Reader:
    def __init__(self, shell, url):
        self._shell, self._url, self._seen = shell, url, ""

    async def follow(self, block):
        """Gives what was printed, which must be what a `console` block shows."""
        printed = ""
        for command, shown in block.exchanges:
            printed += (output := await self.enter(command))
            assert not shown or fits(output, shown), f"{block}: {command}printed\n{output}"
        return printed

    async def enter(self, command):
        """In place of a word such as RUN_ID, the reader pastes the latest id of that kind."""
        command = re.sub(r"\b([A-Z]+)_ID\b", self._latest_id, command).replace(_USUAL_ADDRESS, self._url)
        self._shell.stdin.write(f"{{ {command.strip()}\n}} </dev/null\necho {_DONE}\n".encode())
        try:
            read = await asyncio.wait_for(self._shell.stdout.readuntil(f"{_DONE}\n".encode()), 60)
        except asyncio.IncompleteReadError as ended:
            raise AssertionError(f"{command}failed:\n{ended.partial.decode()}") from None
        self._seen += (output := read.decode().removesuffix(f"{_DONE}\n"))
        return output

    def _latest_id(self, placeholder):
        prefix = {"ACTIVITY": "act"}.get(placeholder[1], placeholder[1].lower())
        return re.findall(rf"\b{prefix}_[0-9a-f]{{20,}}", self._seen)[-1]


def fits(output, shown):
    """Spacing aside, and with `…` for any text within a line."""
    parts = (re.escape(part) for part in _squeezed(shown).split("…"))
    return re.fullmatch(".*".join(parts), _squeezed(output)) is not None


def _squeezed(text):
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


@asynccontextmanager
async def reading(sayso, folder=None, needs=("curl",)):
    """One shell, which any failing command ends. The pages' address stands for this server's."""
    for program in needs:
        if not shutil.which(program):
            unavailable(f"needs {program}")
    shell = await asyncio.create_subprocess_exec(
        *("bash", "-e", "-o", "pipefail"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        cwd=folder or sayso.folder,
        env=clean_environment(**sayso.env),
        limit=2**22,
        start_new_session=True,
    )
    try:
        yield Reader(shell, sayso.url)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        await shell.wait()

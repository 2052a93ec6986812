"""`sayso serve` on a terminal, which is the only place where it prints its one-time link."""

import os
import pty
import re
from contextlib import asynccontextmanager, suppress

from tests.support.server import SAYSO, clean_environment, spawn
from tests.support.waiting import eventually


@asynccontextmanager
async def serving_on_a_terminal(folder, *arguments, **env):
    """Gives the link. The log goes to `serve.log` in the folder."""
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def link():
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 65536))
        return re.search(r"(http://\S+/#token=\S+)\s", shown.decode(errors="ignore"))

    with (folder / "serve.log").open("w") as log:
        streams = {"stdin": terminal, "stdout": terminal, "stderr": log}
        process = await spawn(
            SAYSO, "serve", *arguments, cwd=folder, env=clean_environment(PORT=0, **env), **streams
        )
    try:
        yield (await eventually(link, 60))[1]
    finally:
        process.terminate()
        await process.wait()
        os.close(screen)
        os.close(terminal)

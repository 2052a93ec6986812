"""Ending what is left of commands without a sandbox, once their wardens have been killed too."""

import os
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

MARK = "SAYSO_PROCESS"
"""A variable that a command's processes inherit. A pid would not do: it may be another's by now."""
_MAX_ROUNDS = 10


def reap(marks: Collection[str]) -> None:
    """Blocks."""
    wanted = {f"{MARK}={mark}".encode() for mark in marks}
    for _ in range(_MAX_ROUNDS if wanted else 0):
        if not sum(_kill_if_marked(folder, wanted) for folder in Path("/proc").glob("[0-9]*")):
            return


def _kill_if_marked(folder: Path, wanted: set[bytes]) -> bool:
    with suppress(OSError):
        # Taken first, so that the signal can only reach the process whose variables were read.
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if sys.platform == "linux" and wanted.intersection(
                (folder / "environ").read_bytes().split(b"\0")
            ):
                # A Python built for an old kernel lacks it, as conda's does.
                if hasattr(signal, "pidfd_send_signal"):
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
                else:
                    os.kill(int(folder.name), signal.SIGKILL)
                return True
        finally:
            os.close(handle)
    return False

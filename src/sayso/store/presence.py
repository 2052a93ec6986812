"""Which of the processes that share a database are alive.

Each holds a lock on a file of its own, and the system releases that lock however the process ends.
So a call that is still running can be told, exactly and at once, from one that a crash cut off.
"""

import fcntl
import os
from pathlib import Path

from sayso.ids import new_id


class Presence:
    """Every method touches the disk, so none belongs on the event loop."""

    def __init__(self, database_path: Path) -> None:
        self._folder = database_path.with_name(f"{database_path.name}-processes")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        for other in self._folder.glob("process_*"):
            if not self.is_alive(other.name):
                other.unlink(missing_ok=True)
        self.id = new_id("process")
        # Locked before it gets its name, or another starting process could sweep it away.
        unnamed = self._folder / f".{self.id}"
        self._lock = os.open(unnamed, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        unnamed.rename(self._folder / self.id)

    def is_alive(self, process_id: str) -> bool:
        try:
            with (self._folder / process_id).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False
        return False

    def close(self) -> None:
        (self._folder / self.id).unlink(missing_ok=True)
        os.close(self._lock)

"""Which of the processes that share a data folder are alive.

Each holds a lock on a file of its own, and the system releases that lock however the process ends.
So a call that is still running can be told, exactly and at once, from one that a crash cut off.
"""

import fcntl
import os
from collections.abc import Iterable
from pathlib import Path

from sayso.ids import new_id


class ProcessLocks:
    """Every method touches the disk, so none belongs on the event loop."""

    def __init__(self, database_path: Path) -> None:
        self._folder = database_path.with_name(f"{database_path.name}-processes")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self.own_id = new_id("process")
        # Locked before it gets its name, or another process could take this one for dead.
        unnamed = self._folder / f".{self.own_id}"
        self._lock = os.open(unnamed, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        unnamed.rename(self._folder / self.own_id)

    def is_held(self, process_id: str) -> bool:
        try:
            with (self._folder / process_id).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def dead(self) -> list[str]:
        return [path.name for path in self._folder.glob("process_*") if not self.is_held(path.name)]

    def others_alive(self) -> list[str]:
        others = (path.name for path in self._folder.glob("process_*") if path.name != self.own_id)
        return list(filter(self.is_held, others))

    def forget(self, process_ids: Iterable[str]) -> None:
        for process_id in process_ids:
            (self._folder / process_id).unlink(missing_ok=True)

    def close(self) -> None:
        self.forget([self.own_id])
        os.close(self._lock)

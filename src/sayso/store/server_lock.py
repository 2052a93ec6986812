"""One server for one SQLite file. Two would each take the other's runs for crashed ones."""

import fcntl
import os
from pathlib import Path

from sayso.errors import StartupError


class ServerLock:
    """Also tells commands where the server listens. It touches the disk, so keep it off the event loop."""

    def __init__(self, database_path: Path, url: str) -> None:
        self._file = os.open(_path_of(database_path), os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._file)
            raise StartupError(
                f"another Sayso server, at {server_url(database_path)}, already uses {database_path}. "
                "Stop it first, or give this one its own SAYSO_DATA_DIR."
            ) from None
        os.ftruncate(self._file, 0)
        os.write(self._file, url.encode())

    def close(self) -> None:
        os.ftruncate(self._file, 0)
        os.close(self._file)


def server_url(database_path: Path) -> str | None:
    """Where the server that uses this database listens, or last listened before a crash."""
    try:
        return _path_of(database_path).read_text() or None
    except OSError:
        return None


def _path_of(database_path: Path) -> Path:
    return database_path.with_name(f"{database_path.name}-server")

"""One server for one SQLite file, since two could not hear of each other's commits."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from sayso.errors import StartupError
from sayso.store.location import Location


class ServerLock:
    """Also tells commands where a server listens. It touches the disk, so keep it off the event loop."""

    def __init__(self, location: Location, url: str) -> None:
        self._file = os.open(_path_of(location), os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(self._file, fcntl.LOCK_SH if location.url else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._file)
            place = f", at {other}," if (other := server_url(location)) else ""
            raise StartupError(
                f"another Sayso server{place} already uses {location}. "
                "Stop it first, or give this one its own SAYSO_DATA_DIR. Replicas need PostgreSQL."
            ) from None
        os.ftruncate(self._file, 0)
        os.write(self._file, url.encode())

    def close(self) -> None:
        # The last of several workers takes the address away.
        with suppress(BlockingIOError):
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.ftruncate(self._file, 0)
        os.close(self._file)


def server_url(location: Location) -> str | None:
    """Where a server that uses this database listens, or last listened before a crash."""
    try:
        return _path_of(location).read_text() or None
    except OSError:
        return None


def _path_of(location: Location) -> Path:
    return location.path.with_name(f"{location.path.name}-server")

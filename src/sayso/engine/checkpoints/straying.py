"""Work without a thread, on a replica that is not its folder's home."""

import asyncio
import fcntl
import os
import time
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from sayso.engine.chores.waiting import commit_eventually
from sayso.store import homes
from sayso.store.store import Store

_LOCKS = 256
_LOCK_SECONDS = 5
_POLL_SECONDS = 0.01


async def begin(store: Store, work_id: str, folder: str) -> None:
    """From now on, the home is not sure that a change in the folder is its own command's."""
    await store.transact(lambda tx: homes.begin_stray(tx.connection, work_id, folder, store.presence.id))


async def end(store: Store, work_id: str) -> None:
    await commit_eventually(store, lambda tx: homes.end_stray(tx.connection, work_id))


@asynccontextmanager
async def turn_to_write(root: Path, folder: str) -> AsyncIterator[None]:
    """Keeps other replicas from writing between a file tool's last look at a file and its own write.

    It does without where the disk has no locks, or the holder may be frozen.
    """
    path = root / ".locks" / str(zlib.crc32(folder.encode()) % _LOCKS)
    locking = asyncio.ensure_future(asyncio.to_thread(_lock, path))
    try:
        deadline = time.monotonic() + _LOCK_SECONDS
        with suppress(OSError):
            while await asyncio.shield(locking) is None and time.monotonic() < deadline:
                await asyncio.sleep(_POLL_SECONDS)
                locking = asyncio.ensure_future(asyncio.to_thread(_lock, path))
        yield
    finally:
        locking.add_done_callback(_unlock)


def _lock(path: Path) -> int | None:
    """None if somebody else has it."""
    path.parent.mkdir(exist_ok=True)
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return descriptor


def _unlock(locking: asyncio.Future[int | None]) -> None:
    if not (locking.cancelled() or locking.exception()) and (descriptor := locking.result()) is not None:
        locking.get_loop().run_in_executor(None, os.close, descriptor)

"""SQLite behind one writer thread. Work that waits together is committed together."""

import asyncio
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError, IntegrityError, OperationalError

from sayso.errors import StartupError, StoreUnavailableError
from sayso.store.migrations import migrate
from sayso.store.prepared import run_sql

T = TypeVar("T")

_MAX_WAITING = 10_000
_MAX_BATCH = 256
_READERS = 2
_OVERLOADED = "the database takes no more work at the moment"
_LOCK_WAIT_SECONDS = 5


@dataclass(slots=True)
class _Job:
    work: Callable[[Connection], Any]
    future: asyncio.Future[Any]
    committed: Callable[[], None] | None
    value: Any = None
    error: Exception | None = None


class Database:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._readers = ThreadPoolExecutor(_READERS, thread_name_prefix="database-reader")
        self._idle_readers: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._reads_waiting = 0
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closed = False
        self._writer = threading.Thread(target=self._write, name="database", daemon=True)
        self._writer.start()

    @classmethod
    async def open(cls, path: Path) -> "Database":
        try:
            return cls(await asyncio.to_thread(_connect, path))
        except (DBAPIError, sqlite3.Error, OSError) as error:
            raise StartupError(
                f"cannot open the database {path}: {getattr(error, 'orig', error)}. "
                "Repair or restore the file, or set SAYSO_DATA_DIR to another folder."
            ) from None

    def transact(
        self, work: Callable[[Connection], T], committed: Callable[[], None] | None = None
    ) -> asyncio.Future[T]:
        """Run `work` on the writer thread, and resolve once it is on disk.

        Work runs in the order of these calls, even if its caller is cancelled. It may be run a second
        time after a rollback, so it must change nothing but the database. `committed` is called on the
        event loop, in the order of the commits, and also for a caller that was cancelled.
        """
        future: asyncio.Future[T] = self._loop.create_future()
        if self._closed or self._jobs.qsize() >= _MAX_WAITING:
            self._loop.call_soon(
                _resolve, [_Job(work, future, None, error=StoreUnavailableError(_OVERLOADED))]
            )
        else:
            self._jobs.put(_Job(work, future, committed))
        return future

    async def read(self, work: Callable[[Connection], T]) -> T:
        """Run `work` on one snapshot, beside the writer. It sees every commit that has resolved."""
        if self._closed or self._reads_waiting >= _MAX_WAITING:
            raise StoreUnavailableError(_OVERLOADED)
        self._reads_waiting += 1
        try:
            return await self._loop.run_in_executor(self._readers, self._read, work)
        except OperationalError as error:
            raise StoreUnavailableError(f"the database could not be read: {error.orig}") from None
        finally:
            self._reads_waiting -= 1

    def _read(self, work: Callable[[Connection], T]) -> T:
        try:
            connection = self._idle_readers.get_nowait()
        except queue.Empty:
            connection = self._connection.engine.connect()
        try:
            connection.exec_driver_sql("BEGIN")
            return work(connection)
        finally:
            connection.rollback()
            self._idle_readers.put(connection)

    async def close(self) -> None:
        self._closed = True
        self._jobs.put(None)
        await asyncio.to_thread(self._writer.join)

    def _write(self) -> None:
        closing = False
        while not closing:
            taken = [self._jobs.get()]
            while len(taken) < _MAX_BATCH and not self._jobs.empty():
                taken.append(self._jobs.get())
            closing = taken[-1] is None
            if batch := [job for job in taken if job]:
                self._commit(batch)
                self._loop.call_soon_threadsafe(_resolve, batch)
        self._readers.shutdown()
        while not self._idle_readers.empty():
            self._idle_readers.get().close()
        self._connection.close()

    def _commit(self, batch: list[_Job]) -> None:
        connection = self._connection
        try:
            run_sql(connection, "BEGIN IMMEDIATE", [])
            for job in batch:
                job.value = job.work(connection)
            run_sql(connection, "COMMIT", [])
        except Exception as error:
            with suppress(DBAPIError):
                run_sql(connection, "ROLLBACK", [])
            if isinstance(error, DBAPIError) and not isinstance(error, IntegrityError):
                for job in batch:
                    job.error = StoreUnavailableError(f"the database could not commit: {error.orig}")
            elif len(batch) == 1:
                batch[0].error = error
            else:
                # The fault lies with one job, so each gets a transaction of its own.
                for job in batch:
                    self._commit([job])


def _resolve(batch: list[_Job]) -> None:
    for job in batch:
        if job.committed and not job.error:
            job.committed()
        if job.future.cancelled():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.value)


def _connect(path: Path) -> Connection:
    # Opening and closing an existing file would drop the locks that SQLite holds on it in this process.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"isolation_level": None, "check_same_thread": False, "timeout": _LOCK_WAIT_SECONDS},
        poolclass=NullPool,
        hide_parameters=True,
    )
    connection = engine.connect()
    try:
        _enable_wal(connection)
        connection.exec_driver_sql("PRAGMA synchronous=FULL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        migrate(connection)
        connection.commit()
    except BaseException:
        connection.close()
        raise
    return connection


def _enable_wal(connection: Connection) -> None:
    """SQLite does not wait for the lock that this needs, which two first starts at once contend for."""
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()
            return
        except DBAPIError as error:
            if "locked" not in str(error.orig) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)

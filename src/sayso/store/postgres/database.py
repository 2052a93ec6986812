"""The writer's connection: taking turns on it, waiting on it while there is no work, and replacing it.

PostgreSQL hands a connection its notifications in the order of the commits, its own among them. So the
`Listener` uses it too, and this process learns of its own commits and of everybody else's in one order.
"""

import asyncio
import queue
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self, TypeVar

import psycopg
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from sayso.store import secrets
from sayso.store.bus import Bus
from sayso.store.database import Database, Job, cause_of
from sayso.store.location import Location
from sayso.store.postgres import connecting, leases
from sayso.store.postgres.listener import Listener
from sayso.store.postgres.roll import Roll
from sayso.store.prepared import run_sql
from sayso.store.process_locks import ProcessLocks
from sayso.telemetry.logs import log

T = TypeVar("T")

_READERS = 4
_RECONNECT_SECONDS = 0.25
_SECONDS_BETWEEN_SENDS = 0.02
# Bad data, a broken constraint, a bad statement, and a value past a limit.
_FAULTS_OF_ONE = ("22", "23", "42", "54")
_READ_ONLY = "25006"


class PostgresDatabase(Database):
    bus: Bus
    presence: Roll

    def __init__(
        self, engine: Engine, first: Connection, channel: str, locks: ProcessLocks, lease: float
    ) -> None:
        self._engine = engine
        self._connection: Connection | None = None
        self._spare: Connection | None = first
        self._locks = locks
        self._lease = lease
        self._alarm, self._alarm_button = socket.socketpair()
        self._alarm_button.setblocking(False)
        self._is_asleep = False
        self._used_at = self._sent_at = 0.0
        self._has_rejoined = False
        self.bus = Bus(self._wake_writer)
        self._listener = Listener(channel, self.bus)
        super().__init__(Roll(self, engine, locks, lease), _READERS)

    @classmethod
    async def open(cls, location: Location, lease: float) -> Self:
        try:
            database = cls(*await asyncio.to_thread(_prepare, location, lease), lease)
        except (DBAPIError, OSError) as error:
            raise connecting.cannot_open(location, error) from None
        try:
            await database.presence.join()
        except BaseException:
            await database.close()
            raise
        return database

    async def tally(self, work: Callable[[Connection], T]) -> T:
        # Other replicas may be waiting for a row that it has locked.
        begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 500"
        return await self._beside_writer(partial(run_sql, sql=begin), work)

    async def close(self) -> None:
        await self.presence.leave()
        await super().close()

    def _submit(self, job: Job | None) -> None:
        super()._submit(job)
        self._wake_writer()

    def _wake_writer(self) -> None:
        if self._is_asleep:
            self._is_asleep = False
            with suppress(OSError):
                self._alarm_button.send(b".")

    def _next_job(self) -> Job | None:
        while True:
            with suppress(queue.Empty):
                return self._jobs.get_nowait()
            try:
                self._idle()
            except (DBAPIError, psycopg.Error) as error:
                self._drop(error)
                with suppress(queue.Empty):
                    return self._jobs.get(timeout=_RECONNECT_SECONDS)

    def _idle(self) -> None:
        """Listen until there may be something to do. A connection that is silent for long is tried out."""
        connection, now = self._connected(), time.monotonic()
        send_at, ping_at = self._sent_at + _SECONDS_BETWEEN_SENDS, self._used_at + self._lease / 2
        if self.bus.unsent and now >= send_at:
            self._send_unsent(connection)
        elif now >= ping_at:
            self._used_at = now
            run_sql(connection, "SELECT")
        else:
            self._sleep(connection, send_at - now, ping_at - now)
        self._listener.collect(connection)
        self._listener.deliver_all()

    def _sleep(self, connection: Connection, until_sending: float, until_ping: float) -> None:
        wire, poll = connecting.driver_of(connection).pgconn, select.poll()
        poll.register(self._alarm, select.POLLIN)
        poll.register(wire.socket, select.POLLIN)
        self._is_asleep = True
        seconds = 0 if not self._jobs.empty() else until_sending if self.bus.unsent else until_ping
        ready = dict(poll.poll(max(seconds, 0) * 1000))
        self._is_asleep = False
        if self._alarm.fileno() in ready:
            self._alarm.recv(4096)
        if wire.socket in ready:
            wire.consume_input()

    def _connected(self) -> Connection:
        if self._connection is None:
            is_first, connection, self._spare = bool(self._spare), self._spare or self._engine.connect(), None
            self._connection = connection
            run_sql(connection, _limits(self._lease))
            self._listener.listen_on(connection)
            self._used_at = time.monotonic()
            if not is_first:
                log.info("the database is back")
                self.bus.unsent.clear()
                self._loop.call_soon_threadsafe(self.bus.report_gap)
        return self._connection

    def _drop(self, cause: BaseException) -> None:
        if self._connection is not None:
            log.warning("the connection to the database is lost", cause=cause_of(cause))
            self._listener.deliver_all()
            self._connection.invalidate()
            self._connection = None

    def _begin(self) -> Connection:
        if self._connection is not None:
            try:
                return self._take_turn(self._connection)
            except DBAPIError as error:
                if not self._is_lost(error):
                    raise
                self._drop(error)
        return self._take_turn(self._connected())

    def _take_turn(self, connection: Connection) -> Connection:
        self.bus.attached = []
        if self.bus.unsent:
            self._send_unsent(connection)
        self._used_at = time.monotonic()
        self._has_rejoined |= leases.begin_under_lease(connection, self.presence.id, self._lease)
        self._listener.deliver_all()
        return connection

    def _end(self) -> None:
        assert self._connection is not None
        news = self._listener.statements_for(self.presence.id, self.bus.attached)
        run_sql(self._connection, f"{news}COMMIT")
        self._listener.collect(self._connection)
        if self._has_rejoined:
            self._has_rejoined = False
            self._loop.call_soon_threadsafe(self.presence.note_rejoining)

    def _roll_back(self, cause: Exception) -> None:
        if self._connection is None or self._is_lost(cause):
            return self._drop(cause)
        try:
            run_sql(self._connection, "ROLLBACK")
        except DBAPIError as error:
            self._drop(error)

    def _is_lost(self, error: Exception) -> bool:
        """Also one that leads to a standby. After a failover, a new one may find the new primary."""
        connection = self._connection
        if connection is None or connection.invalidated or _state_of(error) == _READ_ONLY:
            return True
        return connecting.driver_of(connection).closed

    def _is_fault_of_one(self, error: DBAPIError) -> bool:
        return _state_of(error).startswith(_FAULTS_OF_ONE)

    def _report(self, batch: list[Job]) -> None:
        self._listener.deliver_until_own_commit()
        super()._report(batch)
        self._listener.deliver_all()

    def _send_unsent(self, connection: Connection) -> None:
        messages = [self.bus.unsent.popleft() for _ in range(len(self.bus.unsent))]
        self._used_at = self._sent_at = time.monotonic()
        run_sql(connection, self._listener.statements_for(self.presence.id, messages))

    def _disconnect(self) -> None:
        for connection in filter(None, (self._connection, self._spare)):
            connection.invalidate()
        self._alarm.close()
        self._alarm_button.close()
        self._locks.close()

    def _connect_reader(self) -> Connection:
        return self._engine.connect()

    def _begin_reading(self, connection: Connection) -> None:
        run_sql(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")


def _prepare(location: Location, lease: float) -> tuple[Engine, Connection, str, ProcessLocks]:
    locks = ProcessLocks(location.path)
    try:
        connection = (engine := connecting.engine_for(location, locks.own_id)).connect()
    except BaseException:
        locks.close()
        raise
    try:
        run_sql(connection, f"SET idle_in_transaction_session_timeout = {round(max(lease, 10) * 500)}")
        connecting.begin_migrated(connection)
        # Any role in the database may listen on a channel whose name it knows.
        channel = f"sayso {secrets.get_or_create(connection, 'channel')}"
        leases.renew(connection, locks.own_id, lease)
        run_sql(connection, "COMMIT")
    except BaseException:
        connection.invalidate()
        locks.close()
        raise
    return engine, connection, channel, locks


def _state_of(error: Exception) -> str:
    return getattr(getattr(error, "orig", None), "sqlstate", None) or ""


def _limits(lease: float) -> str:
    """A process that freezes in its turn loses it well before anybody's wait for a turn runs out."""
    idle, waiting = round(lease * 500), round(lease * 1500)
    return f"SET idle_in_transaction_session_timeout = {idle}; SET lock_timeout = {waiting}"

"""The notifications that reach the writer's connection, handed to the bus in the order of the commits."""

import asyncio
from collections.abc import Callable
from functools import partial

from psycopg.pq import PGnotify
from sqlalchemy import Connection

from sayso.store.bus import Bus, Message
from sayso.store.postgres import envelopes
from sayso.store.postgres.connecting import driver_of
from sayso.store.prepared import run_sql

QUEUE_CHANNEL = "sayso_wakeups"
"""PgQueuer's. What it says there reaches the bus under the same name."""


class Listener:
    """It is made on the event loop, and used on the writer thread."""

    def __init__(self, channel: str, bus: Bus) -> None:
        self._channel = channel
        self._bus = bus
        self._loop = asyncio.get_running_loop()
        self._assembler = envelopes.Assembler()
        self._backend_pid = 0
        self._heard: list[Callable[[], None] | None] = []
        """Deliveries that are due. None stands where this process's own commit came."""

    def listen_on(self, connection: Connection) -> None:
        self._assembler = envelopes.Assembler()
        driver_of(connection).pgconn.notify_handler = self._hear
        [(self._backend_pid,)], _ = run_sql(connection, "SELECT pg_backend_pid()")
        run_sql(connection, f'LISTEN "{self._channel}"; LISTEN {QUEUE_CHANNEL}')

    def statements_for(self, sender: str, messages: list[Message]) -> str:
        """Those that tell every listener. The channel and the pieces hold no quotes."""
        pieces = envelopes.pieces_of(sender, messages) if messages else []
        return "".join(f"NOTIFY \"{self._channel}\", '{piece}'; " for piece in pieces)

    def collect(self, connection: Connection) -> None:
        wire = driver_of(connection).pgconn
        while notification := wire.notifies():
            self._hear(notification)

    def deliver_all(self) -> None:
        self._deliver(len(self._heard))

    def deliver_until_own_commit(self) -> None:
        self._deliver(self._heard.index(None) if None in self._heard else len(self._heard))

    def _deliver(self, count: int) -> None:
        for delivery in filter(None, self._heard[:count]):
            self._loop.call_soon_threadsafe(delivery)
        del self._heard[:count]

    def _hear(self, notification: PGnotify) -> None:
        if notification.relname == QUEUE_CHANNEL.encode():
            self._heard.append(partial(self._bus.deliver, "", [(QUEUE_CHANNEL, notification.extra)]))
            return
        try:
            if whole := self._assembler.add(notification.extra):
                # By the connection, since a commit on one that broke can still land, and is news then.
                is_own = notification.be_pid == self._backend_pid
                self._heard.append(None if is_own else partial(self._bus.deliver, *whole))
        except ValueError:
            self._heard.append(self._bus.report_gap)

"""PgQueuer, on a connection for its statements and the writer's connection for its notifications.

Its own driver would listen on the same connection, where each statement then waits for up to a second.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

import psycopg
from pgqueuer import Job, PsycopgDriver, Queries, QueueManager
from pgqueuer.adapters.persistence import qb
from pgqueuer.domain.settings import DBSettings, Durability
from pgqueuer.ports.driver import NotifyCallback
from pgqueuer.types import Channel

from sayso.store.location import Location
from sayso.store.postgres.connecting import parameters_of
from sayso.store.postgres.listener import QUEUE_CHANNEL
from sayso.store.store import Store

_ENTRYPOINT = "advance"
_SETTINGS = DBSettings(
    prefix="sayso_", db_schema=None, channel=Channel(QUEUE_CHANNEL), durability=Durability.volatile
)
_STALE = timedelta(seconds=10)
_CLEARING_SECONDS = 600

# It reports each try at a database that is away, with a traceback. Sayso says so once.
logging.getLogger("pgqueuer").setLevel(logging.CRITICAL)


class _Driver(PsycopgDriver):
    def __init__(self, connection: psycopg.AsyncConnection[Any], callbacks: list[NotifyCallback]) -> None:
        super().__init__(connection)
        self._callbacks = callbacks

    async def add_listener(self, channel: str, callback: NotifyCallback) -> None:
        self._callbacks[:] = [callback]


class JobQueue:
    def __init__(self, store: Store, location: Location) -> None:
        assert store.bus
        self._presence = store.presence
        self._parameters = parameters_of(location, store.presence.id)
        self._callbacks: list[NotifyCallback] = []
        self._manager: QueueManager | None = None
        store.bus.listen(QUEUE_CHANNEL, self._hear)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with await psycopg.AsyncConnection.connect(autocommit=True, **self._parameters) as connection:
            self._queries = Queries(
                _Driver(connection, self._callbacks),
                qb.QueryBuilderEnvironment(_SETTINGS),
                qb.QueryQueueBuilder(_SETTINGS),
                qb.QuerySchedulerBuilder(_SETTINGS),
            )
            await self._queries.upgrade()
            yield

    async def add(self, run_ids: list[str]) -> None:
        count = len(run_ids)
        await self._queries.enqueue(
            [_ENTRYPOINT] * count,
            [run_id.encode() for run_id in run_ids],
            [0] * count,
            dedupe_key=[*run_ids],
            on_conflict="skip",
        )

    async def take_each(self, take: Callable[[str], None]) -> None:
        manager = self._manager = QueueManager(self._queries, _SETTINGS.channel)

        @manager.entrypoint(_ENTRYPOINT)
        async def advance(job: Job) -> None:
            take((job.payload or b"").decode())

        clearing = asyncio.create_task(self._keep_log_short())
        try:
            await manager.run(
                heartbeat_timeout=_STALE,
                shutdown_on_listener_failure=True,
                log_aggregation_interval=timedelta(),
            )
        finally:
            clearing.cancel()
            self._callbacks.clear()
            await asyncio.gather(clearing, return_exceptions=True)

    def stop_taking(self) -> None:
        if self._manager:
            self._manager.shutdown.set()

    async def _keep_log_short(self) -> None:
        while True:
            if self._presence.leads:
                await self._queries.clear_queue_log(_ENTRYPOINT)
            await asyncio.sleep(_CLEARING_SECONDS)

    def _hear(self, _: str, payload: bytes) -> None:
        for callback in self._callbacks:
            callback(payload.decode())

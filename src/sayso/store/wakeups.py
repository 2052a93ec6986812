"""Handing runs out to whichever replica is first to ask.

A wake-up is only a hint. One that is lost or doubled does no harm, since the run's row says who may take it.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from sayso.store.database import cause_of
from sayso.store.location import Location
from sayso.store.store import Store
from sayso.telemetry.logs import log

if TYPE_CHECKING:
    from sayso.store.postgres.job_queue import JobQueue

_MAX_UNSENT = 10_000
_RETRY_SECONDS = 1
_FLUSH_SECONDS = 2


class Wakeups:
    """A server that is alone, as it always is on SQLite, never opens the queue: `serve` waits for a peer."""

    def __init__(self, store: Store, location: Location) -> None:
        self._store = store
        self._location = location
        self._unsent: set[str] = set()
        self._has_unsent = asyncio.Event()
        self._is_flushed = asyncio.Event()
        self._is_taking = True
        self._queue: JobQueue | None = None

    def hand_out(self, run_id: str) -> None:
        if len(self._unsent) < _MAX_UNSENT:
            self._unsent.add(run_id)
            self._has_unsent.set()
            self._is_flushed.clear()

    def stop_taking(self) -> None:
        self._is_taking = False
        if self._queue:
            self._queue.stop_taking()

    async def flush(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_FLUSH_SECONDS):
                if self._unsent:
                    await self._is_flushed.wait()

    async def serve(self, take: Callable[[str], None]) -> None:
        await self._store.presence.until(lambda: self._store.presence.peers)
        module = await asyncio.to_thread(import_module, "sayso.store.postgres.job_queue")
        queue = self._queue = module.JobQueue(self._store, self._location)
        has_failed = False
        while True:
            try:
                async with queue.connected(), asyncio.TaskGroup() as tasks:
                    has_failed = False
                    if self._is_taking:
                        tasks.create_task(queue.take_each(take))
                    tasks.create_task(self._send(queue))
            except* Exception as errors:
                if not has_failed:
                    log.warning("the queue of wake-ups is opened again", cause=cause_of(errors.exceptions[0]))
                has_failed = True
            await asyncio.sleep(_RETRY_SECONDS)

    async def _send(self, queue: "JobQueue") -> None:
        while await self._has_unsent.wait():
            await queue.add(sent := list(self._unsent))
            self._unsent.difference_update(sent)
            if not self._unsent:
                self._has_unsent.clear()
                self._is_flushed.set()

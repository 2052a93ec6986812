"""The task that watches the time. All that it acts on is in the store, so it may be cut off anywhere."""

import asyncio
from functools import partial

from sayso import events
from sayso.engine.chores.waiting import keep_looking
from sayso.engine.schedules import firing, status
from sayso.engine.schedules.firing import Firing
from sayso.errors import StoreUnavailableError
from sayso.ids import now_ms
from sayso.store.news import News, ResourceChange
from sayso.store.schedules import schedules
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log

_TICK_SECONDS = 0.5
"""It never sleeps until a due time, since the clock may be set, or the machine suspended, meanwhile."""
_STATUSES: dict[type, str] = {
    events.RunStarted: "running",
    events.RunResumed: "running",
    events.RunPaused: "waiting",
    events.RunCompleted: "ended",
    events.RunFailed: "ended",
}


class Clock:
    def __init__(self, store: Store, engine: Firing) -> None:
        self._store = store
        self._engine = engine
        self._news = asyncio.Event()
        self._may_have_lost_threads = True

    async def keep_time(self) -> None:
        self._store.after_any_commit.append(self._on_commit)
        try:
            await keep_looking(self._tick, self._news, "schedules could not be looked at")
        finally:
            self._store.after_any_commit.remove(self._on_commit)

    def _on_commit(self, news: News) -> None:
        if news.deleted_threads:
            self._may_have_lost_threads = True
            self._news.set()
        if any(one.kind == "schedule" for one in news.resource_changes):
            self._news.set()

    async def _tick(self) -> float:
        store = self._store
        look_for_threads, self._may_have_lost_threads = self._may_have_lost_threads, False
        orphans = await store.read(firing.without_thread) if look_for_threads else []
        if orphans:
            await store.transact(firing.pause_without_thread)
        ended, due = await store.read(
            lambda connection: (
                firing.ended_fires(connection),
                firing.needing_attention(connection, now_ms()),
            )
        )
        if ended:
            await store.transact(firing.settle)
        await asyncio.gather(*map(self._attend, due))
        return _TICK_SECONDS

    async def _attend(self, schedule_id: str) -> None:
        try:
            await self._store.transact(partial(self._engine.attend, schedule_id=schedule_id))
        except StoreUnavailableError:
            pass
        except Exception as error:
            # It would stay due for ever, ahead of the others.
            log.error("a schedule could not fire, and is paused", scheduleId=schedule_id, err=error)
            await self._store.transact(
                lambda tx: status.pause(tx, schedules.get(tx.connection, schedule_id), "fault")
            )


def announce_runs(transaction: Transaction) -> None:
    for run, fact in transaction.facts:
        if run.schedule and not run.ancestry and (shown := _STATUSES.get(type(fact))):
            news = ResourceChange(run.tenant, run.user, None, "schedule", run.schedule.id, shown)
            transaction.resource_changes.append(news)

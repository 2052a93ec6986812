"""Running the cycles that are due, one at a time for each scope."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from sqlalchemy import ColumnElement, Connection, func, select, update

from sayso.config.memory_settings import MemorySettings
from sayso.engine.chores.bell import Bell
from sayso.engine.chores.waiting import keep_looking
from sayso.engine.memory import cycle_log, observer, reflector
from sayso.engine.memory.asking import Scribe
from sayso.engine.run import Agent
from sayso.events import MemoryOperation
from sayso.ids import now_ms
from sayso.store import memory
from sayso.store.memory import SHARED, Cycle, Mark, marks
from sayso.store.runs import Thread, threads
from sayso.store.store import Store, Transaction
from sayso.store.tables import memory as tables
from sayso.telemetry.logs import log

_MAX_AT_ONCE = 8
_CLAIM_MS = 15 * 60_000
"""A thread whose turn comes to no end, say for a fault of the database, is due again after this."""
_SECONDS_BETWEEN_LOOKS = 0.1

_Key = tuple[str, str, str]


class Worker:
    def __init__(self, settings: MemorySettings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._locks: dict[_Key, asyncio.Lock] = {}
        self._users: Counter[_Key] = Counter()
        self._tasks: dict[_Key, asyncio.Task[None]] = {}
        self._has_stale_claims = True
        self.news = asyncio.Event()
        self._nudges = Bell(store, "memory due", self.news.set)
        self._claims_dropped = Bell(store, "memory claims dropped", self._doubt_claims)

    async def work_forever(self, agent: Agent) -> None:
        self._has_stale_claims = True
        try:
            await keep_looking(
                partial(self._start_due, agent), self.news, "memory could not start its cycles"
            )
        finally:
            for task in self._tasks.values():
                task.cancel()
            self._claims_dropped.ring()

    def may_be_running(self, cycle: Cycle) -> bool:
        """For one that this process has started."""
        scope = SHARED if self._settings.scope == "user" else cycle.thread_id
        return (cycle.tenant, cycle.owner, scope) in self._locks

    async def catch_up(self, scribe: Scribe, count: int) -> None:
        """For a turn that cannot go on until that many messages are observed. It waits out no backoff."""
        store, thread = scribe.agent.store, scribe.thread
        failed = partial(cycle_log.failures, thread=thread, operation="observe", scope=thread.id)
        async with self._holding(self._key_of(thread)):
            while cycle_log.retry_at(await store.read(failed)) <= now_ms():
                await self._wait_for_other_replicas(scribe, count)
                mark, stretch = await store.read(partial(observer.look, scribe=scribe))
                if mark.observed_count >= count or not (stretch and stretch.entries):
                    break
                if not await observer.observe(scribe, stretch):
                    break
        await self.nudge(scribe)

    async def nudge(self, scribe: Scribe) -> None:
        await scribe.agent.store.transact(partial(make_due, thread_id=scribe.thread.id))
        self._nudges.ring()

    def _doubt_claims(self) -> None:
        self._has_stale_claims = True
        self.news.set()

    async def _reopen_claims(self) -> None:
        """Nobody may be attending to them. A thread that is due too early is merely looked at."""
        if self._has_stale_claims:
            self._has_stale_claims = False
            try:
                await self._store.transact(_bring_forward)
            except Exception:
                self._has_stale_claims = True
                raise

    async def _wait_for_other_replicas(self, scribe: Scribe, enough: int | None = None) -> None:
        """Or until one has observed enough messages."""

        def must_wait(connection: Connection) -> bool:
            if enough is not None and memory.mark_of(connection, scribe.thread).observed_count >= enough:
                return False
            return scribe.is_busy_elsewhere(connection)

        while await self._store.read(must_wait):  # noqa: ASYNC110
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    async def _start_due(self, agent: Agent) -> float | None:
        """Gives the seconds until the next thread is due."""
        await self._reopen_claims()
        while len(self._tasks) < _MAX_AT_ONCE:
            free = (~_of_key(key) for key in self._tasks)
            query = marks.all.where(marks.c.due_at.is_not(None), *free).order_by(marks.c.due_at).limit(1)
            mark = next(await agent.store.read(partial(marks.fetch, query=query)), None)
            if mark is None or mark.due_at is None:
                break
            if mark.due_at > now_ms():
                return (mark.due_at - now_ms()) / 1000
            claim = now_ms() + _CLAIM_MS
            if thread := await agent.store.transact(partial(_claim, mark=mark, until=claim)):
                key, scribe = self._key_of(thread), Scribe.of(self._settings, agent, thread)
                self._tasks[key] = asyncio.create_task(self._attend(key, scribe, claim))
                self._tasks[key].add_done_callback(partial(self._release, key))
        return None

    def _release(self, key: _Key, _: asyncio.Task[None]) -> None:
        del self._tasks[key]
        self.news.set()

    async def _attend(self, key: _Key, scribe: Scribe, claim: int) -> None:
        """One cycle of each kind at most, so that a turn which waits for the scope gets it soon."""
        try:
            async with self._holding(key):
                await self._wait_for_other_replicas(scribe)
                due = [await self._observe(scribe)]
            for scope in dict.fromkeys((scribe.thread.id, key[2])):
                async with self._holding(key):
                    due.append(await self._reflect(scribe, scope))
            again = min(filter(None, due), default=None)
            still_claimed = update(tables.marks).where(
                marks.c.id == scribe.thread.id, marks.c.due_at == claim
            )
            await scribe.agent.store.transact(
                lambda transaction: transaction.connection.execute(still_claimed.values(due_at=again)).close()
            )
        except Exception as error:
            log.error("memory could not attend to a thread", threadId=scribe.thread.id, err=error)

    async def _observe(self, scribe: Scribe) -> int | None:
        """This and its like give the time at which to look again."""
        store = scribe.agent.store
        mark, stretch = await store.read(partial(observer.look, scribe=scribe))
        await store.transact(partial(_note_backlog, scribe, mark, stretch.tokens if stretch else 0))
        if not (stretch and stretch.entries and scribe.can_write):
            return None
        if not (mark.urged_at or stretch.has_more or stretch.tokens >= scribe.thresholds.fifth):
            return None
        cycle = partial(observer.observe, scribe, stretch)
        return await _with_backoff(scribe, "observe", scribe.thread.id, mark.urged_at, cycle)

    async def _reflect(self, scribe: Scribe, scope: str) -> int | None:
        read = await scribe.agent.store.read(partial(reflector.due_notes, scribe=scribe, scope=scope))
        if not (read and scribe.can_write):
            return None
        cycle = partial(reflector.reflect, scribe, scope, read)
        return await _with_backoff(scribe, "reflect", scope, None, cycle)

    def _key_of(self, thread: Thread) -> _Key:
        return thread.tenant, thread.owner, SHARED if self._settings.scope == "user" else thread.id

    @asynccontextmanager
    async def _holding(self, key: _Key) -> AsyncIterator[None]:
        self._users[key] += 1
        try:
            async with self._locks.setdefault(key, asyncio.Lock()):
                yield
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key], self._locks[key]


def make_due(transaction: Transaction, thread_id: str) -> None:
    if thread := threads.find(transaction.connection, thread_id):
        memory.change_mark(transaction.connection, thread, due_at=transaction.now)


def _bring_forward(transaction: Transaction) -> None:
    later = update(tables.marks).where(marks.c.due_at > transaction.now)
    transaction.connection.execute(later.values(due_at=transaction.now))


def _of_key(key: _Key) -> ColumnElement[bool]:
    tenant, owner, scope = key
    return (marks.c.tenant == tenant) & (marks.c.owner == owner) if scope == SHARED else marks.c.id == scope


def _claim(transaction: Transaction, mark: Mark, until: int) -> Thread | None:
    marks.set(transaction.connection, mark.id, due_at=until)
    return threads.find(transaction.connection, mark.id)


async def _with_backoff(
    scribe: Scribe,
    operation: MemoryOperation,
    scope: str,
    urged_at: int | None,
    cycle: Callable[[], Awaitable[bool]],
) -> int | None:
    count = partial(cycle_log.failures, thread=scribe.thread, operation=operation, scope=scope)
    failed = await scribe.agent.store.read(count)
    if cycle_log.retry_at(failed) <= now_ms() or (urged_at or 0) > failed[0].at:
        if await cycle():
            return now_ms()
        if len(failed := await scribe.agent.store.read(count)) >= cycle_log.MAX_FAILURES:
            return None
    return cycle_log.retry_at(failed) or None


def _note_backlog(scribe: Scribe, seen: Mark, tokens: int, transaction: Transaction) -> None:
    """Short threads add up, or nothing of them would ever be remembered."""
    connection = transaction.connection
    if (mark := marks.find(connection, seen.id)) is None:
        return
    is_done = not tokens and mark.urged_at == seen.urged_at
    marks.set(connection, mark.id, unobserved_tokens=tokens, urged_at=None if is_done else mark.urged_at)
    cycle_log.tell(transaction, mark.tenant, mark.owner)
    if scribe.scope != "user" or not scribe.can_write:
        return
    waiting = _of_key((mark.tenant, mark.owner, SHARED)) & (marks.c.unobserved_tokens > 0)
    waiting &= marks.c.urged_at.is_(None)
    if _sum(connection, waiting) >= scribe.thresholds.fifth:
        others = update(tables.marks).where(waiting, marks.c.id != mark.id)
        connection.execute(others.values(urged_at=transaction.now, due_at=transaction.now))


def _sum(connection: Connection, which: ColumnElement[bool]) -> int:
    return int(connection.scalar(select(func.sum(marks.c.unobserved_tokens)).where(which)) or 0)

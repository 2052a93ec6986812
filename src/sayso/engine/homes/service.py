"""The keys whose home is this replica: claiming one, clearing up after a former home, and letting it go.

A guest is a run or a request. It is counted before its claim is asked for, and a release is asked for only
at a count of none. Transactions keep their order, so no key goes while it has a guest.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import Context
from functools import partial

from sqlalchemy import Connection, select

from sayso.engine.chores.waiting import keep_looking
from sayso.engine.homes.home import ElsewhereError, Home, HomeLostError, Lodger, Notice
from sayso.engine.homes.peers import Peers
from sayso.errors import StoreUnavailableError
from sayso.gate.ticket import site_of
from sayso.store import homes as stored
from sayso.store.homes import HomeRow, homes
from sayso.store.news import News
from sayso.store.runs import Thread, runs, threads
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log
from sayso.tools.base import Site

# As long as a language server is kept.
_IDLE_SECONDS = 300
_ROUND_SECONDS = 5
_LEAVING_SECONDS = 0.05
_AT_ONCE = 1000


class Homes:
    def __init__(self, store: Store, key_at: Callable[[Site], str]) -> None:
        assert store.bus
        self.peers = Peers(store)
        self.finders: list[Callable[[Connection], Iterable[str]]] = []
        """Each gives the keys that have something unfinished in the store."""
        self.clearers: list[Callable[[Home], Awaitable[None]]] = []
        """Each finishes what a former home has left, before any guest is let in."""
        self._store = store
        self._id = store.presence.id
        self._key_at = key_at
        self._held: dict[str, Home] = {}
        self._guests = Counter[str]()
        self._is_leaving = False
        self._is_due = asyncio.Event()
        store.after_any_commit.append(self._end_erased)
        store.presence.on_change.append(self._is_due.set)
        store.bus.on_gap.append(self._is_due.set)

    def key_of(self, where: Site | Thread) -> str:
        return self._key_at(site_of(where.ref, where) if isinstance(where, Thread) else where)

    async def key_of_run(self, run_id: str) -> str | None:
        """None if the run has nothing to do."""
        its_thread = select(runs.c.thread_id).where(runs.c.id == run_id, runs.c.runnable.is_(True))
        found = await self._store.read(lambda c: threads.where(c, threads.c.id.in_(its_thread)))
        return self.key_of(found[0]) if found else None

    def holds(self, key: str) -> bool:
        return key in self._held

    async def refuse_if_elsewhere(self, key: str) -> None:
        if key not in self._held:
            self._refuse_foreign(await self._store.read(partial(homes.find, row_id=key)))

    @asynccontextmanager
    async def staying(self, key: str, *, may_return: bool = True) -> AsyncIterator[Home]:
        """Here, unless another replica is the home, which raises `ElsewhereError`."""
        with self._as_guest(key):
            home = self._held.get(key) or await self._claim(key)
            if home.has_leftovers:
                if home.clearing is None or home.clearing.done():
                    home.clearing = asyncio.create_task(self._clear(home), context=Context())
                await asyncio.shield(home.clearing)
            try:
                yield home
            finally:
                if may_return:
                    home.wanted_until = time.monotonic() + _IDLE_SECONDS

    @contextmanager
    def keeping(self, key: str) -> Iterator[Home]:
        """For work that a guest has begun, and that may outlast it."""
        if (home := self._held.get(key)) is None:
            raise HomeLostError
        with self._as_guest(key):
            yield home

    @contextmanager
    def lodging(self, site: Site, end: Callable[[Notice], None]) -> Iterator[None]:
        """For what goes on by itself, until `end` is called."""
        home, lodger = self._held.get(self.key_of(site)), Lodger(site.thread_id or "", end)
        lodgers = home.lodgers if home else set()
        lodgers.add(lodger)
        if home is None:
            end("crash")
        try:
            yield
        finally:
            lodgers.remove(lodger)

    @asynccontextmanager
    async def serving(self, address: tuple[str, int] | None) -> AsyncIterator[None]:
        """Only a server is a home."""
        async with self.peers.listening(address):
            await self._store.transact(self._note_leftovers)
            await self._look()
            keeping = asyncio.create_task(
                keep_looking(self._look, self._is_due, "looking after homes failed")
            )
            try:
                yield
            finally:
                keeping.cancel()
                for clearing in filter(None, (home.clearing for home in self._held.values())):
                    clearing.cancel()

    async def leave(self, timeout: float) -> None:
        """Let each key go as soon as its guests have left, so that its runs can go on elsewhere."""
        self._is_leaving = True
        self.peers.stop_listening()
        with suppress(StoreUnavailableError, TimeoutError):
            async with asyncio.timeout(timeout):
                while self._held:
                    deserted = [home for home in self._held.values() if not self._guests[home.key]]
                    for home in deserted:
                        home.give_notice("shutdown")
                    if not await self._release([home.key for home in deserted if not home.lodgers]):
                        await asyncio.sleep(_LEAVING_SECONDS)

    @contextmanager
    def _as_guest(self, key: str) -> Iterator[None]:
        self._guests[key] += 1
        try:
            yield
        finally:
            self._guests[key] -= 1
            if not self._guests[key]:
                del self._guests[key]

    def _refuse_foreign(self, row: HomeRow | None) -> None:
        if row and row.replica not in (None, self._id):
            raise ElsewhereError(row)

    async def _claim(self, key: str) -> Home:
        await self.refuse_if_elsewhere(key)
        row = await self._store.transact(
            lambda tx: stored.claim(tx.connection, key, self._id, self.peers.address)
        )
        if (home := self._held.get(key)) and home.tenure != row.tenure:
            self._lose(home)
        self._refuse_foreign(row)
        return self._held.setdefault(key, Home(self._store, row, self._lose))

    async def _clear(self, home: Home) -> None:
        with self._as_guest(home.key):
            for clear in self.clearers:
                try:
                    await clear(home)
                except StoreUnavailableError:
                    raise
                except Exception as error:
                    log.error("what a replica left could not be cleared up", key=home.key, err=error)
            await home.transact(lambda tx: homes.set(tx.connection, home.key, has_leftovers=False))
            home.has_leftovers = False

    def _lose(self, home: Home) -> None:
        if self._held.get(home.key) is home:
            del self._held[home.key]
            home.lost.set()
            home.give_notice("crash")

    async def _release(self, keys: list[str]) -> bool:
        """False if there were none."""

        def release(transaction: Transaction) -> None:
            stored.release(transaction.connection, self._id, some)
            if self._is_leaving:
                # Other replicas have left these runs to this one, which takes no more.
                waiting = select(runs.c.id).where(runs.c.runnable.is_(True), runs.c.owner.is_(None))
                transaction.woken.update(transaction.connection.scalars(waiting.limit(_AT_ONCE)))

        some = keys[: 10 * _AT_ONCE]
        for key in some:
            self._held.pop(key, None)
        if some:
            await self._store.transact(release)
        return bool(some)

    def _note_leftovers(self, transaction: Transaction) -> None:
        """Data from a backup, or from SQLite, comes without homes."""
        keys = {key for find in self.finders for key in find(transaction.connection)}
        stored.note_leftovers(transaction.connection, keys)

    async def _look(self) -> float:
        held = list(self._held.values())
        of_concern = homes.c.replica.is_(None) | (homes.c.replica == self._id)
        rows = await self._store.read(lambda connection: homes.where(connection, of_concern))
        tenures = {row.tenure for row in rows}
        for home in held:
            if home.tenure not in tenures:
                self._lose(home)
        await self._release([row.id for row in rows if row.replica and self._is_idle(row)])
        await self._end_those_erased_unheard()
        await self.peers.hang_up_on_the_dead()
        # One at a time, so that the replicas share them.
        for row in rows:
            if row.has_leftovers and not self._is_leaving:
                with suppress(ElsewhereError):
                    async with self.staying(row.id, may_return=False):
                        pass
        return _ROUND_SECONDS

    def _is_idle(self, row: HomeRow) -> bool:
        home = self._held.get(row.id)
        is_wanted = home is not None and (bool(home.lodgers) or time.monotonic() < home.wanted_until)
        return not (is_wanted or row.has_leftovers or self._guests[row.id])

    def _lodgers(self) -> list[Lodger]:
        return [lodger for home in self._held.values() for lodger in home.lodgers]

    def _end_erased(self, news: News) -> None:
        erased = {thread.id for thread in news.deleted_threads}
        for lodger in self._lodgers() if erased else ():
            if lodger.thread_id in erased:
                lodger.end("erased")

    async def _end_those_erased_unheard(self) -> None:
        if lodgers := self._lodgers():
            query = select(threads.c.id).where(threads.c.id.in_({one.thread_id for one in lodgers}))
            existing = await self._store.read(lambda connection: set(connection.scalars(query)))
            for lodger in lodgers:
                if lodger.thread_id not in existing:
                    lodger.end("erased")

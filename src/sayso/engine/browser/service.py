"""The sessions of all threads: how many there may be, and when each ends."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from sayso.config.settings import Settings
from sayso.engine.browser.screencast import Screen, Viewer
from sayso.engine.chores.waiting import until_set
from sayso.engine.gallery import StoredGallery
from sayso.engine.sources import Sources
from sayso.errors import RefusedError
from sayso.store.calls import calls
from sayso.store.news import ResourceChange
from sayso.store.runs import runs
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import redact
from sayso.tools.addresses import AddressGuard
from sayso.tools.base import BUILT_IN, Site, Tool, ToolError
from sayso.tools.builtin.browser import acting, base, navigating, reading, scripting
from sayso.tools.builtin.browser.chromium import Chromium
from sayso.tools.builtin.browser.results import BrowserState
from sayso.tools.builtin.browser.session import Session
from sayso.tools.builtin.gallery import Gallery

if TYPE_CHECKING:
    from sayso.engine.homes.service import Homes

_MAX_VIEWERS = 8
_PAGE_SHARE_OF_A_RESULT = 0.75


class Browser:
    def __init__(self, settings: Settings, executable: str, store: Store, homes: "Homes | None") -> None:
        assert settings.browser is not None
        self.settings = settings.browser
        self.guard = AddressGuard.of(settings)
        self.gallery: Gallery = StoredGallery(store)
        self.page_chars = int(settings.safety.tool_output.trigger_chars * _PAGE_SHARE_OF_A_RESULT)
        self._store = store
        self._homes = homes
        self._chromium = Chromium(executable)
        self._sessions: dict[str | None, Session] = {}
        self._keepers: set[asyncio.Task[None]] = set()
        self._screens: dict[str | None, Screen] = {}
        store.after_commit.append(self._end_with_their_threads)

    @property
    def tools(self) -> list[Tool]:
        return [
            *(navigating.Goto(self), reading.Snapshot(self), reading.Screenshot(self)),
            *(acting.Click(self), acting.Type(self), acting.Select(self), acting.Press(self)),
            *(reading.Scroll(self), acting.Hover(self), reading.Wait(self)),
            *(navigating.Back(self), navigating.Tabs(self), navigating.Close(self)),
            *(scripting.AnswerDialog(self), scripting.Evaluate(self)),
        ]

    def current(self, site: Site) -> Session | None:
        return self._of(site.thread_id)

    async def find(self, site: Site) -> Session:
        if session := self.current(site):
            return session
        raise base.session_reset() if await self._was_open(site) else base.no_page()

    async def open(self, site: Site) -> Session:
        was_reset = self.current(site) is None and await self._was_open(site)
        session = self.current(site) or self._begin(site)
        if was_reset:
            session.note(base.RESET)
        try:
            async with self.using(session):
                # Chromium that is half started when its call is cancelled would belong to nobody.
                await asyncio.shield(session.ensure_tab(self._chromium, site))
        except Exception as error:
            session.ended.set()
            if isinstance(error, ToolError):
                raise
            log.warning("browser session did not open", err=error)
            raise base.session_reset() from None
        return session

    async def end(self, site: Site) -> None:
        if session := self.current(site):
            session.ended.set()
        elif not await self._was_open(site):
            raise base.no_page()

    @asynccontextmanager
    async def using(self, session: Session) -> AsyncIterator[None]:
        async with session.turn:
            before = session.state
            try:
                yield
            finally:
                session.used_at = asyncio.get_running_loop().time()
                if session.state != before:
                    self._announce(session.site)

    async def cite(self, site: Site, title: str, url: str, passage: str) -> str:
        note = Sources(self._store).note
        return await note(site, title=redact(title), uri=redact(url), location=None, passage=redact(passage))

    def state_of(self, thread_id: str | None) -> BrowserState:
        return session.state if (session := self._of(thread_id)) else BrowserState("closed")

    def refuse_if_crowded(self, thread_id: str) -> None:
        if (screen := self._screens.get(thread_id)) and len(screen.viewers) >= _MAX_VIEWERS:
            message = f"{_MAX_VIEWERS} viewers watch this browser already. Close one of them."
            raise RefusedError("conflict", "limit_reached", message)

    @contextmanager
    def watch(self, thread_id: str) -> Iterator[Viewer]:
        screen = self._screens.setdefault(thread_id, Screen())
        screen.viewers.add(viewer := Viewer(screen))
        self._refresh(thread_id)
        try:
            yield viewer
        finally:
            screen.viewers.remove(viewer)
            if not screen.viewers:
                self._screens.pop(thread_id).show(BrowserState("closed"), None)

    async def check(self) -> str | None:
        """Start Chromium, and end it again."""
        session = Session(Site("", "", ""), self.settings, self.guard, lambda: None)
        try:
            await session.ensure_tab(self._chromium, session.site)
        except ToolError as error:
            return str(error)
        finally:
            await session.release(self._chromium)
        return None

    async def close(self) -> None:
        for session in self._sessions.values():
            session.ended.set()
        await asyncio.gather(*self._keepers)

    def _of(self, thread_id: str | None) -> Session | None:
        session = self._sessions.get(thread_id)
        return session if session and not session.ended.is_set() else None

    def _begin(self, site: Site) -> Session:
        self._make_room(site)
        session = Session(site, self.settings, self.guard, partial(self._refresh, site.thread_id))
        self._sessions[site.thread_id] = session
        self._keepers.add(keeper := asyncio.create_task(self._keep(session)))
        keeper.add_done_callback(self._keepers.discard)
        return session

    def _make_room(self, site: Site) -> None:
        """A user's own oldest session gives way. Nobody else's does."""
        everyones = [one for one in self._sessions.values() if not one.ended.is_set()]
        own = [one for one in everyones if (one.site.tenant, one.site.owner) == (site.tenant, site.owner)]
        is_full = len(everyones) >= self.settings.max_sessions
        if not is_full and len(own) < self.settings.max_sessions_per_user:
            return
        if not (idle := [one for one in own if not one.turn.locked()]):
            key = "maxSessions" if is_full else "maxSessionsPerUser"
            raise ToolError("limit_reached", f"All browser sessions are in use (browser.{key}). Try later.")
        min(idle, key=lambda one: one.used_at).ended.set()

    async def _keep(self, session: Session) -> None:
        with (
            self._homes.lodging(session.site, lambda _: session.ended.set()) if self._homes else nullcontext()
        ):
            await self._until_ended(session)
        if self._sessions.get(thread_id := session.site.thread_id) is session:
            del self._sessions[thread_id]
        self._refresh(thread_id)
        self._announce(session.site)
        await session.release(self._chromium)

    async def _until_ended(self, session: Session) -> None:
        clock, idle = asyncio.get_running_loop().time, self.settings.idle_timeout
        while not session.ended.is_set():
            left = idle if session.turn.locked() else session.used_at + idle - clock()
            if left <= 0:
                session.ended.set()
            await until_set(session.ended, left)

    async def _was_open(self, site: Site) -> bool:
        """The record of calls outlasts a crash of the server."""

        def last_word(connection: Connection) -> object:
            its_runs = select(runs.c.id).where(runs.c.thread_id == site.thread_id)
            return connection.scalar(
                select(calls.c.tool)
                .where(
                    calls.c.run_id.in_(its_runs), calls.c.server == BUILT_IN, calls.c.status == "succeeded"
                )
                .where(calls.c.tool.in_([navigating.Goto.name, navigating.Close.name]))
                .order_by(calls.c.finished_at.desc())
                .limit(1)
            )

        return await self._store.read(last_word) == navigating.Goto.name

    def _refresh(self, thread_id: str | None) -> None:
        if screen := self._screens.get(thread_id):
            session = self._of(thread_id)
            screen.show(self.state_of(thread_id), session.active if session else None)

    def _announce(self, site: Site) -> None:
        state, thread_id = self.state_of(site.thread_id), site.thread_id or ""
        url = next((redact(tab.url) for tab in state.tabs if tab.active), None)
        change = ResourceChange(site.tenant, site.owner, thread_id, "browser", thread_id, state.status, url)
        self._store.transact(lambda transaction: transaction.resource_changes.append(change)).cancel()

    def _end_with_their_threads(self, transaction: Transaction) -> None:
        for thread in transaction.deleted_threads:
            if session := self._of(thread.id):
                session.ended.set()

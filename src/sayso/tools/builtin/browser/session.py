"""One thread's browser: a profile with its proxy, its tabs and its dialogs."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from playwright.async_api import BrowserContext, Dialog, Frame, Page

from sayso.config.browser_settings import BrowserSettings
from sayso.tools.addresses import AddressGuard, BlockedAddressError
from sayso.tools.base import Site
from sayso.tools.builtin.browser.chromium import Chromium
from sayso.tools.builtin.browser.outline import cut, well_formed
from sayso.tools.builtin.browser.proxy import Failure, Proxy
from sayso.tools.builtin.browser.results import BrowserDialog, BrowserState, BrowserTab
from sayso.tools.builtin.browser.tab import Tab

T = TypeVar("T")

_MAX_REPORTED = 10
_MAX_FAILURES = 200
_MAX_CHORES = 64
_SHOWN_CHARS = 1000


class DialogOpenedError(Exception):
    """A dialog holds the page, so what was begun cannot end before somebody answers."""


class SessionEndedError(Exception):
    pass


@dataclass(slots=True)
class OpenDialog:
    dialog: Dialog
    tab: Tab
    was_on_a_card: bool = False

    @property
    def shown(self) -> BrowserDialog:
        return BrowserDialog(self.tab.id, self.dialog.type, _shown(self.dialog.message))


class Session:
    def __init__(
        self, site: Site, settings: BrowserSettings, guard: AddressGuard, on_change: Callable[[], None]
    ) -> None:
        self.site = site
        self.turn = asyncio.Lock()
        self.tabs: list[Tab] = []
        self.active: Tab | None = None
        """The tab of the latest call, which is the one that viewers see."""
        self.dialogs: list[OpenDialog] = []
        self.failures: dict[tuple[str, int], Failure] = {}
        self.ended = asyncio.Event()
        self.used_at = asyncio.get_running_loop().time()
        self._settings = settings
        self._on_change = on_change
        self._proxy = Proxy(guard, self._note_failure)
        self._profile: BrowserContext | None = None
        self._dialog_opened = asyncio.Event()
        self._blocked: dict[str, None] = {}
        self._notes: dict[str, None] = {}
        self._tab_numbers, self._ref_numbers = itertools.count(1), itertools.count(1)
        self._chores: set[asyncio.Task[None]] = set()
        self._opening = asyncio.Lock()
        self._chosen: dict[str | None, Tab] = {}
        """By agent, the one that has been silent the longest first. Subagents work at the same time."""

    @property
    def state(self) -> BrowserState:
        tabs = (
            BrowserTab(tab.id, _shown(tab.page.url), _shown(tab.title), tab is self.active)
            for tab in self.tabs
        )
        return BrowserState("open", tuple(tabs), self.dialogs[0].shown if self.dialogs else None)

    def note(self, note: str) -> None:
        self._notes[note] = None

    def take_news(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The blocked addresses and the notes, each told once."""
        news = tuple(self._blocked), tuple(self._notes)
        self._blocked, self._notes = {}, {}
        return news

    def forget_blocked(self) -> None:
        self._blocked = {}

    async def ensure_tab(self, chromium: Chromium, site: Site) -> None:
        async with self._opening:
            if self.ended.is_set():
                raise SessionEndedError
            if self._profile is None:
                profile = self._profile = await chromium.new_profile(await self._proxy.open())
                # A call's own limit comes first. This one ends what a cancelled call has left in the driver.
                profile.set_default_timeout((self._settings.timeout + 1) * 1000)
                profile.on("page", self._adopt)
                profile.on("dialog", self._hold)
                profile.on("close", lambda _: self.ended.set())
            if _agent_at(site) not in self._chosen:
                self.choose(site, await self._spare_tab(self._profile))

    def tab_of(self, site: Site) -> Tab | None:
        """An agent that has opened no page is shown the main agent's, or else the latest."""
        return self._chosen.get(_agent_at(site)) or self._chosen.get(None) or self.active

    def turn_to(self, site: Site) -> None:
        if tab := self._chosen.pop(agent := _agent_at(site), None):
            self._chosen[agent] = tab
        if (tab := self.tab_of(site)) is not self.active:
            self._show(tab)

    def choose(self, site: Site, tab: Tab) -> None:
        self._chosen[_agent_at(site)] = tab
        self._show(tab)

    def is_shared_beyond(self, site: Site) -> bool:
        return bool(self._chosen.keys() - {_agent_at(site)})

    async def leave(self, site: Site) -> None:
        if (tab := self._chosen.pop(_agent_at(site), None)) and tab not in self._chosen.values():
            await tab.page.close()

    async def release(self, chromium: Chromium) -> None:
        async with self._opening:
            self._proxy.close()
            for chore in self._chores:
                chore.cancel()
            await chromium.discard(self._profile)

    async def attempt(self, work: Coroutine[Any, Any, T], seconds: float) -> T:
        """Raises `TimeoutError`, `DialogOpenedError` or `SessionEndedError` if that comes first."""
        self._dialog_opened.clear()
        doing = asyncio.create_task(work)
        waits = [asyncio.create_task(one.wait()) for one in (self._dialog_opened, self.ended)]
        try:
            await asyncio.wait([doing, *waits], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            is_done = doing.done()
            for task in (doing, *waits):
                task.cancel()
        if is_done and not (doing.exception() and self.ended.is_set()):
            return doing.result()
        if self.ended.is_set():
            raise SessionEndedError
        raise DialogOpenedError if self._dialog_opened.is_set() else TimeoutError

    async def is_dead(self) -> bool:
        """No event tells of the death of Playwright's driver, and an error can outrun that of Chromium's."""
        try:
            if self._profile:
                await asyncio.wait_for(
                    self._profile.cookies("http://nowhere.invalid"), self._settings.timeout
                )
        except Exception:
            self.ended.set()
        return self.ended.is_set()

    def answered(self, dialog: OpenDialog) -> None:
        self.dialogs = [one for one in self.dialogs if one is not dialog]
        self._on_change()

    def in_passing(self, work: Callable[[], Awaitable[object]]) -> None:
        """For what nobody waits for. It fails only when its page has gone."""

        async def do() -> None:
            with suppress(Exception):
                await asyncio.wait_for(work(), self._settings.timeout)

        self._chores.add(chore := asyncio.create_task(do()))
        chore.add_done_callback(self._chores.discard)

    def _show(self, tab: Tab | None) -> None:
        self.active = tab
        if tab:
            self.in_passing(tab.page.bring_to_front)
        self._on_change()

    async def _spare_tab(self, profile: BrowserContext) -> Tab:
        """At the limit, one that nobody uses gives way, or else that of the subagent longest silent."""
        if len(self.tabs) >= self._settings.max_tabs:
            main = self._chosen.get(None)
            spare = [*self._unchosen(), *(tab for tab in self._chosen.values() if tab is not main)]
            if not spare:
                return self.tabs[0]
            self._chosen = {agent: tab for agent, tab in self._chosen.items() if tab is not spare[0]}
            await spare[0].page.close()
        page = await profile.new_page()
        # A page may have taken the room meanwhile, with a tab of its own.
        return next((tab for tab in self.tabs if tab.page is page), self.tabs[-1])

    def _unchosen(self) -> list[Tab]:
        return [tab for tab in self.tabs if tab not in self._chosen.values()]

    def _adopt(self, page: Page) -> None:
        if len(self.tabs) >= self._settings.max_tabs:
            self.note(f"A new tab was closed, since browser.maxTabs is {self._settings.max_tabs}.")
            self.in_passing(page.close)
            if len(page.context.pages) > self._settings.max_tabs + _MAX_CHORES:
                self.ended.set()
            return
        self.tabs.append(tab := Tab(f"t{next(self._tab_numbers)}", page, self._ref_numbers))
        page.on("close", lambda _: self._drop(tab))
        page.on("crash", lambda _: self.ended.set())
        page.on("download", lambda _: self.note("A download was refused."))
        page.on("filechooser", lambda _: self.note("The page asked for a file. None can be uploaded."))
        page.on("framenavigated", self._moved)
        page.on("domcontentloaded", lambda _: self._retitle(tab))
        if not self._opening.locked():
            self.note("A new tab opened. To use it, switch to it with browser_tabs.")
        self._show(self.active or tab)

    def _drop(self, tab: Tab) -> None:
        self.tabs.remove(tab)
        self.dialogs = [one for one in self.dialogs if one.tab is not tab]
        heir = next(reversed(self._unchosen()), None)
        for agent in [agent for agent, chosen in self._chosen.items() if chosen is tab]:
            if heir:
                self._chosen[agent] = heir
            else:
                del self._chosen[agent]
        self._show(self.active if self.active is not tab else heir or next(reversed(self.tabs), None))

    def _moved(self, frame: Frame) -> None:
        if frame.parent_frame is None:
            self._on_change()

    def _retitle(self, tab: Tab) -> None:
        async def retitle() -> None:
            await tab.read_title()
            self._on_change()

        if len(self._chores) < _MAX_CHORES:
            self.in_passing(retitle)

    def _hold(self, dialog: Dialog) -> None:
        tab = next((one for one in self.tabs if one.page is dialog.page), None)
        if dialog.type == "beforeunload":
            self.in_passing(dialog.accept)
        elif tab is None:
            self.in_passing(dialog.dismiss)
        else:
            # A tab has one dialog at a time, so any earlier one has gone.
            self.dialogs = [*(one for one in self.dialogs if one.tab is not tab), OpenDialog(dialog, tab)]
            self._dialog_opened.set()
            self._on_change()

    def _note_failure(self, host: str, port: int, failure: Failure) -> None:
        if len(self.failures) >= _MAX_FAILURES:
            del self.failures[next(iter(self.failures))]
        self.failures[host.removesuffix("."), port] = failure
        if isinstance(failure, BlockedAddressError) and len(self._blocked) < _MAX_REPORTED:
            self._blocked[f"[{host}]:{port}" if ":" in host else f"{host}:{port}"] = None


def _agent_at(site: Site) -> str | None:
    return site.run_id if site.is_child else None


def _shown(text: str) -> str:
    return well_formed(cut(text, _SHOWN_CHARS))

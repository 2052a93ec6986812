"""What the browser tools share: finding the thread's page, waiting for it, and telling what came of it."""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec
from playwright.async_api import Error

from sayso.config.browser_settings import BrowserSettings
from sayso.messages import File
from sayso.previews import BrowserAction, BrowserPreview
from sayso.telemetry.redaction import redact_value
from sayso.tools.addresses import AddressGuard
from sayso.tools.base import CallContext, NoReplyError, Site, ToolError, Traits
from sayso.tools.builtin.base import A, BuiltIn, Output
from sayso.tools.builtin.browser.outline import cut, well_formed
from sayso.tools.builtin.browser.results import BrowserResult, BrowserState
from sayso.tools.builtin.browser.session import DialogOpenedError, Session, SessionEndedError
from sayso.tools.builtin.browser.tab import Tab
from sayso.tools.builtin.browser.urls import WebAddress
from sayso.tools.builtin.gallery import Gallery
from sayso.tools.builtin.marking import as_data, on_one_line

T = TypeVar("T")

LOOKS = Traits(changes_nothing=True, needs_thread=True)
ACTS = Traits(asks=True, needs_thread=True)
RESET = (
    "The browser session was reset, after a crash, a restart or a time without use. "
    "Its tabs, cookies and refs are gone."
)
_CARD_URL_CHARS = 8000


class Sessions(Protocol):
    settings: BrowserSettings
    guard: AddressGuard
    gallery: Gallery
    page_chars: int
    """How much of a page one result may hold."""

    def current(self, site: Site) -> Session | None: ...

    async def find(self, site: Site) -> Session:
        """Raises `no_page` or `session_reset` if the thread has none."""

    async def open(self, site: Site) -> Session:
        """With a tab that is the calling agent's own."""

    async def end(self, site: Site) -> None:
        """Raises `no_page` if the thread has none."""

    def using(self, session: Session) -> AbstractAsyncContextManager[None]:
        """One call at a time, and the session is not idle meanwhile."""

    async def cite(self, site: Site, title: str, url: str, passage: str) -> str: ...


@dataclass
class Visit:
    """One call's dealings with the page."""

    session: Session
    context: CallContext
    has_acted: bool = False
    """Set just before the page is given what cannot be taken back."""
    found: dict[str, Any] = field(default_factory=dict)
    """Fields of the result."""
    files: tuple[File, ...] = ()

    @property
    def tab(self) -> Tab:
        return tab_of(self.session, self.context.site)

    def is_as_judged(self, shown: BrowserPreview, origin: str, *, was_on_a_card: bool = True) -> bool:
        """Whether policy, and the person if one was asked, saw what the call would now act on."""
        approved = self.context.approved
        return origin == self.context.resource and (
            approved is None
            or (was_on_a_card and msgspec.to_builtins(approved) == redact_value(msgspec.to_builtins(shown)))
        )


class BrowserTool(BuiltIn[A]):
    gives: ClassVar[Any] = BrowserResult
    traits = LOOKS
    works_beside_a_dialog: ClassVar[bool] = False

    def __init__(self, sessions: Sessions) -> None:
        self.sessions = sessions

    @abstractmethod
    async def act(self, arguments: A, visit: Visit) -> str:
        """It returns a sentence for the model, which holds nothing that the page wrote."""

    def seconds_for(self, arguments: A) -> float:
        return self.sessions.settings.timeout

    async def session_for(self, site: Site) -> Session:
        return await self.sessions.find(site)

    async def locate(self, arguments: A, site: Site) -> str | None:
        return address_of(await self.tab_for(site)).origin

    async def ready(self, site: Site) -> Session:
        self.refuse_beside_a_dialog(session := await self.sessions.find(site))
        return session

    async def tab_for(self, site: Site) -> Tab:
        return tab_of(await self.ready(site), site)

    async def examine(self, site: Site, work: Callable[[Tab], Coroutine[Any, Any, T]]) -> T:
        """Ask the page something on behalf of the gate."""
        async with self._turn(session := await self.sessions.find(site), site):
            try:
                return await self._attempt(
                    session, work(tab_of(session, site)), self.sessions.settings.timeout
                )
            except DialogOpenedError:
                raise _dialog_open(session) from None

    async def run(self, arguments: A, context: CallContext) -> Output:
        visit = Visit(session := await self.session_for(context.site), context)
        async with self._turn(session, context.site):
            try:
                said = await self._attempt(session, self.act(arguments, visit), self.seconds_for(arguments))
            except DialogOpenedError:
                if not visit.has_acted:
                    raise _dialog_open(session) from None
                said = "The page opened a dialog."
            except ToolError as error:
                if (
                    visit.has_acted
                    and self.traits == ACTS
                    and error.result.code in ("timeout", "session_reset")
                ):
                    raise NoReplyError("the page did not answer, or the browser ended") from None
                raise
            if session.active and not session.dialogs:
                await session.active.read_title()
            return report(said, session.state, *session.take_news(), visit.found, visit.files)

    @asynccontextmanager
    async def _turn(self, session: Session, site: Site) -> AsyncIterator[None]:
        async with self.sessions.using(session):
            self.refuse_beside_a_dialog(session)
            session.turn_to(site)
            yield

    async def _attempt(self, session: Session, work: Coroutine[Any, Any, T], seconds: float) -> T:
        try:
            return await session.attempt(work, seconds)
        except TimeoutError:
            if tab := session.active:
                session.in_passing(lambda: tab.send("Page.stopLoading"))
            raise ToolError(
                "timeout",
                f"The page did not answer within {seconds:g}s. If it stays so, call browser_close.",
            ) from None
        except SessionEndedError:
            raise session_reset() from None
        except (ToolError, DialogOpenedError):
            raise
        except Exception as error:
            if await session.is_dead():
                raise session_reset() from None
            if isinstance(error, Error):
                raise ToolError("page_error", as_data("The page refused this.", cause_of(error))) from None
            raise

    def refuse_beside_a_dialog(self, session: Session) -> None:
        if session.dialogs and not self.works_beside_a_dialog:
            raise _dialog_open(session)


def tab_of(session: Session, site: Site) -> Tab:
    if (tab := session.tab_of(site)) is None:
        raise no_page()
    return tab


def address_of(tab: Tab) -> WebAddress:
    if (address := tab.address) is None:
        raise no_page()
    return address


def judged_address(visit: Visit) -> WebAddress:
    if (address := address_of(visit.tab)).origin != visit.context.resource:
        raise page_changed()
    return address


def card(
    action: BrowserAction, address: WebAddress, element: str | None = None, text: str | None = None
) -> BrowserPreview:
    url = cut(address.url, _CARD_URL_CHARS)
    return BrowserPreview(action, url, address.authority, element and well_formed(element), text)


def cause_of(error: Error) -> str:
    """Without the name of Playwright's method, and without its log."""
    return well_formed(error.message.partition("\n")[0].split(": ", 1)[-1][:500])


async def settle(tab: Tab) -> None:
    """Let the page draw what an action did, or load where it led."""
    await asyncio.sleep(0.05)
    if not tab.page.is_closed():
        await tab.page.wait_for_load_state("domcontentloaded")


def report(
    said: str,
    state: BrowserState,
    blocked: tuple[str, ...] = (),
    notes: tuple[str, ...] = (),
    found: dict[str, Any] | None = None,
    files: tuple[File, ...] = (),
) -> Output:
    result = BrowserResult(state.tabs, state.dialog, blocked, notes, **found or {})
    ours = [said, *notes]
    theirs = [
        f"Tab {tab.id}{' (active)' if tab.active else ''}: {on_one_line(tab.title)} {tab.url}"
        for tab in state.tabs
    ]
    if result.source_id:
        ours.append(f"Cite this page as [^{result.source_id}].")
    if dialog := state.dialog:
        ours.append("A dialog is open. Answer it with browser_dialog.")
        theirs.append(f"Dialog ({dialog.type}): {on_one_line(dialog.message)}")
    if blocked:
        ours.append("The page was kept from addresses that browser.allowHosts does not list.")
        theirs.append(f"Blocked: {', '.join(blocked)}")
    theirs += filter(None, [result.element and f"Element: {result.element}", result.snapshot, result.value])
    return Output(result, as_data(" ".join(ours), "\n".join(theirs)) if theirs else " ".join(ours), files)


def no_page() -> ToolError:
    return ToolError("no_page", "No web page is open. Open one with browser_goto.")


def session_reset() -> ToolError:
    return ToolError("session_reset", f"{RESET} Begin again with browser_goto.")


def page_changed() -> ToolError:
    return ToolError("page_changed", "The page has changed since this call was made, so nothing was done.")


def _dialog_open(session: Session) -> ToolError:
    shown = "\n".join(f"Dialog ({one.shown.type}): {one.shown.message}" for one in session.dialogs[:1])
    return ToolError("dialog_open", as_data("A dialog is open. Answer it with browser_dialog first.", shown))

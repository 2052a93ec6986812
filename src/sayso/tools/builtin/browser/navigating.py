"""Going somewhere: to an address, back, to another tab, or away."""

import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta
from playwright.async_api import Error, Request, Response

from sayso.previews import BrowserPreview
from sayso.tools.addresses import BlockedAddressError, needs_no_lookup
from sayso.tools.base import CallContext, Scrutiny, Site, ToolError, Traits
from sayso.tools.builtin.base import Arguments, BuiltIn, Nothing, Output
from sayso.tools.builtin.browser import base, urls
from sayso.tools.builtin.browser.base import BrowserTool, Sessions, Visit
from sayso.tools.builtin.browser.reading import cite
from sayso.tools.builtin.browser.results import BrowserResult, BrowserState
from sayso.tools.builtin.browser.session import Session
from sayso.tools.builtin.marking import as_data

_LOAD_MS = 2000


class GotoArguments(Arguments, frozen=True):
    url: Annotated[str, Meta(max_length=4000, description="With http:// or https://")]


class Goto(BrowserTool[GotoArguments]):
    name = "browser_goto"
    description = "Open a web address in this conversation's browser. Read the page with browser_snapshot."
    takes = GotoArguments
    traits = Traits(asks=True, changes_nothing=True, needs_thread=True)

    async def locate(self, arguments: GotoArguments, site: Site) -> str:
        return urls.requested(arguments.url).origin

    def scrutinise(self, arguments: GotoArguments, resource: str | None) -> Scrutiny:
        address = urls.requested(arguments.url)
        return Scrutiny({"url": address.url}, resource=address.origin)

    async def preview(self, arguments: GotoArguments, site: Site) -> BrowserPreview:
        address = urls.requested(arguments.url)
        # Looking a name up tells it to a name server, and nobody has allowed that yet.
        if needs_no_lookup(address.host):
            try:
                await self.sessions.guard.resolve(address.host, address.port)
            except (BlockedAddressError, OSError) as failure:
                raise _refusal(failure) from None
        if session := self.sessions.current(site):
            self.refuse_beside_a_dialog(session)
        return base.card("goto", address)

    async def session_for(self, site: Site) -> Session:
        return await self.sessions.open(site)

    async def act(self, arguments: GotoArguments, visit: Visit) -> str:
        url, page = urls.requested(arguments.url).url, visit.tab.page
        return await _navigate(self.sessions, visit, lambda: page.goto(url, wait_until="domcontentloaded"))


class Back(BrowserTool[Nothing]):
    name = "browser_back"
    description = "Go back one page in the active tab."
    takes = Nothing

    async def locate(self, arguments: Nothing, site: Site) -> str | None:
        address = (await self.tab_for(site)).address
        return address.origin if address else None

    async def act(self, arguments: Nothing, visit: Visit) -> str:
        history = await visit.tab.send("Page.getNavigationHistory")
        earlier = history["entries"][: history["currentIndex"]]
        if not earlier or urls.loaded(earlier[-1]["url"]) is None:
            raise ToolError("no_history", "This tab has no earlier page.")
        page = visit.tab.page
        return await _navigate(self.sessions, visit, lambda: page.go_back(wait_until="domcontentloaded"))


class TabsArguments(Arguments, frozen=True):
    action: Literal["list", "switch", "close"] = "list"
    tab_id: (
        Annotated[str, Meta(max_length=20, description="Such as t2. To close, the active one by default")]
        | None
    ) = None

    def __post_init__(self) -> None:
        if self.action == "switch" and self.tab_id is None:
            raise ValueError("tabId is needed to switch")


class Tabs(BrowserTool[TabsArguments]):
    name = "browser_tabs"
    description = (
        "List the browser's tabs, switch to one, or close one. The other tools act on the active tab."
    )
    takes = TabsArguments
    works_beside_a_dialog = True

    async def locate(self, arguments: TabsArguments, site: Site) -> None:
        await self.ready(site)

    async def act(self, arguments: TabsArguments, visit: Visit) -> str:
        session = visit.session
        if arguments.action == "list":
            return f"Open tabs: {len(session.tabs)}."
        wanted = arguments.tab_id or visit.tab.id
        if (tab := next((one for one in session.tabs if one.id == wanted), None)) is None:
            known = ", ".join(one.id for one in session.tabs) or "none"
            raise ToolError("not_found", f"There is no such tab. The open ones: {known}.")
        if arguments.action == "switch":
            session.choose(visit.context.site, tab)
            return f"Switched to {tab.id}."
        await tab.page.close()
        return f"Closed {tab.id}."


class Close(BuiltIn[Nothing]):
    name = "browser_close"
    description = "Close this conversation's browser, with all its tabs and cookies."
    takes = Nothing
    gives = BrowserResult
    traits = base.LOOKS

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    async def run(self, arguments: Nothing, context: CallContext) -> Output:
        site, session = context.site, self._sessions.current(context.site)
        if session and site.is_child and session.is_shared_beyond(site):
            async with self._sessions.using(session):
                await session.leave(site)
            return base.report("You have no tab now. The browser stays open for other agents.", session.state)
        await self._sessions.end(site)
        return base.report("Closed the browser.", BrowserState("closed"))


async def _navigate(sessions: Sessions, visit: Visit, go: Callable[[], Awaitable[Response | None]]) -> str:
    tab, failed = visit.tab, list[str]()

    def note(request: Request) -> None:
        with suppress(Error):
            if request.is_navigation_request() and request.frame is tab.page.main_frame:
                failed[:] = [request.url]

    tab.page.on("requestfailed", note)
    visit.session.failures.clear()
    visit.has_acted = True
    try:
        response = await go()
    except Error as error:
        await _let_error_page_show(visit, error)
        raise _explain(visit.session, error, failed) from None
    finally:
        tab.page.remove_listener("requestfailed", note)
    # Scripts often fill a page in only then, but one slow image must not hold the call.
    with suppress(Error):
        await tab.page.wait_for_load_state("load", timeout=_LOAD_MS)
    if tab.address:
        await cite(sessions, visit, (await tab.take_snapshot()).part(0, sessions.page_chars))
    if response is None:
        return "Opened the page."
    visit.found["http_status"] = response.status
    return f"Opened the page, with HTTP status {response.status}."


async def _let_error_page_show(visit: Visit, error: Error) -> None:
    """It comes a moment after the error, and would cut the next navigation short."""
    if "net::" in error.message and "ERR_ABORTED" not in error.message:
        with suppress(Error):
            await visit.tab.page.wait_for_event("domcontentloaded", timeout=_LOAD_MS)


def _explain(session: Session, error: Error, failed: list[str]) -> Exception:
    if "Download is starting" in error.message:
        return ToolError("download_refused", "That address is a download, and the browser keeps no files.")
    if "ERR_UNSAFE_REDIRECT" in error.message:
        return ToolError("blocked_address", "The page led to an address that is neither http nor https.")
    if "net::" not in error.message:
        return error
    address = urls.loaded(failed[0]) if failed else None
    if address and (failure := session.failures.get((address.host, address.port))):
        session.forget_blocked()
        return _refusal(failure)
    return ToolError("navigation_failed", as_data("The page did not load.", base.cause_of(error)))


def _refusal(failure: Exception) -> ToolError:
    if isinstance(failure, BlockedAddressError):
        return ToolError(failure.code, str(failure))
    if isinstance(failure, TimeoutError):
        return ToolError("timeout", "The host did not accept a connection in time.")
    is_unknown = isinstance(failure, socket.gaierror)
    cause = "The host's name was not found." if is_unknown else "The host refused, or cannot be reached."
    return ToolError("navigation_failed", f"{cause} Check the address.")

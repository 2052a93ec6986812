"""Watching a thread's browser. Nothing here starts it, or acts in it."""

from functools import partial
from typing import TYPE_CHECKING

from fastapi import APIRouter
from msgspec import to_builtins
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine.durable import access
from sayso.errors import RefusedError
from sayso.gate.caller import Caller
from sayso.server.api.exchange import Exchange
from sayso.server.api.homing import go_home
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking
from sayso.server.api.streams import StreamResponse
from sayso.server.responses import EventStream, json_response
from sayso.store.runs import Thread
from sayso.telemetry.redaction import redact_value
from sayso.tools.builtin.browser.results import BrowserFrame, BrowserResult, BrowserState

if TYPE_CHECKING:
    from sayso.engine.browser.service import Browser
    from sayso.engine.homes.home import Home

router = APIRouter(prefix="/threads/{thread_id}/browser", tags=["browser"])
publish(BrowserResult, BrowserFrame)


@router.get("", **documented(BrowserState))
async def get_browser(exchange: Asking, thread_id: str) -> Response:
    """Its tabs, and any open dialog."""
    browser, _ = await _browser(exchange, thread_id)
    return json_response(redact_value(to_builtins(browser.state_of(thread_id))))


@router.get("/screencast", **documented(streams=True))
async def watch_browser(exchange: Asking, thread_id: str) -> Response:
    """The event `state`, a `BrowserState`, at once and after each change, and `frame`, a `BrowserFrame`."""
    browser, home = await _browser(exchange, thread_id)
    browser.refuse_if_crowded(thread_id)

    async def produce(stream: EventStream) -> None:
        with browser.watch(thread_id) as viewer:
            async for news in viewer.news():
                if isinstance(news, BrowserFrame):
                    stream.add(b"frame", news)
                else:
                    stream.add(b"state", redact_value(to_builtins(news)))
                await stream.flush()

    async def until_moved(_: EventStream) -> None:
        if home:
            await home.lost.wait()

    return StreamResponse(
        exchange, [produce, until_moved] if home else [produce], partial(_check, thread_id=thread_id)
    )


async def _browser(exchange: Exchange, thread_id: str) -> "tuple[Browser, Home | None]":
    thread = await exchange.read(partial(_check, caller=exchange.caller, thread_id=thread_id))
    exchange.require_capability("browser")
    browser = exchange.services.agent.capabilities.browser
    assert browser is not None
    return browser, await go_home(exchange, thread)


def _check(connection: Connection, caller: Caller, thread_id: str) -> Thread:
    thread = access.thread_for(connection, caller, thread_id)
    if not access.may_use(connection, caller, thread_id, to_change=True):
        raise RefusedError(
            "forbidden", "not_owner", "Only the thread's owner and admins may see its browser."
        )
    return thread

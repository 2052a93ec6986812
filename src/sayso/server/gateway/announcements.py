"""Telling clients of both protocol eras that the tool list has changed."""

import asyncio
from collections.abc import Awaitable, Callable

from mcp.server.subscriptions import ServerEvent, ToolsListChanged


class Announcements:
    """Also the SDK's `SubscriptionBus`, which feeds `subscriptions/listen`."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[ServerEvent], None]] = []

    def tools_changed(self) -> None:
        self._tell(ToolsListChanged())

    async def publish(self, event: ServerEvent) -> None:
        self._tell(event)

    def subscribe(self, listener: Callable[[ServerEvent], None]) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def follow(self, tell: Callable[[], Awaitable[None]]) -> None:
        """For a session that began with a handshake. It runs until the session's end cancels it."""
        changed = asyncio.Event()
        unsubscribe = self.subscribe(lambda _: changed.set())
        try:
            while await changed.wait():
                changed.clear()
                await tell()
        finally:
            unsubscribe()

    def _tell(self, event: ServerEvent) -> None:
        for listener in tuple(self._listeners):
            listener(event)

"""Running a call through the gateway on behalf of an SDK request handler."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from sayso.engine.gateway import Gateway
from sayso.server.gateway.relay import Relay

SendProgress = Callable[[float, float | None, str | None], Awaitable[None]]

_MAX_UNSENT_REPORTS = 64


class Calls:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._running: set[asyncio.Task[str]] = set()
        self._stopping = asyncio.Event()

    async def make(self, relay: Relay, name: str, arguments: dict[str, Any], progress: SendProgress) -> str:
        client = _Client(relay, self._stopping)
        # The SDK cancels a handler again at each await, which would keep the gate from recording the end.
        call = asyncio.create_task(self._gateway.call(relay.caller, name, arguments, client))
        self._running.add(call)
        call.add_done_callback(self._running.discard)
        call.add_done_callback(lambda _: client.has_news.set())
        try:
            while client.unsent or not call.done():
                if client.unsent:
                    await progress(*client.unsent.popleft())
                else:
                    await client.has_news.wait()
                    client.has_news.clear()
            return call.result()
        finally:
            if call.cancel():
                relay.is_connected = False

    def stop_waiting(self) -> None:
        """Calls that wait for approval return now. Those that run are left to finish."""
        self._stopping.set()

    async def wind_up(self) -> None:
        """Wait until the calls that were cancelled are on record."""
        await asyncio.gather(*self._running, return_exceptions=True)


class _Client:
    def __init__(self, relay: Relay, stopping: asyncio.Event) -> None:
        self._relay = relay
        self._stopping = stopping
        self.unsent: deque[tuple[float, float | None, str | None]] = deque(maxlen=_MAX_UNSENT_REPORTS)
        self.has_news = asyncio.Event()

    def is_waiting(self) -> bool:
        return self._relay.is_connected and not self._stopping.is_set()

    def report(self, progress: float, total: float | None, message: str | None) -> None:
        self.unsent.append((progress, total, message))
        self.has_news.set()

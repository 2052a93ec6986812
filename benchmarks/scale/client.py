"""One caller's requests, on connections that are kept open."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import aiohttp
import msgspec

from benchmarks.contenders.base import BenchmarkError
from benchmarks.scale.script import Script
from tests.support.stream import user

INVOKE, DURABLE = SURFACES = ("/invoke", "/api/v1/runs")

Event = tuple[str, dict[str, Any]]
Events = AsyncIterator[Event]


class Client:
    def __init__(self, http: aiohttp.ClientSession, url: str, key: str) -> None:
        self._http, self._url = http, url
        self._headers = {"Authorization": f"Bearer {key}"}

    async def get(self, path: str) -> Any:
        async with self.request("GET", f"/api/v1{path}") as response:
            return msgspec.json.decode(await response.read())

    async def post(self, path: str, **body: Any) -> Any:
        async with self.request("POST", f"/api/v1{path}", json=body) as response:
            return msgspec.json.decode(await response.read())

    def run(self, surface: str, script: Script, **fields: Any) -> AbstractAsyncContextManager[Events]:
        if surface == INVOKE:
            return self.invoke([user(script.prompt)])
        return self._stream("POST", surface, json={"input": script.prompt, **fields})

    def invoke(self, messages: list[dict]) -> AbstractAsyncContextManager[Events]:
        return self._stream("POST", INVOKE, json={"messages": messages})

    def watch(self, path: str) -> AbstractAsyncContextManager[Events]:
        return self._stream("GET", f"/api/v1{path}")

    @asynccontextmanager
    async def request(
        self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Leaving the block before the response has ended closes the connection."""
        headers = self._headers | (headers or {})
        async with self._http.request(method, self._url + path, headers=headers, **options) as response:
            if not response.ok:
                raise BenchmarkError(f"{method} {path} gave {response.status}: {await response.text()}")
            yield response

    @asynccontextmanager
    async def _stream(self, method: str, path: str, **options: Any) -> AsyncIterator[Events]:
        async with self.request(method, path, {"Accept": "text/event-stream"}, **options) as response:
            yield _events_of(response)


async def until(events: Events, wanted: str, **fields: Any) -> dict[str, Any]:
    last = None
    async for last in events:
        if last[0] == wanted and fields.items() <= last[1].items():
            return last[1]
    raise BenchmarkError(f"a stream ended without {wanted}, after {last}")


async def _events_of(response: aiohttp.ClientResponse) -> Events:
    """A comment comes as an event that is named by its whole line."""
    unread = b""
    async for data in response.content.iter_any():
        *blocks, unread = (unread + data).split(b"\n\n")
        for block in blocks:
            if block.startswith(b":"):
                yield block.decode(), {}
            else:
                fields = dict(line.split(b": ", 1) for line in block.split(b"\n"))
                yield fields[b"event"].decode(), msgspec.json.decode(fields[b"data"])

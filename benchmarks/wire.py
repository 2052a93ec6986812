"""HTTP to one server, and the server-sent events that it answers with."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

_TIMEOUT = aiohttp.ClientTimeout(total=120)
# Below the 5 seconds after which uvicorn and Node close a connection, so that none is closed while in use.
_KEEP_ALIVE_SECONDS = 2


class Wire:
    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self._session = session
        self._url = url
        self.writes = 0
        """The HTTP chunks of all streams so far."""

    async def answers(self, path: str) -> bool:
        try:
            async with self._session.get(self._url + path) as response:
                await response.read()
                return response.ok
        except aiohttp.ClientConnectionError:
            return False

    async def post(self, path: str, **options) -> None:
        async with self._session.post(self._url + path, **options) as response:
            response.raise_for_status()
            await response.read()

    async def events(self, path: str, **options) -> AsyncIterator[tuple[str, dict]]:
        """Post, and give the name and the data of each event as it arrives."""
        async with self._session.post(self._url + path, **options) as response:
            response.raise_for_status()
            unfinished = b""
            async for data, ends_http_chunk in response.content.iter_chunks():
                self.writes += ends_http_chunk
                *blocks, unfinished = (unfinished + data).split(b"\n\n")
                for block in blocks:
                    fields = dict(line.partition(": ")[::2] for line in block.decode().split("\n"))
                    if fields.get("data", "").startswith("{"):
                        yield fields.get("event", ""), json.loads(fields["data"])


@asynccontextmanager
async def wire_to(url: str) -> AsyncIterator[Wire]:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS)
    # Compressing a stream is a cost that only some servers would pay.
    headers = {"Accept-Encoding": "identity"}
    async with aiohttp.ClientSession(connector=connector, timeout=_TIMEOUT, headers=headers) as session:
        yield Wire(session, url)

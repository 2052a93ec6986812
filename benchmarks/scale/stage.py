"""The processes of a measurement: the model, and `sayso serve` with its shop."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import msgspec
import psutil

from benchmarks.processes import serving
from benchmarks.scale.checks import expect
from benchmarks.scale.client import Client
from benchmarks.scale.model import Reading
from benchmarks.scratch import scratch_folder
from tests.support.api import key, key_of
from tests.support.crash.ledger import LightShop
from tests.support.server import Server, gated, merged, write_config

TENANT = "acme"
LONG_RUNS = {"agent": {"maxSteps": 10_000}, "safety": {"compaction": {"triggerTokens": 10**8}}}
"""Settings under which no run is cut short, and no history is compacted unasked."""
_KEYS = [key("ana", "user", "approver", "auditor", tenant=TENANT), key("ben", "user", tenant=TENANT)]
_SILENCE_SECONDS = 120


@dataclass(frozen=True)
class Sayso:
    server: Server
    process: psutil.Process
    shop: LightShop
    ana: Client
    """Starts every run, and may see all."""
    ben: Client
    """A plain user, who has done nothing yet."""

    @property
    def resident_kib(self) -> float:
        return self.process.memory_info().rss / 1024

    def expect_no_logged_errors(self) -> None:
        errors = [record for record in self.server.logs if record["level"] in ("error", "fatal")]
        expect(not errors, f"the server logged {len(errors)} errors, first {errors[:1]}")


@dataclass(frozen=True)
class Stage:
    folder: Path
    http: aiohttp.ClientSession
    model_url: str

    @asynccontextmanager
    async def sayso(self, name: str, settings: dict | None = None) -> AsyncIterator[Sayso]:
        """The same name again gives a server on the same data."""
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        shop, server = LightShop(folder), Server(folder, env={"PORT": 0})
        config = {
            "systemPrompt": "Be brief.",
            "model": {"provider": "openai-compatible", "name": "fake", "baseUrl": f"{self.model_url}/v1"},
            "mcpTools": [shop.config()],
            "safety": gated("refund"),
            "auth": {"keys": _KEYS},
        }
        write_config(folder, merged(config, settings or {}))
        try:
            await server.start()
            ana, ben = (Client(self.http, server.url, key_of(user)) for user in ("ana", "ben"))
            yield Sayso(server, psutil.Process(server.process.pid), shop, ana, ben)
        finally:
            await server.stop()

    async def open_model_requests(self) -> int:
        return int(await self._ask_model("GET", "/open"))

    async def let_held_streams_end(self) -> None:
        await self._ask_model("POST", "/let-go")

    async def readings(self, tag: str) -> list[Reading]:
        return msgspec.json.decode(await self._ask_model("GET", f"/readings/{tag}"), type=list[Reading])

    async def send_to_model(self, body: bytes) -> None:
        payload = aiohttp.BytesPayload(body, content_type="application/json")
        received = int(await self._ask_model("POST", "/discard", data=payload))
        expect(received == len(body), f"the model got {received} of {len(body)} bytes")

    async def _ask_model(self, method: str, path: str, **options: object) -> bytes:
        async with self.http.request(method, self.model_url + path, raise_for_status=True, **options) as got:
            return await got.read()


@asynccontextmanager
async def staging() -> AsyncIterator[Stage]:
    # Shorter than the server's, which might otherwise close a connection just as it is used again.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    timeout = aiohttp.ClientTimeout(sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
    with scratch_folder() as folder:
        async with (
            aiohttp.ClientSession(connector=connector, timeout=timeout) as http,
            serving([sys.executable, "-m", "benchmarks.scale.model"], Path(__file__).parents[2]) as model,
        ):
            yield Stage(folder, http, model.url)

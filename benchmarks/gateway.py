"""Time one tool call directly and through /mcp. Exits with 1 if the gateway adds over 3 ms to the median.

A bare relay with two synchronous commits is timed too, to show how much of that is the machine's.
"""

import argparse
import asyncio
import statistics
import sys
import time
from contextlib import AsyncExitStack

import aiohttp

from benchmarks.contenders.base import BenchmarkError
from benchmarks.scratch import scratch_folder
from tests.support.api import key, key_of
from tests.support.gateway import HANDSHAKE, HELLO, MODERN, HttpPeer
from tests.support.rogue import listening
from tests.support.server import Server, write_config
from tests.support.waiting import free_port

TARGET_MS = 3
WARM_UP_CALLS = 100
UPSTREAM = """
import sys
from mcp.server import MCPServer

server = MCPServer("echo", log_level="ERROR")

@server.tool()
async def echo(text: str) -> str:
    return text

server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
"""


class Caller:
    """One client on a connection that is kept open."""

    def __init__(self, http: aiohttp.ClientSession, url: str, era: str) -> None:
        self._http, self._url = http, url
        self._peer = HttpPeer(None, key_of("bot"), era)

    async def greet(self) -> None:
        if self._peer.version == HANDSHAKE:
            await self._post(self._peer.request("initialize", **HELLO)[1])
            await self._post('{"jsonrpc":"2.0","method":"notifications/initialized"}')
        self._peer.headers |= {"Mcp-Method": "tools/call", "Mcp-Name": "echo"}

    async def time_a_call(self) -> float:
        number, request = self._peer.request("tools/call", {"text": "hello"}, name="echo")
        started = time.perf_counter()
        answer = await self._post(request)
        elapsed = time.perf_counter() - started
        if '"structuredContent":{"result":"hello"}' not in answer:
            raise BenchmarkError(f"call {number} to {self._url} failed: {answer}")
        return elapsed * 1000

    async def _post(self, body: str) -> str:
        async with self._http.post(self._url, data=body, headers=self._peer.headers) as response:
            if session := response.headers.get("Mcp-Session-Id"):
                self._peer.headers["Mcp-Session-Id"] = session
            return await response.text()


async def medians(callers: list[Caller], calls: int) -> list[float]:
    """The callers take turns, so that whatever else the machine does slows them alike."""
    for caller in callers:
        await caller.greet()
    turns = [[await caller.time_a_call() for caller in callers] for _ in range(WARM_UP_CALLS + calls)]
    return [statistics.median(times) for times in zip(*turns[WARM_UP_CALLS:], strict=True)]


async def measure(calls: int) -> dict[str, list[float]]:
    async with AsyncExitStack() as stack:
        folder, port = stack.enter_context(scratch_folder()), free_port()
        await stack.enter_async_context(listening(port, sys.executable, "-c", UPSTREAM, str(port)))
        upstream = {"name": "echo", "transport": "http", "url": f"http://127.0.0.1:{port}/mcp"}
        write_config(folder, {"mcpTools": [upstream], "auth": {"keys": [key("bot", "mcp")]}})
        sayso = Server(folder)
        stack.push_async_callback(sayso.stop)
        await sayso.start()
        relay_port = free_port()
        bare = ("benchmarks.relay", str(relay_port), upstream["url"], str(folder / "relay.db"))
        await stack.enter_async_context(listening(relay_port, sys.executable, "-m", *bare))
        http = await stack.enter_async_context(aiohttp.ClientSession())
        urls = (upstream["url"], f"{sayso.url}/mcp", f"http://127.0.0.1:{relay_port}/mcp")
        return {
            era: await medians([Caller(http, url, era) for url in urls], calls) for era in (HANDSHAKE, MODERN)
        }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gateway", description=__doc__)
    parser.add_argument("--calls", type=int, default=1000, help="measured calls on each path (default 1000)")
    calls = parser.parse_args().calls
    if calls < 1:
        parser.error("--calls must be at least 1")
    try:
        results = asyncio.run(measure(calls))
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return 2
    print("| protocol | direct, ms | through /mcp, ms | added, ms | added by a bare relay, ms |")
    print("|---|---|---|---|---|")
    for era, (direct, gated, relayed) in results.items():
        print(f"| {era} | {direct:.2f} | {gated:.2f} | {gated - direct:.2f} | {relayed - direct:.2f} |")
    return 0 if all(gated - direct <= TARGET_MS for direct, gated, _ in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

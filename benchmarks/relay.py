"""The floor for a durable gateway: commit, forward the request, commit. It reads and checks nothing."""

import argparse
import asyncio
import queue
import sqlite3
import threading

import aiohttp
import uvloop
from aiohttp import web

_NOT_FORWARDED = ("host", "content-length")
_PASSED_BACK = ("content-type", "mcp-session-id")


class Writer:
    """As in Sayso's store: WAL, `synchronous=FULL`, and one thread that does the writing."""

    def __init__(self, path: str) -> None:
        self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE records (body BLOB)"
        )
        self._jobs: queue.SimpleQueue[tuple[bytes, asyncio.Future[None]]] = queue.SimpleQueue()
        threading.Thread(target=self._write, daemon=True).start()

    async def commit(self, body: bytes) -> None:
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._jobs.put((body, done))
        await done

    def _write(self) -> None:
        while True:
            body, done = self._jobs.get()
            try:
                self._database.execute("INSERT INTO records VALUES (?)", (body,))
            except sqlite3.Error as error:
                done.get_loop().call_soon_threadsafe(done.set_exception, error)
            else:
                done.get_loop().call_soon_threadsafe(done.set_result, None)


async def serve(port: int, upstream: str, database: str) -> None:
    writer = Writer(database)

    async def forward(request: web.BaseRequest) -> web.Response:
        await writer.commit(body := await request.read())
        headers = {name: one for name, one in request.headers.items() if name.lower() not in _NOT_FORWARDED}
        async with client.post(upstream, data=body, headers=headers) as response:
            answer = await response.read()
        await writer.commit(answer)
        headers = {name: response.headers[name] for name in _PASSED_BACK if name in response.headers}
        return web.Response(body=answer, status=response.status, headers=headers)

    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as client:
        runner = web.ServerRunner(web.Server(forward, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        await asyncio.Future()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.relay", description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("upstream", help="the url to forward to")
    parser.add_argument("database", help="a file that does not exist yet")
    given = parser.parse_args()
    uvloop.run(serve(given.port, given.upstream, given.database))


if __name__ == "__main__":
    main()

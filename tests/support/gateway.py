"""MCP clients of the gateway, written by hand so that the tests see the very bytes."""

import asyncio
import itertools
import json
import re
from contextlib import asynccontextmanager, suppress

from tests.support.server import SAYSO, clean_environment, spawn

HANDSHAKE, MODERN = "2025-11-25", "2026-07-28"
HELLO = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_NEWS = re.compile('"method":"notifications/(tools|subscriptions)/')
_ids = itertools.count(1)


async def call_tool(server, key, name, arguments):
    """The raw JSON-RPC response to one call. `arguments` is a dict, or JSON text to be sent as it is."""
    return await (await HttpPeer(server, key).start()).call_raw(name, arguments)


def text_of(result):
    return "".join(part["text"] for part in result["content"])


class Peer:
    version = HANDSHAKE

    async def start(self):
        if self.version == HANDSHAKE:
            self.greeting = await self.ask("initialize", **HELLO)
            await self.notify("notifications/initialized")
        return self

    def request(self, method, arguments=None, **params):
        """The id, and the text."""
        number = next(_ids)
        meta = {"progressToken": number, **(_ENVELOPE if self.version == MODERN else {})}
        text = json.dumps(
            {"jsonrpc": "2.0", "id": number, "method": method, "params": {**params, "_meta": meta}}
        )
        if arguments is not None:
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            text = f'{text[:-2]},"arguments":{written}}}}}'
        return number, text

    async def ask(self, method, **params):
        async with self.asking(method, **params) as replies:
            return await replies.result()

    def calling(self, name, arguments):
        return self.asking("tools/call", name=name, arguments=arguments)

    async def call_raw(self, name, arguments):
        async with self.calling(name, arguments) as replies:
            return await replies.response()

    async def call(self, name, **arguments):
        return await self.ask("tools/call", name=name, arguments=arguments)

    async def tool_names(self):
        return [tool["name"] for tool in (await self.ask("tools/list"))["tools"]]

    @asynccontextmanager
    async def listening(self):
        """For the server's own notifications."""
        if self.version == MODERN:
            async with self.asking(
                "subscriptions/listen", notifications={"toolsListChanged": True}
            ) as replies:
                await replies.notification("notifications/subscriptions/acknowledged")
                yield replies
        else:
            async with self._standalone() as replies:
                yield replies


class Replies:
    def __init__(self, request_id, read):
        self.id, self._read = request_id, read

    async def next(self):
        return await asyncio.wait_for(self._read(), 30)

    async def notification(self, method):
        while (message := json.loads(await self.next())).get("method") != method:
            assert message.get("id", "none") != self.id, message
        return message.get("params")

    async def response(self):
        """Not parsed, since it may nest too deeply for that."""
        while '"method":"notifications/' in (text := await self.next())[:60]:
            pass
        return text

    async def result(self):
        response = json.loads(await self.response())
        assert response["id"] == self.id and "result" in response, response
        return response["result"]


class HttpPeer(Peer):
    def __init__(self, server, key, version=HANDSHAKE):
        self.server, self.version = server, version
        self.headers = {
            "Authorization": f"Bearer {key}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": version,
        }

    async def notify(self, method, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        assert (await self.post(json.dumps(message))).status == 202

    async def post(self, text, headers=None):
        return await self.server.request("POST", "/mcp", data=text, headers=self.headers | (headers or {}))

    @asynccontextmanager
    async def asking(self, method, **params):
        number, text = self.request(method, **params)
        routing = {"Mcp-Method": method} | ({"Mcp-Name": params["name"]} if "name" in params else {})
        async with self.server.open("POST", "/mcp", data=text, headers=self.headers | routing) as response:
            assert response.status == 200, await response.text()
            if session := response.headers.get("Mcp-Session-Id"):
                self.headers["Mcp-Session-Id"] = session
            yield Replies(number, lambda: _next_message(response))

    @asynccontextmanager
    async def _standalone(self):
        async with self.server.open("GET", "/mcp", headers=self.headers) as response:
            assert response.status == 200, await response.text()
            yield Replies(None, lambda: _next_message(response))


async def _next_message(response):
    """Empty at the end of the stream."""
    if response.content_type == "application/json":
        return (await response.content.read()).decode()
    while (line := await response.content.readline()) and not line.startswith(b"data: "):
        pass
    return line.decode().removeprefix("data: ").rstrip("\r\n")


class StdioPeer(Peer):
    def __init__(self, process, version):
        self.process, self.version = process, version
        self._unread = {True: [], False: []}

    async def write(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        await self.process.stdin.drain()

    async def read(self, news=False):
        """The server's own notifications share the pipe with all else, and are read apart from it."""
        while not self._unread[news]:
            line = (await self.process.stdout.readline()).decode()
            assert line, "sayso mcp has exited"
            self._unread[bool(_NEWS.search(line[:80]))].append(line.removesuffix("\n"))
        return self._unread[news].pop(0)

    async def notify(self, method, **params):
        await self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}))

    @asynccontextmanager
    async def asking(self, method, **params):
        number, text = self.request(method, **params)
        await self.write(text)
        yield Replies(number, lambda: self.read(news=method == "subscriptions/listen"))

    @asynccontextmanager
    async def _standalone(self):
        yield Replies(None, lambda: self.read(news=True))


@asynccontextmanager
async def stdio_peer(folder, version=HANDSHAKE, **env):
    """`sayso mcp` on `folder/sayso.yaml`."""
    pipe = asyncio.subprocess.PIPE
    process = await spawn(
        SAYSO, "mcp", stdin=pipe, stdout=pipe, env=clean_environment(**env), cwd=folder, limit=2**26
    )
    try:
        yield await StdioPeer(process, version).start()
        process.stdin.close()
        assert await asyncio.wait_for(process.wait(), 20) == 0
    finally:
        with suppress(ProcessLookupError):
            process.kill()

"""The least that a Python server can do for a tool call which must run at most once.

One synchronous commit comes before the call and one after, off the event loop. Nothing is checked or logged.
"""

import asyncio
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor

from aiohttp import ClientSession, web


class ToolLoop:
    def __init__(self, settings: dict, session: ClientSession) -> None:
        self._settings, self._session = settings, session
        self._server = None
        self._writer = ThreadPoolExecutor(1)
        self._database = sqlite3.connect("calls.db", isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE IF NOT EXISTS calls (entry)"
        )

    async def run(self, request: web.Request) -> web.StreamResponse:
        """One at a time, since a reply of the MCP server goes to whoever reads next."""
        body, response = (
            await request.json(),
            web.StreamResponse(headers={"Content-Type": "text/event-stream"}),
        )
        await response.prepare(request)
        while call := await self._ask_model(body, response):
            result = {
                "role": "tool",
                "tool_call_id": call["id"],
                "content": await self._call(call["function"]),
            }
            body["messages"] += [{"role": "assistant", "content": "", "tool_calls": [call]}, result]
            await response.write(f"data: {json.dumps(result)}\n\n".encode())
        return response

    async def _ask_model(self, body: dict, response: web.StreamResponse) -> dict | None:
        async with self._session.post(f"{self._settings['model_url']}/chat/completions", json=body) as reply:
            stream = await reply.read()
        await response.write(stream.removesuffix(b"data: [DONE]\n\n"))
        chunks = [json.loads(event[6:]) for event in stream.split(b"\n\n") if event.startswith(b"data: {")]
        deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
        if not (pieces := [piece for delta in deltas for piece in delta.get("tool_calls", ())]):
            return None
        pieces[0]["function"]["arguments"] = "".join(piece["function"]["arguments"] for piece in pieces)
        return pieces[0]

    async def _call(self, function: dict) -> str:
        if self._server is None:
            pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
            self._server = await asyncio.create_subprocess_exec(*self._settings["mcp_command"], **pipes)
        params = {"name": function["name"], "arguments": json.loads(function["arguments"])}
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
        await self._commit(line)
        self._server.stdin.write(line + b"\n")
        await self._commit(reply := await self._server.stdout.readline())
        return json.loads(reply)["result"]["content"][0]["text"]

    async def _commit(self, entry: bytes) -> None:
        insert = ("INSERT INTO calls VALUES (?)", [entry])
        await asyncio.get_running_loop().run_in_executor(self._writer, self._database.execute, *insert)

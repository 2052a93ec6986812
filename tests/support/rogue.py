"""The tests' view of `rogue_server.py`, and running any MCP server over HTTP."""

import asyncio
import itertools
import json
import sys
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from tests.support.server import clean_environment
from tests.support.waiting import free_port, until_listening

SERVER = str(Path(__file__).with_name("rogue_server.py"))
_numbers = itertools.count()


def tool(name, schema=None, **more):
    return {"name": name, "inputSchema": {"type": "object"} if schema is None else schema, **more}


@asynccontextmanager
async def listening(port, *command, **env):
    quiet = asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        *command, env=clean_environment(**env), stdout=quiet, stderr=quiet
    )
    try:
        await until_listening(port)
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


class Rogue:
    def __init__(self, folder, transport="stdio", tools=("act",), **plan):
        self.transport, self.port = transport, free_port()
        self._plan = folder / f"rogue-{next(_numbers)}.json"
        self._running = AsyncExitStack()
        self.plan(tools, **plan)
        self.forget()

    def plan(self, tools, **plan):
        listed = tools and [tool(one) if isinstance(one, str) else one for one in tools]
        self._plan.write_text(json.dumps({"tools": listed, **plan}))

    def forget(self):
        self._plan.with_suffix(".log").write_text("")

    async def start(self):
        if self.transport == "http":
            await self._running.enter_async_context(
                listening(self.port, sys.executable, SERVER, self._plan, str(self.port))
            )
        return self

    async def stop(self):
        await self._running.aclose()

    def config(self, **overrides):
        stdio = {"command": sys.executable, "args": [SERVER, str(self._plan)]}
        own = stdio if self.transport == "stdio" else {"url": f"http://127.0.0.1:{self.port}/mcp"}
        return {"name": "rogue", "transport": self.transport, **own, **overrides}

    @property
    def log(self):
        entries = map(json.loads, self._plan.with_suffix(".log").read_text().split("\n")[:-1])
        return [{**json.loads(entry["raw"]), **entry} for entry in entries]

    def received(self, method):
        return [entry for entry in self.log if entry.get("method") == method]

    @property
    def calls(self):
        return [entry["params"]["name"] for entry in self.received("tools/call")]

"""`sayso serve` with its default logging and storage, through `POST /invoke`."""

import platform
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from benchmarks.contenders.base import Agent, Answer, Endpoint
from tests.support.server import Server, write_config
from tests.support.stream import parse_events


class Sayso:
    name = "Sayso"
    has_jit = False

    @asynccontextmanager
    async def serve(self, agent: Agent, folder: Path) -> AsyncIterator[Endpoint]:
        command, *args = agent.mcp_command
        config = {
            "systemPrompt": agent.instructions,
            "model": {"provider": "openai-compatible", "name": agent.model_name, "baseUrl": agent.model_url},
            "agent": {"maxSteps": agent.max_steps},
            "mcpTools": [{"name": "shop", "transport": "stdio", "command": command, "args": args}],
        }
        write_config(folder, config)
        server = Server(folder)
        try:
            await server.start()
            yield Endpoint(f"{server.url}/invoke", server.process.pid)
        finally:
            await server.stop()

    def read_answer(self, stream: str) -> Answer:
        events = parse_events(stream)
        names = [name for name, _ in events]
        return Answer(
            text="".join(data["text"] for name, data in events if name == "content_delta"),
            tool_results=names.count("tool_result"),
            completed=names[-1:] == ["final"],
        )

    def versions(self) -> str:
        packages = ", ".join(f"{name} {version(name)}" for name in ("sayso", "uvicorn", "aiohttp", "mcp"))
        return f"{packages}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"

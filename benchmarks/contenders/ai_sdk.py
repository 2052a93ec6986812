"""The Vercel AI SDK server in `peers/ai-sdk`."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.contenders.base import Agent, Answer, BenchmarkError, Endpoint
from benchmarks.processes import serving

_PEER = Path(__file__).parents[1] / "peers" / "ai-sdk"
_MODULES = _PEER / "node_modules"
_NODE = _MODULES / "node" / "bin" / "node"


class AiSdk:
    name = "AI SDK"
    has_jit = True

    @asynccontextmanager
    async def serve(self, agent: Agent, folder: Path) -> AsyncIterator[Endpoint]:
        if not _NODE.exists():
            raise BenchmarkError(f"{_NODE} is missing. Install npm, and run `make bench`.")
        settings = {
            "modelUrl": agent.model_url,
            "modelName": agent.model_name,
            "instructions": agent.instructions,
            "maxSteps": agent.max_steps,
            "mcpCommand": agent.mcp_command,
        }
        command = [str(_NODE), str(_PEER / "server.js"), json.dumps(settings)]
        async with serving(command, folder, NODE_ENV="production") as endpoint:
            yield endpoint

    def read_answer(self, stream: str) -> Answer:
        payloads = [event.removeprefix("data: ") for event in stream.split("\n\n")]
        parts = [json.loads(payload) for payload in payloads if payload.startswith("{")]
        kinds = [part["type"] for part in parts]
        return Answer(
            text="".join(part["delta"] for part in parts if part["type"] == "text-delta"),
            tool_results=kinds.count("tool-output-available"),
            completed=kinds[-1:] == ["finish"] and "error" not in kinds,
        )

    def versions(self) -> str:
        packages = ("ai", "@ai-sdk/openai-compatible", "@ai-sdk/mcp", "node")
        return ", ".join(f"{name} {_installed_version(name)}" for name in packages)


def _installed_version(package: str) -> str:
    return json.loads((_MODULES / package / "package.json").read_text())["version"]

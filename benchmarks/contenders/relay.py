"""The floor: the relay in `peers/relay`, whose client talks as if to the model."""

import sys
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path

from benchmarks.contenders.base import (
    PEERS_FOLDER,
    Agent,
    Contender,
    Conversation,
    Finished,
    Launch,
    Text,
    Told,
    ToolResult,
)
from benchmarks.workloads import TOOL_STEPS


class ChatCompletions(Conversation):
    async def run(self, prompt: str) -> AsyncIterator[Told]:
        body = {"model": Agent.model_name, "stream": True, "messages": self.messages_up_to(prompt)}
        path = "/with-tools" if prompt == TOOL_STEPS.name else "/chat/completions"
        async for _, chunk in self.wire.events(path, json=body):
            if chunk.get("role") == "tool":
                yield ToolResult(chunk["content"])
            for choice in chunk.get("choices", ()):
                if content := choice["delta"].get("content"):
                    yield Text(content)
                if choice.get("finish_reason") == "stop":
                    yield Finished()


class Relay(Contender):
    name = "Bare relay"
    conversation = ChatCompletions
    has_tools = False

    def launch(self, agent: Agent, folder: Path) -> Launch:
        return Launch([sys.executable, str(PEERS_FOLDER / "relay" / "server.py"), agent.as_json()])

    def versions(self) -> str:
        return ", ".join(f"{name} {version(name)}" for name in ("aiohttp", "uvloop"))

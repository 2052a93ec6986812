"""`sayso serve` with its default logging and storage, through `/invoke` and through `/api/v1/runs`."""

import platform
import sqlite3
from collections.abc import AsyncIterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchmarks.contenders.base import (
    Agent,
    ApprovalAsked,
    Contender,
    Conversation,
    Failed,
    Finished,
    Launch,
    Text,
    Told,
    ToolResult,
)
from tests.support.server import SAYSO, gated, write_config
from tests.support.stream import decision, decisions


class _Invocations(Conversation):
    async def run(self, prompt: str) -> AsyncIterator[Told]:
        messages = self.messages_up_to(prompt)
        while True:
            approvals = []
            async for name, data in self.wire.events("/invoke", json={"messages": messages}):
                if name == "tool_approval_requested":
                    approvals.append(decision(data["approvalId"]))
                elif name == "run_paused":
                    messages = [*messages, *data["messages"], decisions(*approvals)]
                elif told := _told(name, data):
                    yield told
            if not approvals:
                return
            yield ApprovalAsked()


class _Thread(Conversation):
    _id: str | None = None

    async def run(self, prompt: str) -> AsyncIterator[Told]:
        admin = {"Authorization": f"Bearer {_admin_key(self.folder)}"}
        body = {"input": prompt, **({"threadId": self._id} if self._id else {})}
        headers = {**admin, "Accept": "text/event-stream"}
        async for name, data in self.wire.events("/api/v1/runs", json=body, headers=headers):
            self._id = self._id or data.get("threadId")
            if name == "tool_approval_requested":
                yield ApprovalAsked()
                path = f"/api/v1/approvals/{data['approvalId']}/decision"
                await self.wire.post(path, json={"decision": "approve"}, headers=admin)
            elif told := _told(name, data):
                yield told


@cache
def _admin_key(folder: Path) -> str:
    return (folder / ".sayso" / "admin.key").read_text().strip()


def _told(name: str, data: dict) -> Told | None:
    match name:
        case "content_delta":
            return Text(data["text"])
        case "tool_result" if data["output"]["status"] != "approval_required":
            return ToolResult(data["output"]["content"])
        case "final":
            return Finished()
        case "error":
            return Failed(data)
    return None


class _Sayso(Contender):
    def launch(self, agent: Agent, folder: Path) -> Launch:
        command, *args = agent.mcp_command
        config = {
            "systemPrompt": agent.instructions,
            "model": {"provider": "openai-compatible", "name": agent.model_name, "baseUrl": agent.model_url},
            "agent": {"maxSteps": agent.max_steps},
            "mcpTools": [{"name": "shop", "transport": "stdio", "command": command, "args": args}],
            "safety": gated(agent.gated_tool),
        }
        write_config(folder, config)
        return Launch([*SAYSO, "serve", "--port", str(agent.port)])

    def versions(self) -> str:
        packages = ", ".join(f"{name} {version(name)}" for name in ("sayso", "uvicorn", "aiohttp", "mcp"))
        return f"{packages}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"


class SaysoInvoke(_Sayso):
    name = "Sayso /invoke"
    conversation = _Invocations


class SaysoDurable(_Sayso):
    name = "Sayso durable"
    conversation = _Thread
    is_durable = True

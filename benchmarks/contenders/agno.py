"""The Agno server in `peers/agno`, through the routes of AgentOS."""

import json
from collections.abc import AsyncIterator
from functools import cached_property
from uuid import uuid4

from benchmarks.contenders.base import ApprovalAsked, Conversation, Failed, Finished, Text, Told, ToolResult
from benchmarks.contenders.python_peer import PythonPeer

_RUNS = "/agents/shop/runs"


class _Session(Conversation):
    @cached_property
    def _id(self) -> str:
        return str(uuid4())

    async def run(self, prompt: str) -> AsyncIterator[Told]:
        path, form = _RUNS, {"message": prompt}
        while True:
            pause = None
            async for name, data in self.wire.events(path, data={**form, "session_id": self._id}):
                match name:
                    case "RunContent" if data.get("content"):
                        yield Text(data["content"])
                    case "ToolCallCompleted":
                        yield ToolResult(data["tool"]["result"])
                    case "RunPaused":
                        pause = data
                    case "RunCompleted":
                        yield Finished()
                    case "RunError":
                        yield Failed(data)
            if not pause:
                return
            yield ApprovalAsked()
            path = f"{_RUNS}/{pause['run_id']}/continue"
            form = {"tools": json.dumps([{**tool, "confirmed": True} for tool in pause["tools"]])}


class Agno(PythonPeer):
    name = "Agno"
    conversation = _Session
    ready_path = "/health"
    is_durable = True
    folder_name = "agno"
    packages = ("agno", "fastapi", "fastmcp")

"""The LangGraph server in `peers/langgraph`."""

from collections.abc import AsyncIterator
from functools import cached_property
from uuid import uuid4

from benchmarks.contenders.base import ApprovalAsked, Conversation, Finished, Text, Told, ToolResult
from benchmarks.contenders.python_peer import PythonPeer


class _Thread(Conversation):
    @cached_property
    def _path(self) -> str:
        return f"/threads/{uuid4()}/runs"

    async def run(self, prompt: str) -> AsyncIterator[Told]:
        body = {"input": prompt}
        while True:
            decisions = []
            async for name, data in self.wire.events(self._path, json=body):
                match name:
                    case "text":
                        yield Text(data["text"])
                    case "tool_result":
                        yield ToolResult(data["text"])
                    case "interrupt":
                        decisions += [{"type": "approve"} for _ in data["action_requests"]]
                    case "end" if not decisions:
                        yield Finished()
            if not decisions:
                return
            yield ApprovalAsked()
            body = {"resume": {"decisions": decisions}}


class LangGraph(PythonPeer):
    name = "LangGraph"
    conversation = _Thread
    is_durable = True
    folder_name = "langgraph"
    packages = ("langgraph", "langgraph-checkpoint-sqlite", "langchain", "langchain-openai", "fastmcp")

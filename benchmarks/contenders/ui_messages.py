"""A client of the AI SDK's UI message stream, as `useChat` is. Pydantic AI serves that format too."""

from collections.abc import AsyncIterator
from uuid import uuid4

from benchmarks.contenders.base import ApprovalAsked, Conversation, Failed, Finished, Text, Told, ToolResult


class UiChat(Conversation):
    async def run(self, prompt: str) -> AsyncIterator[Told]:
        messages = [
            {"id": f"m{number}", "role": one["role"], "parts": [{"type": "text", "text": one["content"]}]}
            for number, one in enumerate(self.messages_up_to(prompt))
        ]
        body = {"id": uuid4().hex, "trigger": "submit-message", "messages": messages}
        while True:
            calls, approved = {}, []
            async for _, part in self.wire.events("/chat", json=body):
                match part["type"]:
                    case "text-delta":
                        yield Text(part["delta"])
                    case "tool-input-available":
                        calls[part["toolCallId"]] = part
                    case "tool-approval-request":
                        approved.append(_approved(calls[part["toolCallId"]], part["approvalId"]))
                    case "tool-output-available":
                        yield ToolResult(str(part["output"]))
                    case "finish" if not approved:
                        yield Finished()
                    case "error" | "tool-input-error" | "tool-output-error":
                        yield Failed(part)
            if not approved:
                return
            yield ApprovalAsked()
            messages.append({"id": f"m{len(messages)}", "role": "assistant", "parts": approved})


def _approved(call: dict, approval_id: str) -> dict:
    return {
        "type": f"tool-{call['toolName']}",
        "toolCallId": call["toolCallId"],
        "input": call["input"],
        "state": "approval-responded",
        "approval": {"id": approval_id, "approved": True},
    }

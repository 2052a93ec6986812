"""A stored conversation as `UIMessage`s, which are what the client would have made of its streams."""

from typing import Any

from sayso.server.api.chats.ai_sdk_input import UiMessage
from sayso.server.api.chats.ai_sdk_output import Chunk, ChunkWriter
from sayso.server.api.chats.narration import Parts


class HistoryWriter(ChunkWriter):
    def __init__(self, files_url: str) -> None:
        super().__init__(self._fold, files_url)
        self._messages: list[UiMessage] = []
        self._by_id: dict[str, Chunk] = {}
        """The parts that later chunks change: of calls, and of approvals' states."""

    @property
    def messages(self) -> list[UiMessage]:
        return [one for one in self._messages if any(part["type"] != "step-start" for part in one.parts)]

    def user_message(self, message_id: str, parts: Parts, *, is_guidance: bool) -> None:
        super().user_message(message_id, parts, is_guidance=is_guidance)
        if not is_guidance:
            self._messages.insert(-1, UiMessage(message_id, "user", self.user_parts(parts)))

    def _fold(self, chunk: Chunk) -> None:
        kind, fields = chunk["type"], {key: value for key, value in chunk.items() if key != "type"}
        if kind == "start":
            self._messages.append(UiMessage(chunk["messageId"], "assistant", [], {}))
        message = self._messages[-1]
        message.metadata |= chunk.get("messageMetadata", {})
        match kind:
            case "start-step":
                message.parts.append({"type": "step-start"})
            case "text-delta":
                message.parts.append({"type": "text", "text": chunk["delta"], "state": "done"})
            case "reasoning-delta":
                whole = {"id": chunk["id"], "text": chunk["delta"], "state": "done"}
                message.parts.append({"type": "reasoning", **whole})
            case "steering-message" | "data-output":
                message.parts.append(chunk)
            case "data-approval":
                self._part(f"data-{chunk['id']}").update(chunk)
            case "tool-input-available":
                tool = fields.pop("toolName")
                self._part(chunk["toolCallId"]).update(fields, type=f"tool-{tool}", state="input-available")
            case "tool-approval-request":
                part = self._by_id[chunk["approvalId"]] = self._by_id[chunk["toolCallId"]]
                part.update(state="approval-requested", approval=_approval_of(chunk))
            case "tool-approval-response":
                part = self._by_id[fields.pop("approvalId")]
                part.update(state="approval-responded", approval=part["approval"] | fields)
            case "tool-output-available" | "tool-output-error" | "tool-output-denied":
                self._by_id[chunk["toolCallId"]].update(fields, state=kind.removeprefix("tool-"))

    def _part(self, part_id: str) -> Chunk:
        if part_id not in self._by_id:
            self._messages[-1].parts.append(self._by_id.setdefault(part_id, {}))
        return self._by_id[part_id]


def _approval_of(request: Chunk) -> dict[str, Any]:
    optional = {"descriptor": request.get("approvalDescriptor"), "isAutomatic": request.get("isAutomatic")}
    return {"id": request["approvalId"]} | {key: value for key, value in optional.items() if value}

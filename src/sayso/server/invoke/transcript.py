"""The messages that one request has produced, which a paused client must send back."""

from dataclasses import dataclass, field
from typing import Any

from sayso.engine.wire_parts import answer_part, part_json
from sayso.events import ApprovalRequested, Event, ModelReplied, ToolFinished
from sayso.messages import Answer, AssistantPart, Text, ToolCall


@dataclass(slots=True)
class _Step:
    parts: tuple[AssistantPart, ...] = ()
    """Empty for the calls that a resumed request starts with: the client has their message already."""
    requests: dict[str, ApprovalRequested] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)


class Transcript:
    def __init__(self) -> None:
        self._steps = [_Step()]

    def add(self, event: Event) -> None:
        match event:
            case ModelReplied(reply):
                self._steps.append(_Step(reply.message.parts))
            case ApprovalRequested(call):
                self._steps[-1].requests[call.id] = event
            case ToolFinished(call, result):
                self._steps[-1].answers.append(Answer(call, result))

    def messages(self) -> list[dict[str, Any]]:
        resumed, *own = self._steps
        asked_again = tuple(request.call for request in resumed.requests.values())
        messages = [_tool_message(resumed), _assistant_message(_Step(asked_again, resumed.requests))]
        for step in own:
            messages += [_assistant_message(step), _tool_message(step)]
        return [message for message in messages if message["content"]]


def _assistant_message(step: _Step) -> dict[str, Any]:
    content = []
    for part in step.parts:
        if isinstance(part, Text) and not part.text and not part.provider_options:
            continue
        content.append(part_json(part))
        if isinstance(part, ToolCall) and (request := step.requests.get(part.id)):
            content.append(
                {
                    "type": "tool-approval-request",
                    "approvalId": request.approval_id,
                    "toolCallId": part.provider_id,
                    "signature": request.signature,
                }
            )
    return {"role": "assistant", "content": content}


def _tool_message(step: _Step) -> dict[str, Any]:
    order = {part.id: index for index, part in enumerate(step.parts) if isinstance(part, ToolCall)}
    answers = sorted(step.answers, key=lambda answer: order.get(answer.call.id, 0))
    return {"role": "tool", "content": [answer_part(answer) for answer in answers]}

"""The messages that one request has produced, which a paused client must send back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sayso.engine.stateless import wire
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
    def __init__(self, received: Sequence[wire.Message]) -> None:
        self._received = received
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
        order = {call_id: index for index, call_id in enumerate(self._received_call_ids())}
        resumed.answers.sort(key=lambda answer: order[answer.call.provider_id])
        asked_again = tuple(request.call for request in resumed.requests.values())
        messages = [_tool_message(resumed), _assistant_message(_Step(asked_again, resumed.requests))]
        for step in own:
            messages += [_assistant_message(step), _tool_message(step)]
        return [message for message in messages if message["content"]]

    def _received_call_ids(self) -> Iterator[str]:
        for message in self._received:
            if isinstance(message, wire.AssistantMessage):
                yield from (part.tool_call_id for part in message.content if isinstance(part, wire.ToolCall))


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

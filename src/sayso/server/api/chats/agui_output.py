"""The events of AG-UI. The past comes as a snapshot of messages, and only what is new as events."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import UNSET

from sayso import jsontext
from sayso.asks import FormAsk, PlanAsk, QuestionAsk
from sayso.engine import views
from sayso.engine.chats.waits import Wait
from sayso.server.api import event_types as shown
from sayso.server.api.chats.agui_input import AguiRunInput
from sayso.server.api.chats.narration import Ending, Kind, Parts
from sayso.server.api.event_types import ServerEvent
from sayso.store.approvals import Approval
from sayso.store.questions import Question

Message = dict[str, Any]

_PROTOCOL_VERSION = "1.0"
_TEXT = {"type": "string"}


class EventWriter:
    """It keeps the messages that the client should hold, since only a snapshot can take anything back."""

    def __init__(self, emit: Callable[[object], None], request: AguiRunInput, files_url: str) -> None:
        self._emit = emit
        self._ids = {"threadId": request.thread_id, "runId": request.run_id}
        self._files_url = files_url
        self._held = {message["id"]: message for message in request.messages}
        self._reasoning_ids = {key for key, message in self._held.items() if message["role"] == "reasoning"}
        self._messages: dict[str, Message] = {}
        self._calls: dict[str, Message] = {}
        self._step_id = ""
        self._pieces: list[str] = []
        self._is_live = False

    def start(self, about: dict[str, str], coming_id: str | None) -> None:
        """After the past is told. `coming_id` is of the user's message, which may not be stored yet."""
        self._is_live = True
        self._add("RUN_STARTED", **self._ids, protocolVersion=_PROTOCOL_VERSION, metadata={"sayso": about})
        if coming_id and coming_id in self._held:
            self._messages.setdefault(coming_id, self._held[coming_id])
        self._keep_what_came_before()
        ids = list(self._messages)
        missed = next((place for place, key in enumerate(ids) if key not in self._held), len(ids))
        # The client leaves the messages that it holds in their places, and adds the others at the end.
        if any(key in self._held for key in ids[missed:]):
            self._add("MESSAGES_SNAPSHOT", messages=[self._messages[key] for key in ids[:missed]])
        self._snapshot()

    def begin_run(self, thread_id: str, run_id: str) -> None:
        self._calls = {}

    def user_message(self, message_id: str, parts: Parts, *, is_guidance: bool) -> None:
        if message_id in self._messages:
            return
        stored = {"id": message_id, "role": "user", "content": self._content_of(parts)}
        # The client's own copy has the bytes of its files.
        self._messages[message_id] = self._held.get(message_id, stored)
        self._snapshot()

    def begin_step(self, step_id: str, number: int) -> None:
        self._step_id = step_id

    def open_text(self, kind: Kind) -> None:
        message_id, role = self._id_of(kind), "assistant" if kind == "text" else "reasoning"
        self._messages.setdefault(message_id, {"id": message_id, "role": role})
        if kind == "reasoning" and self._is_live:
            self._reasoning_ids.add(message_id)
            self._add("REASONING_START", messageId=message_id)
        self._add(f"{kind.upper()}_MESSAGE_START", messageId=message_id, role=role)

    def add_text(self, kind: Kind, text: str) -> None:
        self._pieces.append(text)
        self._add(f"{kind.upper()}_MESSAGE_CONTENT", messageId=self._id_of(kind), delta=text)

    def close_text(self, kind: Kind) -> None:
        message = self._messages[self._id_of(kind)]
        message["content"], self._pieces = message.get("content", "") + "".join(self._pieces), []
        self._add(f"{kind.upper()}_MESSAGE_END", messageId=message["id"])
        if kind == "reasoning":
            self._add("REASONING_END", messageId=message["id"])

    def discard_step(self) -> None:
        self._messages.pop(self._id_of("text"), None)
        self._messages.pop(self._id_of("reasoning"), None)
        self._snapshot()

    def call(self, call_id: str, tool: str, arguments: Any) -> None:
        function = self._calls[call_id] = {"name": tool, "arguments": jsontext.dumps(arguments)}
        message = self._messages.setdefault(self._step_id, {"id": self._step_id, "role": "assistant"})
        message.setdefault("toolCalls", []).append({"id": call_id, "type": "function", "function": function})
        self._add("TOOL_CALL_START", toolCallId=call_id, toolCallName=tool, parentMessageId=self._step_id)
        self._add("TOOL_CALL_ARGS", toolCallId=call_id, delta=function["arguments"])
        self._add("TOOL_CALL_END", toolCallId=call_id)

    def approval(self, event: shown.ApprovalRequestedEvent | shown.ApprovalResolvedEvent) -> None:
        self.aside(event)
        if isinstance(event, shown.ApprovalResolvedEvent) and event.edited_arguments is not None:
            self._correct(event.tool_call_id, event.edited_arguments)

    def result(self, call_id: str, output: shown.ToolOutput) -> None:
        message_id = f"{call_id}-result"
        fields = {"toolCallId": call_id, "role": "tool", "content": output.content}
        about = {"sayso": {"status": output.status}}
        self._messages[message_id] = {"id": message_id, **fields, "metadata": about}
        self._add("TOOL_CALL_RESULT", messageId=message_id, **fields, metadata=about)

    def aside(self, event: ServerEvent) -> None:
        self._add("CUSTOM", name="sayso", value=event)

    def end_run(self, ending: Ending) -> None:
        """A response may tell of several runs, and has one end: see `finish`."""

    def finish(self, ending: Ending | None) -> None:
        if isinstance(ending, shown.ErrorEvent):
            self.fail(ending.code, ending.message)
        elif ending is None:
            self._add("RUN_FINISHED", **self._ids, outcome={"type": "success"})
        else:
            outcome = {"type": "cancelled" if ending.stop_reason == "cancelled" else "success"}
            result = {} if ending.structured in (UNSET, None) else {"result": ending.structured}
            self._add("RUN_FINISHED", **self._ids, outcome=outcome, usage=[ending.usage], **result)

    def fail(self, code: str, message: str) -> None:
        self._emit({"type": "RUN_ERROR", "code": code, "message": message})

    def ask(self, waits: Sequence[Wait]) -> None:
        """No interrupt has `expiresAt`: a client could then never again get past one that has expired."""
        for wait in waits:
            if isinstance(wait, Approval):
                self._correct(wait.call_id, wait.args)
        interrupts = [_of_approval(one) if isinstance(one, Approval) else _of_question(one) for one in waits]
        self._add("RUN_FINISHED", **self._ids, outcome={"type": "interrupt", "interrupts": interrupts})

    def _correct(self, call_id: str, arguments: Any) -> None:
        """Bound and edited arguments are not what the model wrote."""
        function, written = self._calls.get(call_id), jsontext.dumps(arguments)
        if function and function["arguments"] != written:
            function["arguments"] = written
            self._snapshot()

    def _keep_what_came_before(self) -> None:
        """Such as a greeting, or turns from before the page that was read."""
        earlier = {}
        for key, message in self._held.items():
            if key in self._messages:
                break
            earlier[key] = message
        self._messages = earlier | self._messages

    def _snapshot(self) -> None:
        if not self._is_live:
            return
        messages = list(self._messages.values())
        # A snapshot without reasoning leaves the client's as it is, so what is void has to be emptied.
        if not any(message["role"] == "reasoning" for message in messages):
            messages += [{"id": key, "role": "reasoning", "content": ""} for key in self._reasoning_ids]
        self._add("MESSAGES_SNAPSHOT", messages=messages)

    def _id_of(self, kind: Kind) -> str:
        return self._step_id if kind == "text" else f"{self._step_id}-reasoning"

    def _content_of(self, parts: Parts) -> str | list[Message]:
        if not any(isinstance(part, shown.FilePart) for part in parts):
            return "".join(part.text for part in parts if isinstance(part, shown.TextPart))
        return [
            self._file_of(part) if isinstance(part, shown.FilePart) else {"type": "text", "text": part.text}
            for part in parts
        ]

    def _file_of(self, file: shown.FilePart) -> Message:
        kind = file.media_type.partition("/")[0]
        url = f"{self._files_url}/{file.file_id}" if file.file_id else ""
        return {
            "type": kind if kind in ("image", "audio", "video") else "document",
            "source": {"type": "url", "value": url, "mimeType": file.media_type},
            "metadata": {"filename": file.filename},
        }

    def _add(self, kind: str, **fields: Any) -> None:
        if self._is_live:
            self._emit({"type": kind, **fields})


def _of_approval(approval: Approval) -> dict[str, Any]:
    return {
        "id": approval.id,
        "reason": "tool_call",
        "message": f"Allow {approval.tool}?",
        "toolCallId": approval.call_id,
        "responseSchema": _object_of({"approved": {"type": "boolean"}, "reason": _TEXT}, "approved"),
        "metadata": {"sayso": views.of_approval(approval)},
    }


def _of_question(question: Question) -> dict[str, Any]:
    match question.ask:
        case QuestionAsk(message, options, multi_select):
            labels = {"type": "array", "items": {"enum": [option.label for option in options]}}
            selected = {"selected": labels if multi_select else labels | {"maxItems": 1}} if options else {}
            schema = _object_of({**selected, "text": _TEXT})
        case PlanAsk(message):
            decision = {"enum": ["approve", "request_changes", "reject"]}
            schema = _object_of({"decision": decision, "plan": _TEXT, "feedback": _TEXT}, "decision")
        case FormAsk(message=message, schema=form):
            schema = _object_of({"content": form}, "content")
    about = {"responseSchema": schema, "metadata": {"sayso": views.of_question(question)}}
    return {"id": question.id, "reason": "input_required", "message": message, **about}


def _object_of(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}

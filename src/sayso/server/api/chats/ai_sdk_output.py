"""The chunks of the AI SDK's UI message stream. One run is one assistant message, with the run's id."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec import UNSET

from sayso import jsontext
from sayso.engine import views
from sayso.engine.chats.waits import Wait
from sayso.server.api import event_types as shown
from sayso.server.api.chats.narration import Ending, Kind, Parts
from sayso.server.api.event_types import ServerEvent
from sayso.store.questions import Question

Chunk = dict[str, Any]

HEADERS = ((b"x-vercel-ai-ui-message-stream", b"v1"),)
DONE = b"[DONE]"
_QUESTION_TOOL = "sayso_question"
# The client sends each output back inside its next request, whose depth is limited.
_MAX_OUTPUT_DEPTH = 32


class ChunkWriter:
    def __init__(self, emit: Callable[[Chunk], None], files_url: str, steps_held: int | None = None) -> None:
        """A client that carries a message on holds some of its steps. It gets the last of those anew."""
        self._emit = emit
        self._files_url = files_url
        self._steps_held = steps_held
        self._steps = 0
        self._step_id = ""
        self._running: dict[str, str | None] = {}
        """By call without a result: its approval."""
        self._approvals: dict[str, Chunk] = {}

    def begin_run(self, thread_id: str, run_id: str) -> None:
        self._steps, self._running, self._approvals = 0, {}, {}
        about = {"threadId": thread_id, "runId": run_id}
        self._emit({"type": "start", "messageId": run_id, "messageMetadata": about})
        if self._steps_held == 0:
            self._catch_up()

    def user_message(self, message_id: str, parts: Parts, *, is_guidance: bool) -> None:
        if is_guidance:
            self._add("steering-message", id=message_id, parts=self.user_parts(parts))

    def user_parts(self, parts: Parts) -> list[Chunk]:
        return [
            {"type": "file", "mediaType": one.media_type, "filename": one.filename, "url": self._url_of(one)}
            if isinstance(one, shown.FilePart)
            else {"type": "text", "text": one.text}
            for one in parts
        ]

    def begin_step(self, step_id: str, number: int) -> None:
        # A step that the caller sees nothing of is counted too, so that every stream counts alike.
        while self._steps < number:
            self._finish_step()
            self._add("start-step")
            self._steps += 1
            if self._steps == self._steps_held:
                self._catch_up()
        self._step_id = step_id

    def open_text(self, kind: Kind) -> None:
        self._add(f"{kind}-start", id=self._step_id)

    def add_text(self, kind: Kind, text: str) -> None:
        self._add(f"{kind}-delta", id=self._step_id, delta=text)

    def close_text(self, kind: Kind) -> None:
        self._add(f"{kind}-end", id=self._step_id)

    def discard_step(self) -> None:
        self._add("reset-step")

    def call(self, call_id: str, tool: str, arguments: Any) -> None:
        self._running.setdefault(call_id, None)
        # Or the client would take it for one of its own to run.
        self._add(
            "tool-input-available", toolCallId=call_id, toolName=tool, input=arguments, providerExecuted=True
        )

    def approval(self, event: shown.ApprovalRequestedEvent | shown.ApprovalResolvedEvent) -> None:
        if isinstance(event, shown.ApprovalRequestedEvent):
            about = {"toolCallId": event.id, "tool": event.name, "expiresAt": event.expires_at}
            self._approvals[event.approval_id] = about
            self._add("data-approval", id=event.approval_id, data=about | {"status": "pending"})
        elif about := self._approvals.get(event.approval_id, {}):
            self._add("data-approval", id=event.approval_id, data=about | {"status": event.status})
            if event.tool_call_id in self._running:
                self._show_decision(event, about["tool"])

    def result(self, call_id: str, output: shown.ToolOutput) -> None:
        if output.status == "denied":
            self._decide(call_id, approved=False, reason=output.content)
            self._add("tool-output-denied", toolCallId=call_id)
        elif output.status == "error":
            self._add("tool-output-error", toolCallId=call_id, errorText=output.content)
        else:
            self._add("tool-output-available", toolCallId=call_id, output=_structure_of(output.content))
        del self._running[call_id]

    def aside(self, event: ServerEvent) -> None:
        self._add("data-sayso", data=event, transient=True)

    def end_run(self, ending: Ending) -> None:
        self._catch_up()
        self._finish_step()
        if isinstance(ending, shown.ErrorEvent):
            failure = {"code": ending.code, "message": ending.message}
            self._add("message-metadata", messageMetadata={"error": failure})
            self.fail(ending.message)
            return
        if ending.structured is not UNSET:
            self._add("data-output", data=ending.structured)
        if ending.stop_reason == "cancelled":
            self._add("abort")
        reason = ending.stop_reason if ending.stop_reason in ("stop", "error") else "other"
        totals = {"stopReason": ending.stop_reason, "usage": ending.usage}
        self._add("finish", finishReason=reason, messageMetadata=totals)

    def fail(self, message: str) -> None:
        self._emit({"type": "error", "errorText": message})

    def ask(self, waits: Sequence[Wait]) -> None:
        """The records say what would run, with any bound or edited arguments."""
        self._catch_up()
        asked = {wait.call_id for wait in waits if not isinstance(wait, Question)}
        # A client sends its answers only once no call of the step looks undecided, such as a subagent's.
        for call_id in [one for one in self._running if one not in asked]:
            self._decide(call_id, approved=True)
        for wait in waits:
            if isinstance(wait, Question):
                self._add("tool-input-available", toolCallId=wait.id, toolName=_QUESTION_TOOL, input=wait.ask)
            else:
                self.call(wait.call_id, wait.tool, wait.args)
                about = {"toolCallId": wait.call_id, "approvalDescriptor": views.of_approval(wait)}
                self._add("tool-approval-request", approvalId=wait.id, **about)
        self._finish_step()
        self._add("finish", finishReason="tool-calls")

    def _show_decision(self, event: shown.ApprovalResolvedEvent, tool: str) -> None:
        call_id = event.tool_call_id
        if event.edited_arguments is not None:
            self.call(call_id, tool, event.edited_arguments)
        if event.status != "pending":
            self._running[call_id] = event.approval_id
        if event.status == "approved":
            self._decide(call_id, approved=True, reason=event.reason)

    def _decide(self, call_id: str, *, approved: bool, reason: str | None = None) -> None:
        """Without a record, it was the policy's decision."""
        recorded = self._running[call_id]
        approval_id, why = recorded or call_id, {"reason": reason} if reason else {}
        self._add(
            "tool-approval-request", approvalId=approval_id, toolCallId=call_id, isAutomatic=not recorded
        )
        self._add("tool-approval-response", approvalId=approval_id, approved=approved, **why)

    def _finish_step(self) -> None:
        if self._steps:
            self._add("finish-step")

    def _catch_up(self) -> None:
        if self._steps_held is not None:
            self._steps_held = None
            self._add("reset-step")

    def _add(self, kind: str, **fields: Any) -> None:
        if self._steps_held is None:
            self._emit({"type": kind, **fields})

    def _url_of(self, file: shown.FilePart) -> str:
        return f"{self._files_url}/{file.file_id}" if file.file_id else ""


def _structure_of(content: str) -> Any:
    if content.startswith(("{", "[")):
        with suppress(ValueError):
            return jsontext.loads(content, _MAX_OUTPUT_DEPTH)
    return content

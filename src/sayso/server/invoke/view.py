"""A run's events as the `/invoke` stream shows them."""

from collections import deque

from sayso import events
from sayso.messages import AssistantPart, Reasoning, Text, ToolCall
from sayso.server import payloads
from sayso.server.invoke.transcript import Transcript
from sayso.server.responses import EventStream

_MAX_COMMENT_CHARS = 300


class InvokeView:
    """Clients know a fixed set of events, so a notice or a tool's progress goes out as a comment.

    A call is shown only when the whole reply is in. To keep the model's order, whatever the model
    writes after beginning a call is therefore held back, and shown in its place among the calls.
    """

    can_discard = False

    def __init__(self, stream: EventStream, transcript: Transcript, *, shows_text: bool) -> None:
        self._stream = stream
        self._shows_text = shows_text
        self._transcript = transcript
        self._holding = False
        self._held: deque[AssistantPart] = deque()
        self.flush = stream.flush

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.TextStreamed):
            if not self._holding:
                self._stream.add(b"content_delta", {"text": event.text})
        elif isinstance(event, events.ReasoningStreamed):
            if not self._holding:
                self._stream.add(b"reasoning", {"text": event.text})
        elif isinstance(event, events.ToolProgressed):
            if event.channel == "arguments":
                self._holding = True
            else:
                self._stream.comment(f"progress {event.call_id} {event.text}"[:_MAX_COMMENT_CHARS])
        elif isinstance(event, events.Noticed):
            self._holding = False
            self._stream.comment(f"{event.code} {event.message}")
        elif not isinstance(event, events.ReplyDiscarded | events.ModelChanged):
            self._transcript.add(event)
            self._show_fact(event)

    def _show_fact(self, fact: events.Fact) -> None:
        add = self._stream.add
        match fact:
            case events.ModelReplied(reply):
                parts = reply.message.parts
                first_call = next(
                    (i for i, part in enumerate(parts) if isinstance(part, ToolCall)), len(parts)
                )
                self._held = deque(parts[first_call:] if self._holding else ())
                self._holding = False
            case events.ToolCalled(call):
                self._release_up_to(call)
                add(b"tool_call", payloads.tool_call(call.provider_id, call))
            case events.ApprovalRequested(call):
                add(b"tool_approval_requested", payloads.approval_requested(call.provider_id, fact))
                add(b"tool_result", payloads.awaiting_approval(call.provider_id, call))
                self._release_tail()
            case events.ToolStarted():
                self._release_tail()
            case events.ToolFinished(call, result):
                add(b"tool_result", payloads.tool_result(call.provider_id, call, result))
                self._release_tail()
            case events.CompactionStarted(before):
                add(b"compaction_start", {"before": before})
            case events.CompactionFinished():
                add(b"compaction_finished", payloads.compaction_finished(fact))
            case events.RunPaused(reason):
                add(b"run_paused", {"reason": reason, "messages": self._transcript.messages()})
            case events.RunCompleted():
                add(b"final", payloads.final(fact))
            case events.RunFailed():
                self._release_tail()
                add(b"error", payloads.error(fact))

    def _release_tail(self) -> None:
        if not any(isinstance(part, ToolCall) for part in self._held):
            self._release_up_to(None)

    def _release_up_to(self, call: ToolCall | None) -> None:
        while self._held and (part := self._held.popleft()) is not call:
            if isinstance(part, Reasoning) and part.text:
                self._stream.add(b"reasoning", {"text": part.text})
            elif isinstance(part, Text) and part.text and self._shows_text:
                self._stream.add(b"content_delta", {"text": part.text})

"""A thread's events as a chat shows them: each piece of text once, and only what the caller may see."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from sayso.engine.chats import turns
from sayso.engine.durable.channel import Item
from sayso.gate.caller import Caller
from sayso.server.api import event_types as shown
from sayso.server.api.event_payloads import of_item
from sayso.server.api.event_types import ServerEvent
from sayso.server.api.outside_view import event_for

Kind = Literal["reasoning", "text"]
Ending = shown.FinalEvent | shown.ErrorEvent
Parts = Sequence[shown.TextPart | shown.ReasoningPart | shown.FilePart]

_PART_TYPES: dict[Kind, type[shown.TextPart | shown.ReasoningPart]] = {
    "reasoning": shown.ReasoningPart,
    "text": shown.TextPart,
}
_ASIDES = shown.NoticeEvent | shown.TasksUpdatedEvent | shown.BackgroundUpdatedEvent


class Writer(Protocol):
    """One protocol's way to say these things."""

    def begin_run(self, thread_id: str, run_id: str) -> None: ...

    def user_message(self, message_id: str, parts: Parts, *, is_guidance: bool) -> None: ...

    def begin_step(self, step_id: str, number: int) -> None: ...

    def open_text(self, kind: Kind) -> None: ...

    def add_text(self, kind: Kind, text: str) -> None: ...

    def close_text(self, kind: Kind) -> None: ...

    def discard_step(self) -> None:
        """Its text and reasoning are void. Both are closed by now."""

    def call(self, call_id: str, tool: str, arguments: Any) -> None: ...

    def approval(self, event: shown.ApprovalRequestedEvent | shown.ApprovalResolvedEvent) -> None: ...

    def result(self, call_id: str, output: shown.ToolOutput) -> None: ...

    def aside(self, event: ServerEvent) -> None: ...

    def end_run(self, ending: Ending) -> None: ...


class Narrator:
    """Of a subagent, it tells only the calls that need approval. Of background work, only its state."""

    def __init__(self, caller: Caller, writer: Writer, message_ids: Mapping[str, str]) -> None:
        """`message_ids` are the client's own for its messages, by run."""
        self._caller = caller
        self._writer = writer
        self._message_ids = message_ids
        self._open: Kind | None = None
        self._forget_run("")

    def _forget_run(self, next_id: str) -> None:
        self.run_id = next_id
        self.ending: Ending | None = None
        self.is_paused = False
        self._foreground, self._background = {next_id}, set[str]()
        self._calls: set[str] = set()
        self._step_id = ""
        self._draft: dict[Kind, list[str]] = {}

    def turn_to(self, thread_id: str, run_id: str) -> None:
        """From here on, the events of other runs are passed over."""
        if run_id != self.run_id:
            self._close_text()
            self._forget_run(run_id)
            self._writer.begin_run(thread_id, run_id)

    def tell(self, item: Item) -> None:
        if item.parent_run_id in self._foreground and item.run_id not in self._background:
            self._foreground.add(item.run_id)
        if self.ending or item.run_id not in self._foreground:
            return
        whole = of_item(item)
        if isinstance(whole, shown.BackgroundUpdatedEvent):
            self._background.add(whole.id)
        if event := event_for(self._caller, whole):
            self._tell_of_calls(event)
            if item.run_id == self.run_id:
                self._tell_of_root(event)

    def _close_text(self) -> None:
        if self._open:
            self._writer.close_text(self._open)
            self._open = None

    def _tell_of_calls(self, event: ServerEvent) -> None:
        match event:
            case shown.ToolCallEvent() if event.run_id == self.run_id:
                self._show_call(event.id, event.name, event.args)
            case shown.ApprovalRequestedEvent():
                if not self._caller.is_outsider:
                    self._show_call(event.id, event.name, event.args)
                self._writer.approval(event)
            case shown.ApprovalResolvedEvent():
                self._writer.approval(event)
            case shown.ToolResultEvent() if event.id in self._calls:
                self._calls.remove(event.id)
                self._writer.result(event.id, event.output)

    def _show_call(self, call_id: str, tool: str, arguments: Any) -> None:
        if call_id not in self._calls:
            self._calls.add(call_id)
            self._writer.call(call_id, tool, arguments)

    def _tell_of_root(self, event: ServerEvent) -> None:
        match event:
            case shown.ContentDeltaEvent():
                self._stream(event, "text")
            case shown.ReasoningEvent():
                self._stream(event, "reasoning")
            case shown.MessageEvent(origin="model"):
                self._settle(event)
            case shown.MessageEvent(origin="steer"):
                self._writer.user_message(event.message_id, event.parts, is_guidance=True)
            case shown.MessageEvent(origin="user" | "schedule" | "trigger"):
                message_id = self._message_ids.get(self.run_id) or turns.own_message_id(self.run_id)
                self._writer.user_message(message_id, event.parts, is_guidance=False)
            case shown.MessageDiscardedEvent():
                self._discard()
            case shown.RunPausedEvent():
                self.is_paused = True
            case shown.RunResumedEvent():
                self.is_paused = False
                self._discard()
            case shown.FinalEvent() | shown.ErrorEvent():
                self._close_text()
                self.ending = event
                self._writer.end_run(event)
            case _ if isinstance(event, _ASIDES):
                self._writer.aside(event)

    def _stream(self, delta: shown.ContentDeltaEvent | shown.ReasoningEvent, kind: Kind) -> None:
        self._enter_step(delta.message_id)
        if delta.offset == 0 and kind in self._draft:
            self._discard()
        # Without its start, a piece has to wait for the whole message.
        if delta.offset == 0 or kind in self._draft:
            self._write(kind, delta.text)

    def _settle(self, message: shown.MessageEvent) -> None:
        self._enter_step(message.message_id)
        whole = {
            kind: "".join(part.text for part in message.parts if isinstance(part, part_type))
            for kind, part_type in _PART_TYPES.items()
        }
        if not all(whole[kind].startswith("".join(pieces)) for kind, pieces in self._draft.items()):
            self._discard()
        for kind, text in whole.items():
            self._write(kind, text[sum(map(len, self._draft.get(kind, ()))) :])
        self._close_text()
        self._draft = {}

    def _enter_step(self, step_id: str) -> None:
        if step_id != self._step_id:
            self._discard()
            self._step_id = step_id
            self._writer.begin_step(step_id, int(step_id.rpartition("-")[2]))

    def _write(self, kind: Kind, text: str) -> None:
        if not text:
            return
        if kind != self._open:
            self._close_text()
            self._writer.open_text(kind)
            self._open = kind
        self._draft.setdefault(kind, []).append(text)
        self._writer.add_text(kind, text)

    def _discard(self) -> None:
        if self._draft:
            self._close_text()
            self._draft = {}
            self._writer.discard_step()

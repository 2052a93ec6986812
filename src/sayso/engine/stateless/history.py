"""Reading a client's history into a conversation, and the decisions that it ends with.

Nothing here is trusted. A call that has no result yet can go on only with a decision, and the gate
then looks for the record behind that decision.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sayso.engine.state import StepCall
from sayso.engine.stateless import wire
from sayso.engine.stateless.contents import bad_history, read_file, read_output
from sayso.gate.signatures import Signer
from sayso.ids import new_id
from sayso.messages import (
    Answer,
    AssistantMessage,
    AssistantPart,
    File,
    Message,
    Reasoning,
    Text,
    ToolCall,
    ToolMessage,
    UserMessage,
    user_says,
)

_MAX_QUOTED_CHARS = 200


@dataclass(frozen=True, slots=True)
class PresentedDecision:
    call: ToolCall
    approval_id: str
    approved: bool
    reason: str | None
    has_result: bool
    """The client has answered the call itself. Its refusal still goes on the record."""


@dataclass(slots=True)
class History:
    messages: list[Message] = field(default_factory=list)
    step_calls: list[StepCall] = field(default_factory=list)
    """The calls of the last assistant message, if any of them still lacks a result."""
    decisions: list[PresentedDecision] = field(default_factory=list)


def read_history(messages: Sequence[wire.Message], signer: Signer) -> History:
    """Raises `RunError` where the history makes no sense."""
    reader = _Reader(signer)
    for message in messages:
        reader.add(message)
    return reader.finish(messages[-1])


class _Reader:
    def __init__(self, signer: Signer) -> None:
        self._signer = signer
        self._messages: list[Message] = []
        self._step: list[StepCall] = []
        self._step_by_id: dict[str, list[StepCall]] = {}
        self._requests: dict[str, tuple[wire.ApprovalRequest, StepCall | None]] = {}

    def add(self, message: wire.Message) -> None:
        match message:
            case wire.UserMessage(str(text)):
                self._close_step()
                self._messages.append(user_says(text))
            case wire.UserMessage(list(parts)):
                self._close_step()
                self._messages.append(UserMessage(tuple(map(user_part, parts))))
            case wire.AssistantMessage():
                self._add_assistant(message)
            case wire.ToolMessage():
                for part in message.content:
                    if isinstance(part, wire.ToolResult):
                        self._add_result(part)

    def finish(self, last: wire.Message) -> History:
        decisions: dict[str, PresentedDecision] = {}
        for part in last.content if isinstance(last, wire.ToolMessage) else ():
            decision = self._read_decision(part) if isinstance(part, wire.ApprovalResponse) else None
            # Where one message says both yes and no, it is no.
            if decision and (decision.call.id not in decisions or not decision.approved):
                decisions[decision.call.id] = decision
        self._require_results([entry for entry in self._step if entry.call.id not in decisions])
        if all(decision.has_result for decision in decisions.values()):
            self._close_step()
        if not self._messages:
            raise bad_history("AI_InvalidPromptError", "The history has no user or assistant message.")
        return History(self._messages, self._step, list(decisions.values()))

    def _add_assistant(self, message: wire.AssistantMessage) -> None:
        written = [wire.Text(message.content)] if isinstance(message.content, str) else message.content
        if not self._only_asks_again(written):
            self._close_step()
            parts = [part for part in map(_assistant_part, written) if part]
            self._messages.append(AssistantMessage(tuple(parts)))
            self._step = [StepCall(part) for part in parts if isinstance(part, ToolCall)]
            for entry in self._step:
                self._step_by_id.setdefault(entry.call.provider_id, []).append(entry)
        call_ids = {part.tool_call_id for part in written if isinstance(part, wire.ToolCall)}
        for part in written:
            if isinstance(part, wire.ToolResult) and part.tool_call_id in self._step_by_id:
                self._add_result(part)
            elif isinstance(part, wire.ApprovalRequest):
                entries = self._step_by_id.get(part.tool_call_id) if part.tool_call_id in call_ids else None
                self._requests[part.approval_id] = (part, entries[0] if entries else None)
                if entries:
                    entries[0].approval_id = part.approval_id

    def _only_asks_again(self, written: Sequence[object]) -> bool:
        """A run that pauses again over the same call repeats that call, with a request for it."""
        calls = [part for part in written if isinstance(part, wire.ToolCall)]
        if not calls or sum(isinstance(part, wire.ApprovalRequest) for part in written) != len(calls):
            return False
        return len(written) == 2 * len(calls) and all(map(self._is_open, calls))

    def _is_open(self, call: wire.ToolCall) -> bool:
        return any(
            entry.result is None and (entry.call.name, entry.call.input) == (call.tool_name, call.input)
            for entry in self._step_by_id.get(call.tool_call_id, [])[:1]
        )

    def _add_result(self, part: wire.ToolResult) -> None:
        entries = self._step_by_id.get(part.tool_call_id)
        if entries is None:
            raise bad_history(
                "AI_InvalidPromptError",
                f"The result for {_quoted(part.tool_call_id)} follows no call with that id.",
            )
        entry = entries.pop(0) if len(entries) > 1 else entries[0]
        entry.result = entry.result or read_output(part.output)

    def _read_decision(self, response: wire.ApprovalResponse) -> PresentedDecision | None:
        approval = f"Approval {_quoted(response.approval_id)}"
        if response.approval_id not in self._requests:
            raise bad_history("AI_InvalidToolApprovalError", f"{approval} matches no request in the history.")
        request, entry = self._requests[response.approval_id]
        if entry is None:
            message = f"{approval} is for {_quoted(request.tool_call_id)}, which is no call of its message."
            raise bad_history("AI_ToolCallNotFoundForApprovalError", message)
        if (entry.result and response.approved) or entry.approval_id != response.approval_id:
            return None
        if response.approved and not self._signer.verify(
            request.approval_id, entry.call, request.signature or ""
        ):
            fault = "invalid signature" if request.signature else "missing signature"
            raise bad_history("AI_InvalidToolApprovalSignatureError", f"{approval} is refused: {fault}")
        return PresentedDecision(
            entry.call, response.approval_id, response.approved, response.reason, bool(entry.result)
        )

    def _close_step(self) -> None:
        self._require_results(self._step)
        if answers := tuple(Answer(entry.call, entry.result) for entry in self._step if entry.result):
            self._messages.append(ToolMessage(answers))
        self._step, self._step_by_id = [], {}

    def _require_results(self, entries: Sequence[StepCall]) -> None:
        if missing := [entry.call.provider_id for entry in entries if entry.result is None]:
            raise bad_history(
                "AI_MissingToolResultsError",
                f"These tool calls have no result: {_quoted(', '.join(missing))}. Give each its tool-result, "
                "or make the decisions on them the last message of the request.",
            )


def user_part(part: wire.Text | wire.Image | wire.File) -> Text | File:
    return Text(part.text, part.provider_options) if isinstance(part, wire.Text) else read_file(part)


def _assistant_part(part: object) -> AssistantPart | None:
    """What only a provider's own tools produce is left out, since Sayso offers none of those."""
    match part:
        case wire.Text():
            return Text(part.text, part.provider_options)
        case wire.Reasoning():
            return Reasoning(part.text, part.provider_options)
        case wire.ToolCall() if not part.provider_executed:
            arguments = part.input if isinstance(part.input, dict) else {}
            return ToolCall(
                new_id("call"), part.tool_call_id, part.tool_name, arguments, None, part.provider_options
            )
    return None


def _quoted(text: str) -> str:
    return repr(text[:_MAX_QUOTED_CHARS])

"""What happens in a run. Facts go into its journal; live events are only shown."""

from typing import Any, Protocol

from sayso.messages import Reply, ToolCall, ToolResult, Usage, UserMessage, Value


class TextStreamed(Value, frozen=True, tag="content_delta"):
    text: str


class ReasoningStreamed(Value, frozen=True, tag="reasoning"):
    text: str


class ToolProgressed(Value, frozen=True, tag="tool_progress"):
    """A fragment of a call's arguments as the model writes them, or a running tool's report."""

    provider_id: str
    tool: str
    channel: str
    text: str


class Noticed(Value, frozen=True, tag="notice"):
    code: str
    message: str


LiveEvent = TextStreamed | ReasoningStreamed | ToolProgressed | Noticed


class ModelReplied(Value, frozen=True, tag="model_replied"):
    reply: Reply
    estimated_input_tokens: int
    """Sayso's own guess at the request's size, to hold against what the provider reported."""


class RepairRequested(Value, frozen=True, tag="repair_requested"):
    """The structured answer was invalid, and this message tells the model why."""

    message: UserMessage


class ToolCalled(Value, frozen=True, tag="tool_call"):
    call: ToolCall


class ApprovalRequested(Value, frozen=True, tag="tool_approval_requested"):
    call: ToolCall
    approval_id: str
    signature: str


class ToolStarted(Value, frozen=True, tag="tool_started"):
    call_id: str


class ToolFinished(Value, frozen=True, tag="tool_result"):
    call: ToolCall
    result: ToolResult


class ContextSize(Value, frozen=True):
    messages: int
    chars: int


class CompactionStarted(Value, frozen=True, tag="compaction_start"):
    before: ContextSize


class CompactionFinished(Value, frozen=True, tag="compaction_finished"):
    before: ContextSize
    after: ContextSize
    dropped_count: int
    summary: UserMessage
    """Stands in for the first `dropped_count` messages."""


class RunPaused(Value, frozen=True, tag="run_paused"):
    reason: str


class RunCompleted(Value, frozen=True, tag="final"):
    content: str
    stop_reason: str
    steps: int
    usage: Usage
    structured: tuple[Any] | None = None
    """The structured answer, boxed because `null` is one."""


class RunFailed(Value, frozen=True, tag="error"):
    code: str
    message: str
    details: dict[str, Any] | None = None
    partial_content: str | None = None


Ending = RunPaused | RunCompleted | RunFailed
Fact = (
    ModelReplied
    | RepairRequested
    | ToolCalled
    | ApprovalRequested
    | ToolStarted
    | ToolFinished
    | CompactionStarted
    | CompactionFinished
    | Ending
)
Event = Fact | LiveEvent


class Audience(Protocol):
    """Whoever watches a run. Events pile up in `show` and leave together in `flush`."""

    def show(self, event: Event) -> None: ...

    async def flush(self) -> None: ...


class Nobody:
    def show(self, event: Event) -> None:
        pass

    async def flush(self) -> None:
        pass

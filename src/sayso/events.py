"""What happens in a run. Facts go into its journal; live events are only shown."""

from typing import Any, Literal, Protocol

from sayso.messages import Message, Progress, Reply, ToolCall, ToolResult, Usage, UserMessage, Value

ModelCause = Literal["user", "mode", "fallback"]
ModeCause = Literal["user", "plan", "rewind"]


class TextStreamed(Value, frozen=True, tag="content_delta"):
    text: str


class ReasoningStreamed(Value, frozen=True, tag="reasoning"):
    text: str


class ToolProgressed(Value, frozen=True, tag="tool_progress"):
    """A fragment of a call's arguments as the model writes them, or a running tool's report."""

    call_id: str
    """The id that clients know the call by so far."""
    tool: str
    channel: str
    text: str
    report: Progress | None = None
    offset: int | None = None
    """For a command's output, how many characters its channel had before."""


class ReplyDiscarded(Value, frozen=True, tag="message_discarded"):
    """What has been streamed of a reply is void, and the reply starts again."""


class Noticed(Value, frozen=True, tag="notice"):
    code: str
    message: str
    retry_at: int | None = None


class ModelChanged(Value, frozen=True, tag="model_changed"):
    model: str
    previous: str
    cause: ModelCause


LiveEvent = TextStreamed | ReasoningStreamed | ToolProgressed | ReplyDiscarded | Noticed | ModelChanged


RunTask = Literal["reply", "retry", "compact", "report", "call"]
Trigger = Literal["user", "subagent", "background", "schedule", "trigger"]
MessageOrigin = Literal["user", "steer", "judge", "background", "schedule", "trigger"]
PauseReason = Literal["tool_approval", "outcome_unknown", "question", "plan"]
WaitReason = Literal[PauseReason, "subagent"]
"""A run that waits for several things gives the first of these."""
Purpose = Literal["agent", "summary", "title", "judge", "memory"]
GoalStatus = Literal["active", "paused", "done", "cleared"]
BackgroundStatus = Literal["queued", "running", "waiting", "done", "failed", "cancelled", "lost"]
MemoryOperation = Literal["observe", "reflect", "activate", "edit"]
CycleStatus = Literal["started", "done", "failed"]
ONGOING = ("queued", "running", "waiting")


# Facts are stored as JSON, so a tag or a field can be added here, but never renamed or removed.
class RunStarted(Value, frozen=True, tag="run_started"):
    model: str
    task: RunTask = "reply"
    trigger: Trigger = "user"
    agent: str | None = None
    mode: str | None = None
    parent_call_id: str | None = None


class RunResumed(Value, frozen=True, tag="run_resumed"):
    reason: Literal["answered", "restart"]


class UserSpoke(Value, frozen=True, tag="user_spoke"):
    message: UserMessage
    origin: MessageOrigin


class UsageRecorded(Value, frozen=True, tag="usage_updated"):
    model: str
    purpose: Purpose
    usage: Usage
    cost: float | None
    estimate: Usage | None = None
    """Sayso's own guess, where the provider gave no counts."""
    context_window: int | None = None


class QueuedMessage(Value, frozen=True):
    id: str
    text: str
    file_ids: tuple[str, ...]
    steer: bool
    truncated: bool


class QueueUpdated(Value, frozen=True, tag="queue_updated"):
    items: tuple[QueuedMessage, ...]
    held: bool


class Task(Value, frozen=True):
    id: str
    content: str
    active_form: str
    status: Literal["pending", "in_progress", "completed"]


class TasksUpdated(Value, frozen=True, tag="tasks_updated"):
    tasks: tuple[Task, ...]


class GoalUpdated(Value, frozen=True, tag="goal_updated"):
    objective: str
    status: GoalStatus
    iteration: int
    max_iterations: int
    passed: bool | None = None
    reason: str | None = None


class ModeChanged(Value, frozen=True, tag="mode_changed"):
    mode: str
    previous: str
    cause: ModeCause
    plan: str | None = None
    """The approved plan that holds from here on."""


class BackgroundUpdated(Value, frozen=True, tag="background_updated"):
    id: str
    kind: Literal["task", "process"]
    call_id: str
    label: str
    status: BackgroundStatus
    created_at: int
    exit_code: int | None = None
    result: str | None = None


class CheckpointCreated(Value, frozen=True, tag="checkpoint_created"):
    checkpoint_id: str
    cause: Literal["turn", "user", "rewind"]
    label: str | None = None


class ThreadRewound(Value, frozen=True, tag="thread_rewound"):
    """Unless it is of files alone, the conversation is again what it was at the event `to_seq`."""

    checkpoint_id: str
    what: Literal["conversation", "files", "both"]
    to_seq: int
    files: tuple[str, ...]
    by: str
    undo_checkpoint_id: str


class ModelReplied(Value, frozen=True, tag="model_replied"):
    reply: Reply
    estimated_input_tokens: int
    """Sayso's own guess at the request's size, to hold against what the provider reported."""
    step: int
    is_partial: bool = False
    """The run was cancelled while the model wrote this."""


class RepairRequested(Value, frozen=True, tag="repair_requested"):
    """The structured answer was invalid, and this message tells the model why."""

    message: UserMessage


class ToolCalled(Value, frozen=True, tag="tool_call"):
    call: ToolCall


class ApprovalRequested(Value, frozen=True, tag="tool_approval_requested"):
    call: ToolCall
    approval_id: str
    signature: str
    expires_at: int


class ApprovalResolved(Value, frozen=True, tag="tool_approval_resolved"):
    approval_id: str
    call_id: str
    status: str
    by: str | None = None
    reason: str | None = None
    edited_input: dict[str, Any] | None = None
    grant_id: str | None = None


class ToolStarted(Value, frozen=True, tag="tool_started"):
    call_id: str
    allowed_by: str


class ToolFinished(Value, frozen=True, tag="tool_result"):
    call: ToolCall
    result: ToolResult


class ContextSize(Value, frozen=True):
    messages: int
    chars: int


class CompactionStarted(Value, frozen=True, tag="compaction_start"):
    before: ContextSize


class Remainder(Value, frozen=True):
    """What a conversation still holds beside a summary, so that no earlier event has to be read."""

    messages: tuple[Message, ...]
    request: UserMessage | None
    request_at: int | None
    """The place of the message that the request begins with, if that is among them."""
    replaced: int
    has_uploads: bool


class CompactionFinished(Value, frozen=True, tag="compaction_finished"):
    before: ContextSize
    after: ContextSize
    dropped_count: int
    summary: UserMessage
    """Stands in for the first `dropped_count` messages."""
    by_notes: bool = False
    """Its first part holds notes as they were then. A run that has them as they are now uses those."""
    remainder: Remainder | None = None


class MemoryUpdated(Value, frozen=True, tag="memory_updated"):
    cycle_id: str
    operation: MemoryOperation
    status: CycleStatus
    model: str | None
    message_tokens: int
    observation_tokens: int
    error: str | None = None


class RunPaused(Value, frozen=True, tag="run_paused"):
    reason: WaitReason
    """A wait for subagents alone is nobody's business, and never stored."""
    call_ids: tuple[str, ...]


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


Standing = QueueUpdated | TasksUpdated | GoalUpdated | ModeChanged | BackgroundUpdated | ThreadRewound
"""Each replaces the one before it on the same subject, and holds until the next."""
Ending = RunPaused | RunCompleted | RunFailed
Fact = (
    RunStarted
    | RunResumed
    | UserSpoke
    | UsageRecorded
    | Noticed
    | ApprovalResolved
    | ModelReplied
    | RepairRequested
    | ToolCalled
    | ApprovalRequested
    | ToolStarted
    | ToolFinished
    | CompactionStarted
    | CompactionFinished
    | MemoryUpdated
    | ModelChanged
    | CheckpointCreated
    | Standing
    | Ending
)
Event = Fact | LiveEvent


class Audience(Protocol):
    """Whoever watches a run. Events pile up in `show` and leave together in `flush`."""

    @property
    def can_discard(self) -> bool:
        """Whether text that it has been shown can be taken back."""

    def show(self, event: Event) -> None: ...

    async def flush(self) -> None: ...


class Nobody:
    can_discard = True

    def show(self, event: Event) -> None:
        pass

    async def flush(self) -> None:
        pass

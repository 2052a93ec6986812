"""Every event of `/api/v1`. `/event-types` and the console show these docstrings."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from sayso.engine.views import View
from sayso.events import (
    BackgroundStatus,
    CycleStatus,
    GoalStatus,
    MemoryOperation,
    ModeCause,
    ModelCause,
    PauseReason,
    Purpose,
    RunTask,
    Trigger,
)
from sayso.messages import DeniedReason
from sayso.store.approvals import Status
from sayso.store.news import ResourceKind, ThreadChange
from sayso.store.runs import ThreadStatus


class _Event(Struct, frozen=True, rename="camel", tag_field="type"):
    @property
    def type(self) -> str:
        """Its name on the wire, such as `content_delta`."""
        return str(self.__struct_config__.tag)


class LiveEvent(_Event, frozen=True, kw_only=True):
    at: str


class DeltaEvent(LiveEvent, frozen=True, kw_only=True):
    thread_id: str
    run_id: str
    parent_run_id: str | UnsetType = UNSET


class FactEvent(_Event, frozen=True, kw_only=True):
    seq: int | None
    at: str
    thread_id: str | None
    run_id: str | None
    parent_run_id: str | UnsetType = UNSET
    """On every event of a child run."""


class RunStartedEvent(FactEvent, frozen=True, tag="run_started"):
    """A run has begun: on a message, a schedule or a trigger, as a child, or to hear of background work."""

    trigger: Trigger
    task: RunTask
    model: str
    agent: str | None
    mode: str | None
    parent_tool_call_id: str | None


class RunResumedEvent(FactEvent, frozen=True, tag="run_resumed"):
    """A run goes on, after a person's answer or a restart of the server."""

    reason: Literal["answered", "restart"]


class RunPausedEvent(FactEvent, frozen=True, tag="run_paused"):
    """A run waits for a person, and takes no memory meanwhile."""

    reason: PauseReason
    tool_call_ids: tuple[str, ...]


class ContentDeltaEvent(DeltaEvent, frozen=True, tag="content_delta"):
    """A piece of the reply's text. An offset of 0 replaces what came before."""

    message_id: str
    offset: int
    text: str


class ReasoningEvent(DeltaEvent, frozen=True, tag="reasoning"):
    """A piece of the model's reasoning."""

    message_id: str
    offset: int
    text: str


class MessageDiscardedEvent(DeltaEvent, frozen=True, tag="message_discarded"):
    """The deltas of a message are void, because the model call is tried again."""

    message_id: str


class TextPart(View, frozen=True, tag="text"):
    text: str


class ReasoningPart(View, frozen=True, tag="reasoning"):
    text: str


class FilePart(View, frozen=True, tag="file"):
    media_type: str
    filename: str
    file_id: str | UnsetType = UNSET


class MessageEvent(FactEvent, frozen=True, tag="message"):
    """A whole message, which replaces its deltas."""

    message_id: str
    role: Literal["user", "assistant"]
    origin: Literal["user", "steer", "repair", "judge", "background", "schedule", "trigger", "model"]
    parts: list[TextPart | ReasoningPart | FilePart]
    partial: bool
    reasoning_ms: int | None


class ToolProgressEvent(DeltaEvent, frozen=True, tag="tool_progress"):
    """A piece of a call's arguments as the model writes them, a tool's report, or a command's output."""

    tool_call_id: str
    tool: str
    channel: Literal["arguments", "status", "stdout", "stderr"]
    offset: int
    text: str


class ToolCallEvent(FactEvent, frozen=True, tag="tool_call"):
    """The model has asked for a tool. Nothing has run yet."""

    id: str
    name: str
    args: Any
    provider_call_id: str


class ApprovalRequestedEvent(FactEvent, frozen=True, tag="tool_approval_requested"):
    """The gate holds a call until a person decides."""

    id: str
    approval_id: str
    name: str
    args: Any
    expires_at: str


class ApprovalResolvedEvent(FactEvent, frozen=True, tag="tool_approval_resolved"):
    """An approval has changed. It stays pending after a vote short of its quorum."""

    approval_id: str
    tool_call_id: str
    status: Status
    by: str | None
    reason: str | None
    edited_arguments: dict[str, Any] | None
    grant: str | None


class ToolStartedEvent(FactEvent, frozen=True, tag="tool_started"):
    """The intent to run a call is on disk, and the call is being sent."""

    tool_call_id: str
    allowed_by: str


class ToolOutput(Struct, frozen=True, kw_only=True):
    label: str
    status: Literal["succeeded", "error", "denied"]
    denied_reason: DeniedReason | UnsetType = UNSET
    content: str
    return_code: int | None
    args: Any = UNSET
    duration_ms: int
    truncated: bool | UnsetType = UNSET
    code: str | UnsetType = UNSET


class ToolResultEvent(FactEvent, frozen=True, tag="tool_result"):
    """A call's one result as the model gets it, with a warning if it broke its output schema."""

    id: str
    output: ToolOutput
    warning: str | UnsetType = UNSET
    data: dict[str, Any] | UnsetType = UNSET
    """A built-in's result as its output schema describes it; of others, `tests`, `stackTrace`, `images`."""


class QueueItem(View, frozen=True):
    id: str
    text: str
    file_ids: tuple[str, ...]
    steer: bool
    truncated: bool


class QueueUpdatedEvent(FactEvent, frozen=True, tag="queue_updated"):
    """The messages that wait behind the current run. After a stop or an error they are held."""

    items: list[QueueItem]
    held: bool


class TaskItem(View, frozen=True):
    id: str
    content: str
    active_form: str
    status: Literal["pending", "in_progress", "completed"]


class TasksUpdatedEvent(FactEvent, frozen=True, tag="tasks_updated"):
    """The agent's whole task list."""

    tasks: list[TaskItem]


class GoalUpdatedEvent(FactEvent, frozen=True, tag="goal_updated"):
    """The thread's goal was set, judged, paused, resumed or cleared."""

    objective: str
    status: GoalStatus
    iteration: int
    max_iterations: int
    passed: bool | None
    reason: str | None


class ModeChangedEvent(FactEvent, frozen=True, tag="mode_changed"):
    """The thread is in another mode, which holds from the next tool call."""

    mode: str
    previous: str
    cause: ModeCause


class BackgroundUpdatedEvent(FactEvent, frozen=True, tag="background_updated"):
    """A background task or process has changed. A task's id is that of its run."""

    id: str
    kind: Literal["task", "process"]
    tool_call_id: str
    label: str
    status: BackgroundStatus
    created_at: str
    exit_code: int | None
    result: str | None


class CheckpointCreatedEvent(FactEvent, frozen=True, tag="checkpoint_created"):
    """The thread can be rewound to this point, or forked from it."""

    checkpoint_id: str
    cause: Literal["turn", "user", "rewind"]
    label: str | None


class ThreadRewoundEvent(FactEvent, frozen=True, tag="thread_rewound"):
    """The conversation, the files or both are again as at a checkpoint. The events between stay on record."""

    checkpoint_id: str
    what: Literal["conversation", "files", "both"]
    to_seq: int
    files: tuple[str, ...]
    by: str
    undo_checkpoint_id: str


class ModelChangedEvent(FactEvent, frozen=True, tag="model_changed"):
    """A person or a mode chose another model for the thread, or a fallback stands in for one call."""

    model: str
    previous: str
    cause: ModelCause


class UsageUpdatedEvent(FactEvent, frozen=True, tag="usage_updated"):
    """What one model call used."""

    model: str
    purpose: Purpose
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int
    cost: float | None
    estimated: bool
    context_tokens: int | None
    context_window: int | None


class ContextSize(View, frozen=True):
    messages: int
    chars: int


class CompactionStartEvent(FactEvent, frozen=True, tag="compaction_start"):
    """Older messages are being replaced by a summary or by notes, for the model alone."""

    before: ContextSize


class CompactionFinishedEvent(FactEvent, frozen=True, tag="compaction_finished"):
    """The summary or the notes that the model now sees in place of older messages."""

    before: ContextSize
    after: ContextSize
    dropped_count: int
    summary: str


class MemoryUpdatedEvent(FactEvent, frozen=True, tag="memory_updated"):
    """Messages are turned into notes, notes are merged or take their messages' place, or one is edited."""

    cycle_id: str
    operation: MemoryOperation
    status: CycleStatus
    model: str | None
    message_tokens: int
    """Of the messages that it observes or replaces."""
    observation_tokens: int
    """Of all the notes that the thread has at that moment."""
    error: str | None


class NoticeEvent(FactEvent, frozen=True, tag="notice"):
    """Something worth knowing that ends nothing, such as a retry."""

    level: Literal["info", "warning"]
    code: str
    message: str
    retry_at: str | None


class RunUsage(View, frozen=True):
    input_tokens: int
    output_tokens: int


class FinalEvent(FactEvent, frozen=True, tag="final", kw_only=True):
    """A run has finished, or was cancelled."""

    content: str
    structured: Any = UNSET
    stop_reason: str
    steps: int
    truncated: bool
    usage: RunUsage


class ErrorEvent(FactEvent, frozen=True, tag="error"):
    """A run has failed."""

    code: str
    message: str
    retriable: bool
    details: dict[str, Any] | UnsetType = UNSET
    partial_content: str | UnsetType = UNSET


class ThreadUpdatedEvent(LiveEvent, frozen=True, tag="thread_updated"):
    """One of the caller's threads was made, has changed, or is gone."""

    thread_id: str
    change: ThreadChange
    title: str
    status: ThreadStatus
    pinned: bool
    archived: bool
    unread: bool
    active_at: str


class ResourceUpdatedEvent(LiveEvent, frozen=True, tag="resource_updated"):
    """Something that a client may have read has changed, such as an MCP server, a file or a schedule."""

    kind: Literal["server", "grant", "call", ResourceKind]
    id: str
    status: str
    detail: str | None
    thread_id: str | UnsetType = UNSET


ServerEvent = (
    RunStartedEvent
    | ContentDeltaEvent
    | ReasoningEvent
    | MessageEvent
    | MessageDiscardedEvent
    | ToolCallEvent
    | ToolProgressEvent
    | ApprovalRequestedEvent
    | ApprovalResolvedEvent
    | ToolStartedEvent
    | ToolResultEvent
    | RunPausedEvent
    | RunResumedEvent
    | QueueUpdatedEvent
    | TasksUpdatedEvent
    | GoalUpdatedEvent
    | ModeChangedEvent
    | BackgroundUpdatedEvent
    | CheckpointCreatedEvent
    | ThreadRewoundEvent
    | ModelChangedEvent
    | UsageUpdatedEvent
    | CompactionStartEvent
    | CompactionFinishedEvent
    | MemoryUpdatedEvent
    | ThreadUpdatedEvent
    | ResourceUpdatedEvent
    | NoticeEvent
    | FinalEvent
    | ErrorEvent
)

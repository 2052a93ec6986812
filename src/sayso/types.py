"""What the client gives: the records and events of `/api/v1`, in the very classes that the server sends."""

from dataclasses import dataclass
from typing import Any

from sayso.asks import FormAsk, PlanAsk, QuestionAsk, QuestionStatus
from sayso.engine.views import Activity, Approval, Call, Grant, Question, Run, Thread, Upload
from sayso.server.api.event_types import (
    ApprovalRequestedEvent,
    ApprovalResolvedEvent,
    BackgroundUpdatedEvent,
    CheckpointCreatedEvent,
    CompactionFinishedEvent,
    CompactionStartEvent,
    ContentDeltaEvent,
    ErrorEvent,
    FilePart,
    FinalEvent,
    GoalUpdatedEvent,
    MemoryUpdatedEvent,
    MessageDiscardedEvent,
    MessageEvent,
    ModeChangedEvent,
    ModelChangedEvent,
    NoticeEvent,
    QueueUpdatedEvent,
    ReasoningEvent,
    ReasoningPart,
    ResourceUpdatedEvent,
    RunPausedEvent,
    RunResumedEvent,
    RunStartedEvent,
    TasksUpdatedEvent,
    TextPart,
    ThreadRewoundEvent,
    ThreadUpdatedEvent,
    ToolCallEvent,
    ToolOutput,
    ToolProgressEvent,
    ToolResultEvent,
    ToolStartedEvent,
    UsageUpdatedEvent,
)
from sayso.server.api.event_types import ServerEvent as Event
from sayso.store.activity import Kind as ActivityType
from sayso.store.approvals import Status as ApprovalStatus
from sayso.store.runs import RunStatus

__all__ = [
    "Activity",
    "ActivityType",
    "Approval",
    "ApprovalRequestedEvent",
    "ApprovalResolvedEvent",
    "ApprovalStatus",
    "BackgroundUpdatedEvent",
    "Call",
    "CheckpointCreatedEvent",
    "CompactionFinishedEvent",
    "CompactionStartEvent",
    "ContentDeltaEvent",
    "ErrorEvent",
    "Event",
    "FilePart",
    "FinalEvent",
    "FormAsk",
    "GoalUpdatedEvent",
    "Grant",
    "MemoryUpdatedEvent",
    "MessageDiscardedEvent",
    "MessageEvent",
    "ModeChangedEvent",
    "ModelChangedEvent",
    "NoticeEvent",
    "PlanAsk",
    "Question",
    "QuestionAsk",
    "QuestionStatus",
    "QueueUpdatedEvent",
    "ReasoningEvent",
    "ReasoningPart",
    "ResourceUpdatedEvent",
    "Run",
    "RunPausedEvent",
    "RunResumedEvent",
    "RunStartedEvent",
    "RunStatus",
    "TasksUpdatedEvent",
    "TextPart",
    "Thread",
    "ThreadRewoundEvent",
    "ThreadUpdatedEvent",
    "ToolCallEvent",
    "ToolOutput",
    "ToolProgressEvent",
    "ToolResultEvent",
    "ToolStartedEvent",
    "UnknownEvent",
    "Upload",
    "UsageUpdatedEvent",
]


@dataclass(frozen=True)
class UnknownEvent:
    """From a newer server."""

    type: str
    data: dict[str, Any]

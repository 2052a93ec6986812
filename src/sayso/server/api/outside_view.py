"""What a customer sees: text and the state of their requests, and nothing of the work behind it."""

from msgspec import UNSET, structs

from sayso.engine import views
from sayso.gate.caller import Caller
from sayso.server.api import event_types as shown
from sayso.server.api.event_types import ServerEvent
from sayso.store.runs import RunRow

_FAILED = "The assistant could not finish. Try again later."
_SPOKEN = ("user", "steer", "model")
_AS_THEY_ARE = (
    *(shown.RunStartedEvent, shown.RunResumedEvent, shown.RunPausedEvent, shown.FinalEvent),
    *(
        shown.ContentDeltaEvent,
        shown.MessageDiscardedEvent,
        shown.QueueUpdatedEvent,
        shown.ThreadUpdatedEvent,
    ),
)


def event_for(caller: Caller, event: ServerEvent) -> ServerEvent | None:
    """None if it is not for this caller. A kind of event that is not named here is not for a customer."""
    if not caller.is_outsider:
        return event
    match event:
        case shown.ApprovalRequestedEvent():
            return structs.replace(event, args=None)
        case shown.ApprovalResolvedEvent():
            return structs.replace(event, by=None, reason=None, edited_arguments=None, grant=None)
        case _ if getattr(event, "parent_run_id", UNSET) is not UNSET:
            return None
        case shown.BackgroundUpdatedEvent(kind="task"):
            return structs.replace(event, label="", result=None)
        case shown.MessageEvent() if event.origin in _SPOKEN:
            parts = [part for part in event.parts if not isinstance(part, shown.ReasoningPart)]
            return structs.replace(event, parts=parts, reasoning_ms=None) if parts else None
        case shown.ErrorEvent():
            return structs.replace(event, message=_FAILED, details=UNSET)
        case shown.ResourceUpdatedEvent(kind="question"):
            return event
    return event if isinstance(event, _AS_THEY_ARE) else None


def run_for(caller: Caller, row: RunRow) -> views.Run:
    run = views.of_run(row)
    if caller.is_outsider and run.error:
        return structs.replace(run, error=views.Failure(run.error.code, _FAILED, None))
    return run

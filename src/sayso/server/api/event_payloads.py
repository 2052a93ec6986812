"""Events as `/api/v1` shows them. Each stored fact is exactly one event, so `seq` has no gaps."""

from typing import Any, Literal, TypeVar

from msgspec import UNSET, convert, structs

from sayso import events
from sayso.engine.durable.channel import Item
from sayso.engine.durable.commands import RETRIABLE
from sayso.ids import now_ms, timestamp
from sayso.messages import AssistantMessage, File, Reasoning, Text, UserMessage, text_of
from sayso.server import payloads
from sayso.server.api import event_types as shown
from sayso.server.api.event_types import ServerEvent
from sayso.store.events import StoredEvent

T = TypeVar("T")
Head = dict[str, Any]

_INFORMING = ("nothing_to_compact",)


def of_item(item: Item) -> ServerEvent:
    if isinstance(item, StoredEvent):
        return of_fact(item.fact, item.thread_id, item.run_id, item.parent_run_id, item.seq, item.at)
    if isinstance(event := item.event, events.TextStreamed):
        # Spelt out, since this runs for each token.
        return shown.ContentDeltaEvent(
            _reply_id(item.run_id, item.step),
            item.offset,
            event.text,
            at=timestamp(now_ms()),
            thread_id=item.thread_id,
            run_id=item.run_id,
            parent_run_id=item.parent_run_id or UNSET,
        )
    head: Head = {"at": timestamp(now_ms()), "thread_id": item.thread_id, "run_id": item.run_id}
    head["parent_run_id"] = item.parent_run_id or UNSET
    message_id = _reply_id(item.run_id, item.step)
    match event:
        case events.ReasoningStreamed(text):
            return shown.ReasoningEvent(message_id=message_id, offset=item.offset, text=text, **head)
        case events.ToolProgressed(call_id, tool, channel, text):
            head |= {"tool_call_id": call_id, "tool": tool, "channel": channel}
            return shown.ToolProgressEvent(offset=item.offset, text=text, **head)
        case events.ReplyDiscarded():
            return shown.MessageDiscardedEvent(message_id=message_id, **head)


def of_fact(
    fact: events.Fact, thread_id: str | None, run_id: str, parent_id: str | None, seq: int | None, at: int
) -> ServerEvent:
    head: Head = {"seq": seq, "at": timestamp(at), "thread_id": thread_id, "run_id": run_id or None}
    head["parent_run_id"] = parent_id or UNSET
    match fact:
        case events.RunStarted(model, task, trigger, agent, mode, parent_call_id):
            return shown.RunStartedEvent(trigger, task, model, agent, mode, parent_call_id, **head)
        case events.RunResumed(reason):
            return shown.RunResumedEvent(reason, **head)
        case events.RunPaused(why, call_ids):
            assert why != "subagent"
            return shown.RunPausedEvent(why, call_ids, **head)
        case events.UserSpoke(message, origin):
            return _user_message(f"{run_id}-in{seq}", origin, message, head)
        case events.RepairRequested(message):
            return _user_message(f"{run_id}-in{seq}", "repair", message, head)
        case events.ModelReplied(reply):
            message_id, parts = _reply_id(run_id, fact.step), _parts_of(reply.message)
            return shown.MessageEvent(
                message_id, "assistant", "model", parts, fact.is_partial, reply.reasoning_ms, **head
            )
        case events.UsageRecorded():
            return _usage(fact, head)
        case events.Noticed(code, text, retry_at):
            retry = timestamp(retry_at) if retry_at else None
            return shown.NoticeEvent("info" if code in _INFORMING else "warning", code, text, retry, **head)
        case events.ToolCalled(call):
            return shown.ToolCallEvent(
                **payloads.tool_call(call.id, call), provider_call_id=call.provider_id, **head
            )
        case events.ApprovalRequested(call, approval_id):
            expires_at = timestamp(fact.expires_at)
            return shown.ApprovalRequestedEvent(
                call.id, approval_id, call.name, call.input, expires_at, **head
            )
        case events.ApprovalResolved(approval_id, call_id, _, by, remark, edited, grant_id):
            status: Any = fact.status
            return shown.ApprovalResolvedEvent(
                approval_id, call_id, status, by, remark, edited, grant_id, **head
            )
        case events.ToolStarted(call_id, allowed_by):
            return shown.ToolStartedEvent(call_id, allowed_by, **head)
        case events.ToolFinished(call, result):
            output = shown.ToolOutput(**payloads.tool_result(call.id, call, result)["output"])
            return shown.ToolResultEvent(
                call.id, output, result.warning or UNSET, result.data or UNSET, **head
            )
        case events.QueueUpdated(items, held):
            return shown.QueueUpdatedEvent(_as(items, list[shown.QueueItem]), held, **head)
        case events.TasksUpdated(tasks):
            return shown.TasksUpdatedEvent(_as(tasks, list[shown.TaskItem]), **head)
        case events.GoalUpdated():
            return shown.GoalUpdatedEvent(**structs.asdict(fact), **head)
        case events.ModeChanged(entered, left, mode_cause):
            return shown.ModeChangedEvent(entered, left, mode_cause, **head)
        case events.BackgroundUpdated(work_id, kind, call_id, label, state, since, exit_code, outcome):
            about = (work_id, kind, call_id, label, state, timestamp(since))
            return shown.BackgroundUpdatedEvent(*about, exit_code, outcome, **head)
        case events.CheckpointCreated():
            return shown.CheckpointCreatedEvent(**structs.asdict(fact), **head)
        case events.ThreadRewound():
            return shown.ThreadRewoundEvent(**structs.asdict(fact), **head)
        case events.ModelChanged(model, previous, cause):
            return shown.ModelChangedEvent(model, previous, cause, **head)
        case events.CompactionStarted(before):
            return shown.CompactionStartEvent(_as(before, shown.ContextSize), **head)
        case events.CompactionFinished(before, after, dropped, summary):
            sizes = _as(before, shown.ContextSize), _as(after, shown.ContextSize)
            return shown.CompactionFinishedEvent(*sizes, dropped, text_of(summary, "\n\n"), **head)
        case events.MemoryUpdated():
            return shown.MemoryUpdatedEvent(**structs.asdict(fact), **head)
        case events.RunCompleted(content, stop_reason, steps, usage, structured):
            head |= {"content": content, "structured": structured[0] if structured else UNSET}
            used = shown.RunUsage(usage.input_tokens, usage.output_tokens)
            return shown.FinalEvent(stop_reason=stop_reason, steps=steps, truncated=False, usage=used, **head)
        case events.RunFailed(code, text, details, partial):
            return shown.ErrorEvent(code, text, code in RETRIABLE, details or UNSET, partial or UNSET, **head)


def _as(value: object, view: type[T]) -> T:
    return convert(value, view, from_attributes=True)


def _reply_id(run_id: str, step: int) -> str:
    return f"{run_id}-{step}"


def _user_message(
    message_id: str, origin: Literal[events.MessageOrigin, "repair"], message: UserMessage, head: Head
) -> shown.MessageEvent:
    return shown.MessageEvent(message_id, "user", origin, _parts_of(message), False, None, **head)


def _parts_of(
    message: UserMessage | AssistantMessage,
) -> list[shown.TextPart | shown.ReasoningPart | shown.FilePart]:
    """Calls have events of their own, and a provider's opaque data stays on the server."""
    parts: list[shown.TextPart | shown.ReasoningPart | shown.FilePart] = []
    for part in message.parts:
        if isinstance(part, Text):
            parts.append(shown.TextPart(part.text))
        elif isinstance(part, Reasoning):
            parts.append(shown.ReasoningPart(part.text))
        elif isinstance(part, File):
            parts.append(shown.FilePart(part.media_type, part.filename or "", part.stored_id or UNSET))
    return parts


def _usage(fact: events.UsageRecorded, head: Head) -> shown.UsageUpdatedEvent:
    usage = fact.estimate or fact.usage
    return shown.UsageUpdatedEvent(
        model=fact.model,
        purpose=fact.purpose,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cached_tokens=usage.cached_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        cost=fact.cost,
        estimated=fact.estimate is not None,
        context_tokens=usage.input_tokens if fact.purpose == "agent" else None,
        context_window=fact.context_window,
        **head,
    )

"""Events as `/api/v1` shows them. Each stored fact is exactly one event, so `seq` has no gaps."""

from typing import Any

from sayso import events
from sayso.engine.durable.feed import Item
from sayso.engine.wire_parts import part_json
from sayso.ids import now_ms, timestamp
from sayso.messages import AssistantMessage, ToolCall, UserMessage
from sayso.server import payloads
from sayso.store.events import StoredEvent

Json = dict[str, Any]


def of_item(item: Item) -> Json:
    if isinstance(item, StoredEvent):
        return of_fact(item.fact, item.thread_id, item.run_id, item.seq, item.at)
    event = item.event
    data: Json = {"type": event.__struct_config__.tag, "at": timestamp(now_ms())}
    data |= {"threadId": item.thread_id, "runId": item.run_id}
    if isinstance(event, events.ToolProgressed):
        data |= {"toolCallId": event.call_id, "tool": event.tool, "channel": event.channel}
    else:
        data["messageId"] = _reply_id(item.run_id, item.step)
    return (
        data
        if isinstance(event, events.ReplyDiscarded)
        else data | {"offset": item.offset, "text": event.text}
    )


def of_fact(fact: events.Fact, thread_id: str | None, run_id: str, seq: int | None, at: int) -> Json:
    head = {
        "type": fact.__struct_config__.tag,
        "seq": seq,
        "at": timestamp(at),
        "threadId": thread_id,
        "runId": run_id,
    }
    return head | _fields(fact, run_id, seq)


def _fields(fact: events.Fact, run_id: str, seq: int | None) -> Json:
    match fact:
        case events.RunStarted(model):
            return {"trigger": "user", "model": model}
        case events.RunResumed(reason):
            return {"reason": reason}
        case events.UserSpoke(message, origin):
            return _message(f"{run_id}-in{seq}", "user", origin, message)
        case events.RepairRequested(message):
            return _message(f"{run_id}-in{seq}", "user", "repair", message)
        case events.ModelReplied(reply):
            return _message(
                _reply_id(run_id, fact.step), "assistant", "model", reply.message, fact.is_partial
            )
        case events.UsageRecorded(model, purpose, usage, cost):
            counts = {**payloads.usage(usage), "cachedTokens": usage.cached_tokens}
            return {"model": model, "purpose": purpose, **counts, "cost": cost}
        case events.Noticed(code, message):
            return {"level": "warning", "code": code, "message": message}
        case events.ToolCalled(call):
            return payloads.tool_call(call.id, call) | {"providerCallId": call.provider_id}
        case events.ApprovalRequested(call, approval_id):
            asked = {"id": call.id, "approvalId": approval_id, "name": call.name, "args": call.input}
            return asked | {"expiresAt": timestamp(fact.expires_at)}
        case events.ApprovalResolved():
            about = {"approvalId": fact.approval_id, "toolCallId": fact.call_id, "status": fact.status}
            return about | {
                "by": fact.by,
                "reason": fact.reason,
                "editedArguments": fact.edited_input,
                "grant": fact.grant_id,
            }
        case events.ToolStarted(call_id, allowed_by):
            return {"toolCallId": call_id, "allowedBy": allowed_by}
        case events.ToolFinished(call, result):
            return payloads.tool_result(call.id, call, result)
        case events.CompactionStarted(before):
            return {"before": before}
        case events.CompactionFinished():
            return payloads.compaction_finished(fact)
        case events.RunPaused(reason, call_ids):
            return {"reason": reason, "toolCallIds": call_ids}
        case events.RunCompleted():
            return payloads.final(fact)
        case events.RunFailed():
            return payloads.error(fact)


def _reply_id(run_id: str, step: int) -> str:
    return f"{run_id}-{step}"


def _message(
    message_id: str, role: str, origin: str, message: UserMessage | AssistantMessage, is_partial: bool = False
) -> Json:
    """Calls have events of their own, and a provider's opaque data stays on the server."""
    shown = (part_json(part) for part in message.parts if not isinstance(part, ToolCall))
    parts = [{key: value for key, value in part.items() if key != "providerOptions"} for part in shown]
    return {
        "type": "message",
        "messageId": message_id,
        "role": role,
        "origin": origin,
        "parts": parts,
        "partial": is_partial,
    }

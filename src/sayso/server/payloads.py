"""Events as JSON, with the keys and the key order that clients rely on."""

from typing import Any

from sayso import events
from sayso.messages import ToolCall, ToolResult

_AWAITING = "Awaiting human approval before this tool can execute."


def tool_call(call_id: str, call: ToolCall) -> dict[str, Any]:
    return {"id": call_id, "name": call.name, "args": _args(call)}


def approval_requested(call_id: str, event: events.ApprovalRequested) -> dict[str, Any]:
    call = event.call
    return {
        "id": call_id,
        "approvalId": event.approval_id,
        "name": call.name,
        "args": call.input,
        "signature": event.signature,
    }


def awaiting_approval(call_id: str, call: ToolCall) -> dict[str, Any]:
    envelope = {"label": call.name, "status": "approval_required", "content": _AWAITING, "return_code": None}
    return {"id": call_id, "output": {**envelope, "args": call.input, "duration_ms": 0}}


def tool_result(call_id: str, call: ToolCall, result: ToolResult) -> dict[str, Any]:
    envelope: dict[str, Any] = {"label": call.name, "status": result.status}
    if result.status == "denied":
        envelope |= {"denied_reason": result.denied_reason, "content": result.content, "return_code": None}
    else:
        arguments = _args(call) if result.edited_input is None else result.edited_input
        envelope |= {"content": result.content, "return_code": None, "args": arguments}
    envelope["duration_ms"] = result.duration_ms
    if result.truncated:
        envelope["truncated"] = True
    if result.code:
        envelope["code"] = result.code
    return {"id": call_id, "output": envelope}


def compaction_finished(event: events.CompactionFinished) -> dict[str, Any]:
    return {"before": event.before, "after": event.after, "droppedCount": event.dropped_count}


def final(event: events.RunCompleted) -> dict[str, Any]:
    structured = {"structured": event.structured[0]} if event.structured else {}
    totals = {
        "stopReason": event.stop_reason,
        "steps": event.steps,
        "truncated": False,
        "usage": {"inputTokens": event.usage.input_tokens, "outputTokens": event.usage.output_tokens},
    }
    return {"content": event.content, **structured, **totals}


def error(event: events.RunFailed) -> dict[str, Any]:
    optional = {"details": event.details, "partialContent": event.partial_content}
    return {"code": event.code, "message": event.message} | {
        key: value for key, value in optional.items() if value
    }


def _args(call: ToolCall) -> Any:
    return call.input if call.malformed_input is None else call.malformed_input

"""`todowrite`: a plan that the model keeps for itself. The conversation is its only store."""

import json
from typing import Any

from sayso.events import Task, TasksUpdated
from sayso.messages import ToolResult
from sayso.tools.base import CallContext, ToolSpec
from sayso.tools.input_schema import InputSchema

_FIELDS = {
    "content": {"type": "string", "minLength": 1, "description": "The task as a command: Run the tests"},
    "activeForm": {"type": "string", "minLength": 1, "description": "The task under way: Running the tests"},
    "status": {"type": "string", "enum": ["pending", "in_progress", "completed"]},
}
_ITEM = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS)}


def _task_list(arguments: dict[str, Any]) -> list[TasksUpdated]:
    numbered = enumerate(arguments["todos"], 1)
    return [TasksUpdated(tuple(Task(str(n), *(item[name] for name in _FIELDS)) for n, item in numbered))]


class TodoWrite:
    spec = ToolSpec(
        "todowrite",
        "Plan and track work that takes several steps. Each call replaces the list, so send the full list "
        "every time. Keep exactly one item in_progress, and mark each completed as soon as it is done.",
        InputSchema(
            "todowrite",
            {
                "type": "object",
                "properties": {"todos": {"type": "array", "items": _ITEM}},
                "required": ["todos"],
            },
        ),
        internal=True,
        effects=_task_list,
    )

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        todos = [{name: item[name] for name in _FIELDS} for item in arguments["todos"]]
        listing = {"todos": todos, "count": len(todos)}
        return ToolResult("succeeded", json.dumps(listing, indent=2, ensure_ascii=False))

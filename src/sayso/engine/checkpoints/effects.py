"""The calls that reached beyond the workspace and the conversation, so that no rewind takes them back."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, select

from sayso.store.calls import calls
from sayso.store.checkpoints import Checkpoint
from sayso.store.runs import runs
from sayso.tools.base import BUILT_IN

Reach = Literal["mcp", "network", "unsandboxed", "schedule", "memory", "browser", "image", "process"]

CONTAINED = (
    *("read_file", "write_file", "edit_file", "list_files", "delete", "file_stat", "mkdir", "grep"),
    *("get_process_output", "open_preview", "view_image", "search_knowledge", "recall", "list_schedules"),
    *("browser_snapshot", "browser_screenshot", "browser_scroll", "browser_hover", "browser_wait"),
    *("ask_user", "submit_plan", "set_goal", "todowrite", "read_tool_output"),
    *("task_write", "task_update", "task_complete", "task_check"),
    *("subagent", "get_background_task", "cancel_background_task"),
)
"""Built-ins that only look, or change what a checkpoint holds. A subagent's calls count by themselves."""
REACHES: dict[str, Reach] = {
    **dict.fromkeys(("execute_command", "lsp_inspect"), "unsandboxed"),
    **dict.fromkeys(("start_schedule", "stop_schedule"), "schedule"),
    **dict.fromkeys(("browser_goto", "browser_back", "browser_tabs", "browser_close"), "browser"),
    **dict.fromkeys(("browser_click", "browser_type", "browser_select", "browser_press"), "browser"),
    **dict.fromkeys(("browser_dialog", "browser_evaluate"), "browser"),
    "update_working_memory": "memory",
    "generate_image": "image",
    "kill_process": "process",
}
# Any other call that fails may have acted first.
_ALL_OR_NOTHING = ("schedule", "memory", "process")
_MAX_TARGET_CHARS = 500


@dataclass(frozen=True, slots=True)
class Effect:
    call_id: str
    reach: Reach
    server: str
    tool: str
    target: str | None
    status: str


def effects_since(connection: Connection, row: Checkpoint, *, is_sandboxed: bool) -> list[Effect]:
    of_thread = select(runs.c.id).where(runs.c.thread_id == row.thread_id)
    columns = (calls.c[name] for name in ("id", "server", "tool", "args", "resource", "status"))
    query = select(*columns).where(
        calls.c.run_id.in_(of_thread),
        calls.c.started_at >= row.created_at,
        (calls.c.server != BUILT_IN) | calls.c.tool.not_in(CONTAINED),
    )
    effects = []
    for call in connection.execute(query.order_by(calls.c.started_at, calls.c.id)):
        arguments = call.args if isinstance(call.args, dict) else {}
        reach = reach_of(call.server, call.tool, arguments, is_sandboxed=is_sandboxed)
        if reach and not (call.status == "error" and reach in _ALL_OR_NOTHING):
            target = _target_of(reach, arguments, call.resource)
            target = target and target[:_MAX_TARGET_CHARS]
            effects.append(Effect(call.id, reach, call.server, call.tool, target, call.status))
    return effects


def reach_of(server: str, tool: str, arguments: dict[str, Any], *, is_sandboxed: bool) -> Reach | None:
    """Of a tool that is not contained. An MCP server may have the name that stands for built-ins."""
    if server != BUILT_IN or tool not in REACHES:
        return "mcp"
    if tool == "execute_command" and arguments.get("network") is True:
        return "network"
    if tool == "browser_tabs" and arguments.get("action") != "close":
        return None
    return None if is_sandboxed and REACHES[tool] == "unsandboxed" else REACHES[tool]


def _target_of(reach: Reach, arguments: dict[str, Any], resource: str | None) -> str | None:
    match reach:
        case "schedule":
            return resource or arguments.get("name") or arguments.get("prompt", "")
        case "browser":
            return arguments.get("url") or resource
        case "image":
            return arguments.get("prompt")
        case "process":
            return arguments.get("processId")
        case "memory":
            return None
        case _:
            return resource

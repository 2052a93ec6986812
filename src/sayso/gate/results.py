"""The results that the gate gives in a tool's place, worded for the model that will read them."""

from collections.abc import Iterable

from sayso.messages import DeniedReason, ToolResult

OUTCOME_UNKNOWN = "outcome_unknown"
_REFUSALS: dict[DeniedReason, str] = {
    "approval_expired": "The approval expired before it was used, so the tool did not run.",
    "approval_revoked": "The approval was revoked, so the tool did not run.",
    "approval_invalid": "The server has no approval for this exact call, so the tool did not run.",
}


def no_such_tool(name: str, available: Iterable[str]) -> ToolResult:
    content = f"AI_NoSuchToolError: There is no tool {name!r}. Available tools: {', '.join(available)}."
    return ToolResult("error", content, code="no_such_tool")


def invalid_input(name: str, problems: Iterable[str]) -> ToolResult:
    content = (
        f"AI_InvalidToolInputError: Invalid input for tool {name}: {'; '.join(problems)}. "
        "The tool did not run. Correct the arguments and call it again."
    )
    return ToolResult("error", content, code="invalid_arguments")


def denied_by_person(reason: str | None) -> ToolResult:
    content = "Tool execution was denied by a human reviewer."
    return ToolResult("denied", content, denied_reason="user_denied", explanation=reason)


def refused(reason: DeniedReason) -> ToolResult:
    return ToolResult("denied", _REFUSALS[reason], denied_reason=reason, explanation=_REFUSALS[reason])


def not_sent(cause: str) -> ToolResult:
    return ToolResult("error", f"ToolUnavailableError: {cause}. The tool did not run.", code="not_sent")


def outcome_unknown(cause: str) -> ToolResult:
    content = (
        f"{OUTCOME_UNKNOWN}: The call was sent, but {cause}. It may or may not have taken effect. "
        "Do not repeat it before you have checked what happened."
    )
    return ToolResult("error", content, code=OUTCOME_UNKNOWN)


def status_of(result: ToolResult) -> str:
    return OUTCOME_UNKNOWN if result.code == OUTCOME_UNKNOWN else result.status

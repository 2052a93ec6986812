"""Whether a call needs a person."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from sayso.config.settings import ApprovalSettings
from sayso.tools.base import ToolSpec

Verdict = Literal["allow", "ask"]


class Policy:
    def __init__(self, settings: ApprovalSettings) -> None:
        self._mode = settings.mode
        self._patterns = settings.tools if settings.mode == "selected" else []
        self._has_unused_patterns = settings.tools != self._patterns

    def verdict(self, tool: ToolSpec) -> Verdict:
        gated = self._mode == "all" or any(_names(pattern, tool) for pattern in self._patterns)
        return "ask" if gated and not tool.internal else "allow"

    def warnings(self, tools: Iterable[ToolSpec]) -> list[str]:
        """Where the policy gates less than its author seems to expect."""
        if self._mode == "selected" and not self._patterns:
            return ["safety.approval.mode is selected, but tools is empty, so nothing is gated"]
        if self._mode == "none" and self._has_unused_patterns:
            return ["safety.approval.tools has no effect, because mode is none. Set mode: selected"]
        gateable = [tool for tool in tools if not tool.internal]
        return [
            f"the approval pattern '{pattern}' matches no tool, so it gates nothing"
            for pattern in self._patterns
            if not any(_names(pattern, tool) for tool in gateable)
        ]


def _names(pattern: str, tool: ToolSpec) -> bool:
    """Either name counts, so that giving a server a prefix never opens the gate."""
    return matches(pattern, tool.name) or matches(pattern, tool.original_name)


def matches(pattern: str, name: str) -> bool:
    """`*` stands for any run of characters, and everything else for itself."""
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))

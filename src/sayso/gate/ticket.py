"""A call on its way through the gate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sayso.events import Audience
from sayso.gate.policy import Verdict
from sayso.messages import ToolCall
from sayso.store.approvals import Approval
from sayso.store.journal import Journal
from sayso.store.runs import RunRef
from sayso.tools.base import Tool

GATEWAY = "mcp"
"""The source of calls from outside MCP clients."""


@dataclass(frozen=True, slots=True)
class Origin:
    """The run that a call comes from."""

    run: RunRef
    journal: Journal
    audience: Audience
    full_outputs: Mapping[str, str]

    @property
    def is_durable(self) -> bool:
        return self.run.thread_id is not None

    @property
    def is_gateway(self) -> bool:
        return self.run.source == GATEWAY


@dataclass(frozen=True, slots=True)
class Allowed:
    """The call needs nobody, as far as can be told before its intent is written."""

    call: ToolCall
    tool: Tool
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Held:
    """The call waits for a person."""

    reason: Literal["tool_approval", "outcome_unknown"] = "tool_approval"
    joins: Approval | None = None
    """The record of the same call made earlier, which this one is to follow."""


@dataclass(frozen=True, slots=True)
class Order:
    """A call that may be sent."""

    call_id: str
    tool: Tool
    arguments: dict[str, Any]
    allowed_by: str
    approval_id: str | None = None
    is_edited: bool = False
    is_repeat: bool = False
    """Its intent exists already: the tool is safe to repeat, and a crash cut the first try off."""

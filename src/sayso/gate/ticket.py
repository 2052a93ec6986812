"""A call on its way through the gate."""

from collections.abc import Mapping
from dataclasses import dataclass

from sayso.events import Audience
from sayso.gate.caller import Caller
from sayso.messages import ToolCall
from sayso.store.journal import Journal
from sayso.tools.base import Tool


@dataclass(frozen=True, slots=True)
class Origin:
    """The run that a call comes from."""

    run_id: str
    caller: Caller
    journal: Journal
    audience: Audience
    full_outputs: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Allowed:
    """Policy lets the call run. Only `Gate.admit` makes one."""

    call: ToolCall
    tool: Tool


@dataclass(frozen=True, slots=True)
class Held:
    """The call waits for a person."""

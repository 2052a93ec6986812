"""What the capabilities that are switched on add to an agent."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sayso.store.runs import RunRow
from sayso.store.store import Transaction
from sayso.tools.base import Tool

if TYPE_CHECKING:
    from sayso.engine.browser.service import Browser
    from sayso.engine.checkpoints.keeper import Checkpoints
    from sayso.engine.homes.service import Homes
    from sayso.engine.knowledge.service import Knowledge
    from sayso.engine.memory.service import Memory
    from sayso.engine.preview.service import Previews
    from sayso.engine.run import Agent
    from sayso.engine.schedules.service import Schedules
    from sayso.engine.search.service import Search
    from sayso.engine.slack.service import Slack
    from sayso.engine.voice.service import Voice
    from sayso.engine.workspace.commands import Commands
    from sayso.tools.builtin.workspace.folders import Folders


@dataclass
class Capabilities:
    tools: list[Tool] = field(default_factory=list)
    before_turn: list[Callable[[Transaction, RunRow], None]] = field(default_factory=list)
    """Called in the transaction that begins a run on a user's message, before its first event."""
    recoveries: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    """Called when a server starts, before it takes any run. Other replicas may be at work."""
    rounds: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    """Called by every server every few seconds, and soon after a replica has come or gone."""
    chores: "list[Callable[[Agent], Coroutine[Any, Any, None]]]" = field(default_factory=list)
    """Each gets a task in one of the servers, until that stops or another takes the lead."""
    checks: dict[str, Callable[[], Awaitable[str | None]]] = field(default_factory=dict)
    """For `sayso check`, by subject. Each gives its fault, if it finds one."""
    homes: "Homes | None" = None
    """Only where replicas can share the store, and there is a workspace or a browser."""
    folders: "Folders | None" = None
    commands: "Commands | None" = None
    checkpoints: "Checkpoints | None" = None
    search: "Search | None" = None
    memory: "Memory | None" = None
    knowledge: "Knowledge | None" = None
    voice: "Voice | None" = None
    schedules: "Schedules | None" = None
    browser: "Browser | None" = None
    preview: "Previews | None" = None
    slack: "Slack | None" = None

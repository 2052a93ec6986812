"""What a commit has to tell the processes that watch."""

from dataclasses import dataclass, field
from typing import Literal

from sayso.events import Fact
from sayso.store.activity import Record
from sayso.store.events import StoredEvent
from sayso.store.runs import RunRef, Thread

ThreadChange = Literal["created", "changed", "deleted"]
ResourceKind = Literal[
    "workspace", "process", "question", "browser", "preview", "schedule", "index", "memory"
]


@dataclass(frozen=True, slots=True)
class ResourceChange:
    """Tells an owner's open consoles to look again. It is not stored."""

    tenant: str | None
    """None for what all tenants share."""
    owner: str | None
    """None for every user."""
    thread_id: str | None
    kind: ResourceKind
    id: str
    status: str
    detail: str | None = None


@dataclass(slots=True, kw_only=True)
class News:
    now: int
    facts: list[tuple[RunRef, Fact]] = field(default_factory=list)
    stored: list[StoredEvent] = field(default_factory=list)
    """The facts of durable runs with their numbers, once the work is done."""
    woken: set[str] = field(default_factory=set)
    aborted: set[str] = field(default_factory=set)
    """Runs that were ended from outside, whose owners must stop at once."""
    activity: list[Record] = field(default_factory=list)
    """From another replica, these come without their arguments."""
    thread_changes: list[tuple[ThreadChange, Thread]] = field(default_factory=list)
    resource_changes: list[ResourceChange] = field(default_factory=list)

    @property
    def deleted_threads(self) -> list[Thread]:
        return [thread for change, thread in self.thread_changes if change == "deleted"]

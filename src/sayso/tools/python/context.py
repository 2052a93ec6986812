"""What a function can ask for, and how it says no. Both are public names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


class ToolRefusal(Exception):
    """Raised by a tool that has changed nothing. The model reads the message."""


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """A parameter of this type is filled in by Sayso, and nothing in it comes from the model."""

    user: str
    tenant: str = "default"
    source: str = "api"
    run_id: str = ""
    thread_id: str | None = None
    context: Mapping[str, Any] = field(default_factory=dict)
    """What the run was started with."""
    approved_by: tuple[str, ...] = ()
    idempotency_key: str = ""
    """The same whenever this call is sent again."""
    _report: Callable[[float, float | None, str | None], object] | None = field(default=None, repr=False)

    def report_progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """For whoever watches the run. Any thread may call it."""
        if self._report:
            self._report(done, total, message)

"""What a tool is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from sayso import jsontext
from sayso.config.settings import ValidationOverride
from sayso.events import Fact
from sayso.messages import Progress, ToolDefinition, ToolResult
from sayso.tools.input_schema import InputSchema

BUILT_IN = "sayso"


@dataclass(frozen=True)
class ToolSpec:
    name: str
    """With its server's prefix: the name that the model, clients and records use."""
    description: str
    input_schema: InputSchema
    server: str = BUILT_IN
    original_name: str = ""
    """What its server calls it."""
    internal: bool = False
    """It touches nothing but the run itself, so it is never gated and its result never shortened."""
    read_only: bool = False
    """Its server's claim. It grants nothing, and only spares an allowed call the guard against repeats."""
    output_schema: str | None = None
    """As JSON text."""
    output_validation: ValidationOverride | None = None
    """What the file says for its server."""
    written: str = ""
    """An MCP tool's definition as its server wrote it, under `name`."""
    effects: Callable[[dict[str, Any]], Sequence[Fact]] | None = None
    """For a built-in: what a call that succeeded adds to the journal, together with its result."""

    @property
    def definition(self) -> ToolDefinition:
        return ToolDefinition(self.name, self.description, self.input_schema.document)

    @property
    def hints(self) -> dict[str, Any]:
        """Its annotations, which are its server's claims."""
        annotations = jsontext.loads(self.written or "{}").get("annotations")
        return annotations if isinstance(annotations, dict) else {}

    @cached_property
    def definition_hash(self) -> str:
        """What an approval pins: if this changes, the same arguments may mean something else."""
        return jsontext.fingerprint([self.server, self.original_name, self.input_schema.document])


@dataclass(frozen=True, slots=True)
class CallContext:
    idempotency_key: str
    report_progress: Callable[[Progress], None]
    full_outputs: Mapping[str, str]
    """The whole text of this run's shortened results by the provider's call id, oldest first."""


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        """Raises `NotSentError` if the tool cannot have acted, and `NoReplyError` if it may have."""


class NotSentError(Exception):
    """The call never reached the tool."""


class NoReplyError(Exception):
    """The call was sent, and nothing says how it ended."""

"""What a tool is."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

from sayso import jsontext
from sayso.asks import FormAsk, Response
from sayso.conditions import Expression
from sayso.config.validation_settings import ValidationOverride
from sayso.events import Fact, WaitReason
from sayso.messages import Progress, ToolDefinition, ToolResult
from sayso.previews import Preview
from sayso.tools.input_schema import InputSchema

BUILT_IN = "sayso"
PYTHON = "python"
"""What stands for the server of a Python function."""


@dataclass(frozen=True, slots=True)
class Site:
    """Where a call is made."""

    tenant: str
    owner: str
    """The thread's owner; without a thread, the caller."""
    run_id: str
    thread_id: str | None = None
    is_child: bool = False
    """By a subagent."""
    has_own_folder: bool = False


@dataclass(frozen=True, slots=True)
class Principal:
    """For whom a call is made. None of it comes from a model."""

    user: str
    tenant: str
    source: str
    run_id: str
    context: Mapping[str, Any]
    approved_by: tuple[str, ...] = ()

    @property
    def variables(self) -> dict[str, Any]:
        """For templates and expressions."""
        return {
            "user": self.user,
            "tenant": self.tenant,
            "source": self.source,
            "context": dict(self.context),
        }


@dataclass(frozen=True, slots=True)
class Scrutiny:
    """How policy is to see one call of a built-in."""

    arguments: dict[str, Any]
    """With their defaults, and with paths resolved."""
    unreliable: tuple[str, ...] = ()
    """Arguments that say less than they do. An allow rule counts only if it holds without them."""
    deliberate: tuple[str, ...] = ()
    """Arguments that widen the call. An allow rule counts only if it reads them, and no grant does."""
    asked_by: str | None = None
    """A key of the file that makes this call ask, as an ask rule would."""
    resource: str | None = None
    """As conditions are to see it, where the call's own carries a mark."""


@dataclass(frozen=True, slots=True)
class Traits:
    asks: bool = False
    """Where no rule matches, whatever the approval mode."""
    only_talks: bool = False
    """To the user. Every mode permits it, and the approval mode `all` leaves it out."""
    changes_nothing: bool = False
    """Outside the thread, so plan mode permits it."""
    needs_thread: bool = False
    main_agent_only: bool = False
    submits_plan: bool = False
    is_reentrant: bool = False
    """Entering the same call again only carries it on. It may raise `SuspendedError`, and has no timeout."""
    keeps_own_time: bool = False
    """It ends by itself within a limit that the model may set, so the gate's timeout allows some grace."""


class Examiner(Protocol):
    """What the gate can find out about a built-in's call before it runs. Any of it may raise `ToolError`."""

    @property
    def traits(self) -> Traits: ...

    async def resource_of(self, arguments: dict[str, Any], site: Site) -> str | None: ...

    def scrutiny_of(self, arguments: dict[str, Any], resource: str | None) -> Scrutiny:
        """Pure and quick: it is also called inside transactions."""

    async def preview_of(self, arguments: dict[str, Any], site: Site) -> Preview | None:
        """Check the call's preconditions, before a person is troubled with it."""


@dataclass(frozen=True)
class Binding:
    expressions: Mapping[str, Expression]
    declared: frozenset[str]
    """All the arguments that the tool's schema names."""
    whole_schema: InputSchema
    owner: str
    """The entry of the file that has this `bind`."""

    def takes_over(self, name: str) -> bool:
        """Some servers would take `CustomerID` or `customerId[]` for `customerId`."""
        stem = name.partition("[")[0].casefold()
        return name in self.expressions or (
            name not in self.declared
            and any(one.casefold() in (stem, name.casefold()) for one in self.expressions)
        )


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
    """Its definition for `/mcp`, under `name`. That of an MCP tool is as its server wrote it."""
    effects: Callable[[dict[str, Any]], Sequence[Fact]] | None = None
    """For a built-in: what a call that succeeded adds to the journal, together with its result."""
    examiner: Examiner | None = None
    """Every built-in of a capability has one."""
    is_listed: bool = True
    """False where it is of no use to the model now, and is kept only for calls that are under way."""
    foreground: "ToolSpec | None" = None
    """Set where this is that tool with the argument `background` added."""
    address: str | None = None
    """An HTTP tool's method and URL."""
    asks: bool = False
    """Where no rule matches, whatever the approval mode."""
    screen: Callable[[dict[str, Any], Principal], object] | None = None
    """Raises `ToolError` for a call that could not be sent, before anybody is asked. Pure and quick."""
    binding: Binding | None = None
    """Arguments that Sayso fills in. `input_schema` and `written` do not have them."""

    @property
    def traits(self) -> Traits:
        return self.examiner.traits if self.examiner else _NO_TRAITS

    @property
    def is_built_in(self) -> bool:
        return self.internal or self.examiner is not None

    @property
    def only_fetches(self) -> bool:
        """A GET or a HEAD, which has had no effect even if its reply is lost."""
        return self.read_only and self.address is not None

    def essence(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments that the tool itself gets."""
        return {k: v for k, v in arguments.items() if k != "background"} if self.foreground else arguments

    def chosen(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments that are the model's to choose."""
        binding = self.binding
        return {k: v for k, v in arguments.items() if not binding.takes_over(k)} if binding else arguments

    @property
    def whole_schema(self) -> InputSchema:
        """With the bound arguments."""
        return self.binding.whole_schema if self.binding else self.input_schema

    @property
    def bound_arguments(self) -> dict[str, str]:
        """Each with its expression."""
        expressions = self.binding.expressions.items() if self.binding else ()
        return {
            name: one.source for name, one in expressions if self.binding and name in self.binding.declared
        }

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
        pinned = [self.server, self.original_name, (self.foreground or self).whole_schema.document]
        return jsontext.fingerprint([*pinned, *filter(None, (self.bound_arguments, self.address))])


_NO_TRAITS = Traits()
OutputChannel = Literal["stdout", "stderr"]


@dataclass(frozen=True, slots=True)
class CallContext:
    idempotency_key: str
    report_progress: Callable[[Progress], None]
    full_outputs: Mapping[str, str]
    """The whole text of this run's shortened results by the provider's call id, oldest first."""
    site: Site
    resource: str | None
    """What policy judged. A tool that now finds its arguments to mean something else must not act."""
    show_output: Callable[[OutputChannel, int, str], None]
    """Gives watchers text, with its offset in characters. It still works after the call has returned."""
    elicit: Callable[[FormAsk], Awaitable[Response]] | None
    """Waits for the user, with the call's timeout stopped. None where nobody can be asked."""
    principal: Principal
    approved: Preview | None = None
    """What a person was shown, if one was asked."""

    @property
    def call_id(self) -> str:
        return self.idempotency_key


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        """Raises `NotSentError` if the tool cannot have acted, and `NoReplyError` if it may have."""


class ToolError(Exception):
    """A tool refuses a call, and has changed nothing. The message tells the model how to mend it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.result = ToolResult("error", f"{code}: {message}", code=code)


class SuspendedError(Exception):
    """The call has no result yet. It is entered again whenever its run is woken."""

    def __init__(self, reason: WaitReason) -> None:
        self.reason = reason


class NotSentError(Exception):
    """The call never reached the tool."""


class NoReplyError(Exception):
    """The call was sent, and nothing says how it ended."""

"""An agent, and one run of it."""

import asyncio
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from sayso.config.loader import Config
from sayso.config.template import TemplateError
from sayso.engine.capabilities import Capabilities
from sayso.engine.durable.feed import Feed
from sayso.engine.state import RunState
from sayso.engine.toolbox import Toolbox
from sayso.errors import RunError
from sayso.gate.gate import Gate
from sayso.gate.ticket import Origin
from sayso.gate.vetting import VettedCatalog
from sayso.json_schema import Schema
from sayso.messages import Message
from sayso.providers.client import ModelClient
from sayso.providers.memo import Memo
from sayso.providers.offer import Offer
from sayso.store.journal import Journal
from sayso.store.runs import RunRef
from sayso.store.store import Store
from sayso.tools.builtin.read_tool_output import ReadToolOutput
from sayso.tools.catalog import Toolset

if TYPE_CHECKING:
    from sayso.tools.mcp.server import McpServer


@dataclass(frozen=True)
class Agent:
    """What all runs share."""

    config: Config
    model: ModelClient
    catalog: VettedCatalog
    output_reader: ReadToolOutput
    gate: Gate
    store: Store
    feed: Feed
    toolbox: Toolbox
    capabilities: Capabilities
    other_models: Mapping[str, ModelClient] = field(default_factory=dict)
    servers: "Sequence[McpServer]" = ()
    helper_models: Mapping[str, ModelClient] = field(default_factory=dict)
    """By their key in the file."""

    @property
    def summariser(self) -> ModelClient:
        return self.helper_models.get("safety.compaction.model", self.model)

    async def tools_of(self, run: RunRef) -> Toolset:
        return self.toolbox.for_run(await self.catalog.current(), run)

    @cached_property
    def _models_by_name(self) -> dict[str, ModelClient]:
        return {**{name: self.model.starting_with(name) for name in self.model.names}, **self.other_models}

    @property
    def model_names(self) -> list[str]:
        return list(self._models_by_name)

    def model_named(self, name: str | None) -> ModelClient:
        """The main one, if the file no longer has that."""
        return self._models_by_name.get(name, self.model) if name else self.model

    async def render_prompt(self, context: dict[str, Any]) -> str:
        render = self.config.render_prompt
        try:
            # A client decides how much there is to loop over.
            return await asyncio.to_thread(render, context) if context else render()
        except TemplateError as error:
            raise RunError("invalid_prompt_context", f"The system prompt cannot be made: {error}.") from None


class Framing:
    """What a prompt holds beside the conversation, and what can stand in for its start. Here, nothing."""

    added_tokens = 0
    spared_tokens = 0
    """Of the conversation, which `around` leaves out."""

    async def refresh(self, run: "Run") -> None:
        """Before each model call, and again after older messages have been replaced."""

    async def ripe(self, run: "Run") -> int:
        """How many of the first messages to replace now, although there is room for them."""
        return 0

    async def stand_in(self, run: "Run", cut: int) -> str | None:
        """Notes on that many of the first messages. None has them summed up."""
        return None

    def around(self, run: "Run", messages: Sequence[Message]) -> Sequence[Message]:
        return messages


class Role:
    """What a run is to be. This one is the file's agent, with no thread to add anything to it."""

    def __init__(self, agent: Agent, prompt: str) -> None:
        self._agent = agent
        self._prompt = prompt
        self.max_steps = agent.config.settings.agent.max_steps
        self.max_steps_key = "agent.maxSteps"
        self.output_schema: Schema | None = agent.config.output_schema
        self.framing = Framing()

    @property
    def model(self) -> ModelClient:
        return self._agent.model

    @property
    def prompt(self) -> str:
        return self._prompt

    def offered(self, tools: Toolset) -> Toolset:
        """Those of its tools that the model is told of at the moment."""
        return self._agent.toolbox.in_mode(tools, None)

    async def reminders(self) -> list[str]:
        """What has to be said again when older messages are replaced by a summary."""
        return []

    async def objects(self, run: "Run") -> bool:
        """The model has finished. True if it has been told why it must go on."""
        return False


@dataclass(frozen=True, slots=True)
class Run:
    agent: Agent
    role: Role
    origin: Origin
    state: RunState
    full_outputs: OrderedDict[str, str]
    memo: Memo = field(default_factory=Memo)

    @property
    def model(self) -> ModelClient:
        return self.role.model

    @property
    def system_prompt(self) -> str:
        return self.role.prompt

    @property
    def journal(self) -> Journal:
        return self.origin.journal

    async def tools(self) -> Toolset:
        """The reader joins only once there is something to read, so other runs pay nothing for it."""
        tools = await self.agent.tools_of(self.origin.run)
        return _with_tool(tools, self.agent.output_reader) if self.full_outputs else tools


@lru_cache(maxsize=64)
def _with_tool(tools: Toolset, extra: ReadToolOutput) -> Toolset:
    return tools if tools.get(extra.spec.name) else Toolset([*tools, extra], tools.held)


@lru_cache(maxsize=64)
def offer_of(tools: Toolset) -> Offer:
    return Offer(tool.spec.definition for tool in tools)

"""An agent, and one run of it."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from sayso.config.loader import Config
from sayso.config.template import TemplateError
from sayso.engine.state import RunState
from sayso.errors import RunError
from sayso.gate.gate import Gate
from sayso.gate.ticket import Origin
from sayso.gate.vetting import VettedCatalog
from sayso.providers.client import ModelClient
from sayso.providers.offer import Offer
from sayso.store.journal import Journal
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
    summariser: ModelClient
    catalog: VettedCatalog
    output_reader: ReadToolOutput
    gate: Gate
    store: Store
    other_models: Mapping[str, ModelClient] = field(default_factory=dict)
    servers: "Sequence[McpServer]" = ()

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


@dataclass(frozen=True, slots=True)
class Run:
    agent: Agent
    chosen_model: Callable[[], ModelClient]
    origin: Origin
    state: RunState
    system_prompt: str
    full_outputs: OrderedDict[str, str]

    @property
    def model(self) -> ModelClient:
        return self.chosen_model()

    @property
    def journal(self) -> Journal:
        return self.origin.journal

    async def tools(self) -> Toolset:
        """The reader joins only once there is something to read, so other runs pay nothing for it."""
        tools = await self.agent.catalog.current()
        return _with_tool(tools, self.agent.output_reader) if self.full_outputs else tools


@lru_cache(maxsize=4)
def _with_tool(tools: Toolset, extra: ReadToolOutput) -> Toolset:
    return tools if tools.get(extra.spec.name) else Toolset([*tools, extra], tools.held)


@lru_cache(maxsize=8)
def offer_of(tools: Toolset) -> Offer:
    return Offer(tool.spec.definition for tool in tools)

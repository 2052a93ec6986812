"""All the tools of an agent, each under one name."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Protocol

from sayso.errors import McpStartupError
from sayso.telemetry.logs import log
from sayso.tools.base import PYTHON, Tool, ToolSpec


class ToolSource(Protocol):
    @property
    def tools(self) -> Sequence[Tool]:
        """A new list object whenever the tools change."""

    async def settle(self) -> None:
        """Wait for a change that has been announced but not yet fetched."""


class Toolset:
    """The tools at one moment. It never changes, so what is derived from it can be cached."""

    def __init__(self, tools: Iterable[Tool], held: Sequence[ToolSpec] = ()) -> None:
        self._by_name = {tool.spec.name: tool for tool in tools}
        self.held = held
        """Tools that are not on offer, because they have changed and nobody has accepted that."""

    @cached_property
    def without_built_ins(self) -> "Toolset":
        return Toolset((tool for tool in self if not tool.spec.is_built_in), self.held)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._by_name.values())

    def get(self, name: str) -> Tool | None:
        return self._by_name.get(name)


class Catalog:
    def __init__(self, built_in: Sequence[Tool], sources: Sequence[ToolSource]) -> None:
        self._built_in = built_in
        self._sources = sources
        self._owners: dict[str, int] = {}
        self._listings: list[Sequence[Tool]] = []
        self._toolset, clashes = self._merge()
        if clashes:
            raise McpStartupError(clashes[0])

    async def current(self) -> Toolset:
        for source in self._sources:
            await source.settle()
        if any(source.tools is not seen for source, seen in zip(self._sources, self._listings, strict=True)):
            self._toolset, clashes = self._merge()
            for clash in clashes:
                log.error("MCP tool left out", cause=clash)
        return self._toolset

    def _merge(self) -> tuple[Toolset, list[str]]:
        self._listings = [source.tools for source in self._sources]
        offered = [(index, tool) for index, listing in enumerate(self._listings) for tool in listing]
        winners: dict[str, tuple[int, Tool]] = {}
        clashes = []
        # Whoever had a name keeps it, so that no server can take over another's tool by announcing one.
        for index, tool in sorted(
            offered, key=lambda entry: self._owners.get(entry[1].spec.name) != entry[0]
        ):
            name = tool.spec.name
            if any(name == own.spec.name for own in self._built_in):
                log.warning(
                    "tool is hidden by the built-in of that name; rename it, or give its server a prefix",
                    tool=name,
                    server=tool.spec.server,
                )
            elif name in winners:
                if winners[name][0] != index:
                    clashes.append(_clash(winners[name][1].spec, tool.spec))
            else:
                winners[name] = (index, tool)
        self._owners = {name: index for name, (index, _) in winners.items()}
        kept = (
            tool for _, tool in offered if tool.spec.name in winners and winners[tool.spec.name][1] is tool
        )
        return Toolset([*kept, *self._built_in]), clashes


def _clash(first: ToolSpec, second: ToolSpec) -> str:
    if PYTHON in (first.server, second.server):
        return f"a Python tool and another are both named {first.name!r}. Give the Python tool a `name`."
    if first.address or second.address:
        return (
            f"httpTools and an MCP server both have a tool named {first.name!r}. Give one of them a prefix."
        )
    return (
        f"MCP servers {first.server!r} and {second.server!r} both offer a tool named {first.name!r}. "
        "Give one of them a prefix in mcpTools."
    )

"""An agent's tools: their sources, and the catalog of them all."""

import asyncio
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sayso.app.data import find_data
from sayso.capabilities import open_capabilities
from sayso.capabilities.wiring import Wiring
from sayso.config.environment import Environment
from sayso.config.loader import Config
from sayso.config.python_settings import PythonToolOptions
from sayso.engine.capabilities import Capabilities
from sayso.engine.durable.feed import Feed
from sayso.engine.toolbox import Toolbox
from sayso.store.activity import Chain
from sayso.store.location import Location
from sayso.store.store import Store
from sayso.tools.base import ToolSpec
from sayso.tools.builtin.todowrite import TodoWrite
from sayso.tools.catalog import Catalog, Toolset, ToolSource

if TYPE_CHECKING:
    from sayso.tools.http.source import HttpTools
    from sayso.tools.mcp.server import McpServer
    from sayso.tools.python.source import PythonTools

Functions = Sequence[tuple[Callable[..., Any], PythonToolOptions]]
"""Tools that a program adds to those of the file."""


def mcp_servers(config: Config, environment: Environment, resources: AsyncExitStack) -> "list[McpServer]":
    """The configured servers, not yet started."""
    if not config.settings.mcp_tools:
        return []
    from sayso.tools.mcp.server import McpServer

    timeout, takes_forms = environment.discovery_timeout, config.settings.ask_user is not None
    servers = [McpServer(one, timeout, takes_forms=takes_forms) for one in config.settings.mcp_tools]
    resources.push_async_callback(lambda: asyncio.gather(*(server.close() for server in servers)))
    return servers


async def start_together(servers: "Sequence[McpServer]") -> None:
    """Of several faults, the first in the file is reported."""
    starts = [asyncio.create_task(server.start()) for server in servers]
    try:
        for start in starts:
            await start
    finally:
        for start in starts:
            start.cancel()
        await asyncio.gather(*starts, return_exceptions=True)


async def own_sources(
    config: Config, resources: AsyncExitStack, functions: Functions = ()
) -> "dict[str, HttpTools | PythonTools]":
    """Those that need no MCP server, by their key in the file."""
    settings, beside = config.settings, config.path.parent
    sources: dict[str, HttpTools | PythonTools] = {}
    if settings.http_tools:
        from sayso.tools.http import client, source

        session = await client.Client.open()
        resources.push_async_callback(session.close)
        sources["httpTools"] = await asyncio.to_thread(source.HttpTools, settings.http_tools, beside, session)
    if settings.python_tools or functions:
        from sayso.tools.python import source as python

        sources["pythonTools"] = await asyncio.to_thread(
            python.PythonTools, settings.python_tools, beside, functions
        )
    return sources


async def inspect_file(config: Config, environment: Environment) -> tuple[list[ToolSpec], list[str]]:
    """All the file's tools, and the names of the MCP servers that could not list all of theirs."""
    async with AsyncExitStack() as resources:
        servers = mcp_servers(config, environment, resources)
        await start_together(servers)
        sources: list[ToolSource] = [*servers, *(await own_sources(config, resources)).values()]
        tools, _ = await inspect_tools(config, environment, sources, resources)
        return [tool.spec for tool in tools], [server.settings.name for server in servers if server.faults]


async def inspect_tools(
    config: Config, environment: Environment, sources: Sequence[ToolSource], resources: AsyncExitStack
) -> tuple[Toolset, Capabilities]:
    """To look at, not to run. Capabilities get a database of their own, so the data folder is not touched."""
    if not config.settings.capabilities:
        return await _catalog_of(config, sources, Capabilities()).current(), Capabilities()
    scratch = resources.enter_context(tempfile.TemporaryDirectory())
    database = await Location(Path(scratch, "scratch.db")).open()
    resources.push_async_callback(database.close)
    store = Store(database, Chain(b"scratch"), config.hash)
    catalog, capabilities = await open_catalog(
        config, environment, None, sources, store, Feed(store), resources
    )
    return await catalog.current(), capabilities


async def open_catalog(
    config: Config,
    environment: Environment,
    url: str | None,
    sources: Sequence[ToolSource],
    store: Store,
    feed: Feed,
    resources: AsyncExitStack,
) -> tuple[Catalog, Capabilities]:
    settings = config.settings

    async def subagent_types() -> Mapping[str, str]:
        return Toolbox(settings).subagent_types(await catalog.current())

    private = await asyncio.to_thread(_private_paths, config, environment)
    url = settings.server.public_url or url
    wiring = Wiring(
        settings, config.path.parent, private, url, store, feed, resources, environment.peer_address
    )
    capabilities = await open_capabilities(wiring, subagent_types)
    catalog = _catalog_of(config, sources, capabilities)
    return catalog, capabilities


def _catalog_of(config: Config, sources: Sequence[ToolSource], capabilities: Capabilities) -> Catalog:
    return Catalog([] if config.settings.is_gateway_only else [*capabilities.tools, TodoWrite()], sources)


def _private_paths(config: Config, environment: Environment) -> list[Path]:
    data = find_data(config, environment)
    code = filter(None, (entry.file_in(config.path.parent) for entry in config.settings.python_tools))
    own = (config.path, config.path.with_name(".env"), data.folder, data.database.path, *code)
    return [path.resolve() for path in own]

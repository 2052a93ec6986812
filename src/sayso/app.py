"""The only place where the parts are wired together."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sayso.config.environment import Environment
from sayso.config.loader import Config
from sayso.config.settings import ModelSettings
from sayso.engine.run import Agent
from sayso.engine.shortening import WINDOW_SHARE_OF_A_RESULT
from sayso.engine.sizes import chars_within
from sayso.engine.stateless.runner import StatelessRunner
from sayso.gate.gate import Gate
from sayso.gate.policy import Policy
from sayso.gate.signatures import Signer
from sayso.providers.client import Candidate, ModelClient
from sayso.providers.registry import missing_key, open_model
from sayso.store import secrets
from sayso.store.database import Database
from sayso.store.folder import prepare_data_dir
from sayso.store.presence import Presence
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import register_secrets
from sayso.tools.builtin.read_tool_output import ReadToolOutput
from sayso.tools.builtin.todowrite import TodoWrite
from sayso.tools.catalog import Catalog, ToolSource

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from sayso.tools.mcp.server import McpServer

Announce = Callable[[str], None]
"""Tells the person at the terminal something, such as which model was picked."""


@dataclass(frozen=True)
class App:
    runner: StatelessRunner
    environment: Environment

    def api(self, *, on_loopback: bool) -> "ASGIApp":
        from sayso.server.invoke.endpoint import InvokeEndpoint
        from sayso.server.readiness import Readiness
        from sayso.server.routes import create_api

        agent = self.runner.agent
        return create_api(
            InvokeEndpoint(self.runner, self.environment.max_body_bytes),
            Readiness(agent.model, missing_key(agent.model.settings, os.environ), self.environment),
            agent.config.settings.server,
            on_loopback,
        )


@asynccontextmanager
async def open_app(config: Config, environment: Environment, announce: Announce) -> AsyncIterator[App]:
    settings = config.settings
    async with AsyncExitStack() as resources:
        database, gate = await _open_gate(config, environment, resources)
        servers = mcp_servers(config, environment, resources)
        for server in servers:
            await server.start()
        catalog = catalog_of(servers)
        specs = [tool.spec for tool in await catalog.current()]
        log.info("mcp registry ready", tools=sum(len(one.tools) for one in servers), servers=len(servers))
        for warning in Policy(settings.safety.approval).warnings(specs):
            log.warning(warning)

        models = [settings.model, *settings.model.fallbacks]
        model = ModelClient([await open_candidate(one, config, announce, resources) for one in models])
        summariser = model
        if cheaper := settings.safety.compaction.model:
            summariser = ModelClient([await open_candidate(cheaper, config, announce, resources)])
        page_chars = chars_within(
            model.settings, WINDOW_SHARE_OF_A_RESULT, settings.safety.tool_output.trigger_chars
        )
        agent = Agent(config, model, summariser, catalog, ReadToolOutput(page_chars), gate)
        yield App(StatelessRunner(agent, database), environment)


def mcp_servers(config: Config, environment: Environment, resources: AsyncExitStack) -> "list[McpServer]":
    """The configured servers, not yet started."""
    if not config.settings.mcp_tools:
        return []
    # The SDK takes long to import, and an agent without MCP servers has no use for it.
    from sayso.tools.mcp.server import McpServer

    servers = [McpServer(settings, environment.discovery_timeout) for settings in config.settings.mcp_tools]
    resources.push_async_callback(lambda: asyncio.gather(*(server.close() for server in servers)))
    return servers


def catalog_of(sources: Sequence[ToolSource]) -> Catalog:
    return Catalog([TodoWrite()], sources)


async def open_candidate(
    settings: ModelSettings, config: Config, announce: Announce, resources: AsyncExitStack
) -> Candidate:
    if settings.provider == "auto":
        from sayso.providers.auto import open_best_model

        return await open_best_model(settings, os.environ, config.path.parent, resources, announce)
    return await open_model(settings, os.environ, config.path.parent, resources)


async def _open_gate(
    config: Config, environment: Environment, resources: AsyncExitStack
) -> tuple[Database, Gate]:
    data_dir = await asyncio.to_thread(prepare_data_dir, environment.data_dir, config.path)
    presence = await asyncio.to_thread(Presence, data_dir)
    resources.push_async_callback(asyncio.to_thread, presence.close)
    database = await Database.open(data_dir / "sayso.db")
    resources.push_async_callback(database.close)
    secret = environment.approval_secret or await database.transact(
        lambda connection: secrets.get_or_create(connection, "approval")
    )
    register_secrets([secret])
    return database, Gate(config.settings.safety, Signer(secret), database, presence)

"""The only place where the parts are wired together."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sayso.capabilities import open_capabilities
from sayso.capabilities.wiring import Wiring
from sayso.config.environment import Environment
from sayso.config.loader import Config
from sayso.config.model_settings import ModelSettings
from sayso.engine.capabilities import Capabilities
from sayso.engine.cautions import cautions
from sayso.engine.durable.feed import Feed
from sayso.engine.durable.housekeeping import keep_house
from sayso.engine.durable.leading import while_leading
from sayso.engine.durable.reconciler import Reconciler
from sayso.engine.durable.restoring import distrust_backup
from sayso.engine.durable.supervisor import Supervisor
from sayso.engine.durable.titles import Titler
from sayso.engine.gallery import StoredGallery
from sayso.engine.metering import count_commit
from sayso.engine.notifications.channels import Channel, open_channel
from sayso.engine.notifications.courier import deliver_forever
from sayso.engine.notifications.letters import Addresser, target_of
from sayso.engine.run import Agent
from sayso.engine.shortening import WINDOW_SHARE_OF_A_RESULT
from sayso.engine.sizes import chars_within
from sayso.engine.toolbox import Toolbox
from sayso.gate.gate import Gate
from sayso.gate.signatures import Signer
from sayso.gate.vetting import VettedCatalog
from sayso.providers.client import Candidate, ModelClient
from sayso.providers.prices import price_of
from sayso.providers.registry import missing_key, open_model
from sayso.store import audit_key as audit_keys
from sayso.store import folder, secrets
from sayso.store.activity import Chain, Record
from sayso.store.location import Location, locate
from sayso.store.server_lock import ServerLock
from sayso.store.store import Store
from sayso.store.wakeups import Wakeups
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import register_secrets
from sayso.tools.builtin.read_tool_output import ReadToolOutput
from sayso.tools.builtin.todowrite import TodoWrite
from sayso.tools.catalog import Catalog, Toolset, ToolSource

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from sayso.server.auth.identities import Identities
    from sayso.tools.http.source import HttpTools
    from sayso.tools.mcp.server import McpServer

Announce = Callable[[str], None]
"""Tells the person at the terminal something, such as which model was picked."""


@dataclass(frozen=True)
class Server:
    api: "ASGIApp"
    drain: Callable[[], Coroutine[Any, Any, None]]
    """Ends the event streams, and leaves each durable run where it can go on after the next start."""
    new_link_token: Callable[[], Coroutine[Any, Any, str]]


@asynccontextmanager
async def open_agent(
    config: Config, environment: Environment, announce: Announce, url: str | None = None
) -> AsyncIterator[Agent]:
    """Enough for stateless runs. `url` is the server's address, for links where the file gives none."""
    settings = config.settings
    async with AsyncExitStack() as resources:
        store, gate = await _open_gate(config, environment, url, resources)
        servers = mcp_servers(config, environment, resources)
        for server in servers:
            server.on_status = partial(_record_server, store, server.settings.name)
        await _start_together(servers)
        feed, apis = Feed(store), await http_tools(config, resources)
        for fault in apis.faults if apis else ():
            log.warning(fault)
        sources: list[ToolSource] = [*servers, *([apis] if apis else [])]
        tools, capabilities = await _open_catalog(config, environment, url, sources, store, feed, resources)
        catalog = VettedCatalog(tools, store, holds_changes=settings.safety.tool_changes == "ask")
        log.info("mcp registry ready", tools=sum(len(one.tools) for one in servers), servers=len(servers))
        for warning in cautions(settings, [tool.spec for tool in await catalog.current()]):
            log.warning(warning)

        open_one = partial(open_candidate, config=config, announce=announce, resources=resources)
        main, *fallbacks = [await open_one(one) for one in (settings.model, *settings.model.fallbacks)]
        model = ModelClient([main, *fallbacks])
        others = {one.name: ModelClient([await open_one(one), *fallbacks]) for one in settings.models}
        helpers = {key: ModelClient([await open_one(one)]) for key, one in settings.helper_models.items()}
        page_chars = chars_within(
            model.settings, WINDOW_SHARE_OF_A_RESULT, settings.safety.tool_output.trigger_chars
        )
        yield Agent(
            config=config,
            model=model,
            catalog=catalog,
            output_reader=ReadToolOutput(page_chars),
            gate=gate,
            store=store,
            feed=feed,
            toolbox=Toolbox(settings),
            capabilities=capabilities,
            other_models=others,
            servers=servers,
            helper_models=helpers,
        )


@asynccontextmanager
async def open_server(
    config: Config, environment: Environment, announce: Announce, url: str, *, on_loopback: bool
) -> AsyncIterator[Server]:
    from sayso.server.api.exchange import Services
    from sayso.server.auth.identities import Identities
    from sayso.server.gateway.endpoint import GatewayEndpoint
    from sayso.server.readiness import Readiness
    from sayso.server.routes import create_api

    settings = config.settings
    async with AsyncExitStack() as resources:
        data_dir, location = await asyncio.to_thread(_locate_data, config, environment)
        lock = await asyncio.to_thread(ServerLock, location, url)
        resources.push_async_callback(asyncio.to_thread, lock.close)
        admin_key = await _admin_key(environment, data_dir)
        channels = await asyncio.to_thread(open_channels, config)
        agent = await resources.enter_async_context(open_agent(config, environment, announce, url))

        store, stopping = agent.store, asyncio.Event()
        await store.transact(partial(agent.gate.mark_cut_off_calls, tools=await agent.catalog.current()))
        for recover in agent.capabilities.recoveries:
            await recover()
        wakeups = Wakeups(store, location)
        supervisor = Supervisor(agent, wakeups.hand_out)
        if settings.titles:
            resources.callback(Titler(agent, agent.helper_models.get("titles.model")).close)
        await store.presence.start_serving()
        chores = [partial(chore, agent) for chore in (keep_house, *agent.capabilities.chores)]
        for task in (
            Reconciler(agent, supervisor).keep_looking(),
            while_leading(store.presence, [*chores, partial(deliver_forever, store, channels)]),
            wakeups.serve(supervisor.take),
            *([agent.feed.relay.keep_asking()] if agent.feed.relay else []),
        ):
            resources.callback(asyncio.create_task(task).cancel)

        async def drain() -> None:
            stopping.set()
            wakeups.stop_taking()
            await asyncio.gather(
                store.presence.stop_serving(), supervisor.drain(environment.shutdown_timeout)
            )
            await wakeups.flush()

        identities = Identities(settings.auth, admin_key, store)
        services = Services(agent, supervisor, identities, environment.max_body_bytes, stopping)
        readiness = Readiness(
            agent.model, missing_key(agent.model.settings, os.environ), store.presence, environment
        )
        gateway = GatewayEndpoint(services)
        resources.push_async_callback(gateway.close)
        yield Server(create_api(services, readiness, gateway, on_loopback), drain, identities.new_link_token)


async def open_identities(agent: Agent, environment: Environment) -> "Identities":
    """The credentials that a server on the same file accepts."""
    from sayso.server.auth.identities import Identities

    data_dir, _ = await asyncio.to_thread(_locate_data, agent.config, environment)
    return Identities(agent.config.settings.auth, await _admin_key(environment, data_dir), agent.store)


async def _admin_key(environment: Environment, data_dir: Path) -> str:
    key = environment.admin_key or await asyncio.to_thread(folder.kept_key, data_dir, folder.ADMIN_KEY_FILE)
    register_secrets([key])
    return key


def mcp_servers(config: Config, environment: Environment, resources: AsyncExitStack) -> "list[McpServer]":
    """The configured servers, not yet started."""
    if not config.settings.mcp_tools:
        return []
    from sayso.tools.mcp.server import McpServer

    timeout, takes_forms = environment.discovery_timeout, config.settings.ask_user is not None
    servers = [McpServer(one, timeout, takes_forms=takes_forms) for one in config.settings.mcp_tools]
    resources.push_async_callback(lambda: asyncio.gather(*(server.close() for server in servers)))
    return servers


async def _start_together(servers: "Sequence[McpServer]") -> None:
    """Of several faults, the first in the file is reported."""
    starts = [asyncio.create_task(server.start()) for server in servers]
    try:
        for start in starts:
            await start
    finally:
        for start in starts:
            start.cancel()
        await asyncio.gather(*starts, return_exceptions=True)


async def http_tools(config: Config, resources: AsyncExitStack) -> "HttpTools | None":
    if not config.settings.http_tools:
        return None
    from sayso.tools.http.client import Client
    from sayso.tools.http.source import HttpTools

    client = await Client.open()
    resources.push_async_callback(client.close)
    return await asyncio.to_thread(HttpTools, config.settings.http_tools, config.path.parent, client)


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
    catalog, capabilities = await _open_catalog(
        config, environment, None, sources, store, Feed(store), resources
    )
    return await catalog.current(), capabilities


async def _open_catalog(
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
    data_dir = folder.find_data_dir(environment.data_dir, config.path)
    database = locate(data_dir, environment.database_url or config.settings.storage.url, config.path).path
    return [path.resolve() for path in (config.path, config.path.with_name(".env"), data_dir, database)]


def open_channels(config: Config) -> dict[str, Channel]:
    entries = enumerate(config.settings.notifications)
    return {target_of(entry): open_channel(entry, f"notifications[{index}]") for index, entry in entries}


async def open_candidate(
    settings: ModelSettings, config: Config, announce: Announce, resources: AsyncExitStack
) -> Candidate:
    if settings.provider == "auto":
        from sayso.providers.auto import open_best_model

        candidate = await open_best_model(settings, os.environ, config.path.parent, resources, announce)
    else:
        candidate = await open_model(settings, os.environ, config.path.parent, resources)
    price = await asyncio.to_thread(
        price_of, candidate.settings, required=config.settings.safety.limits.counts_cost
    )
    return replace(candidate, price=price)


def _record_server(store: Store, name: str, status: str, cause: str | None) -> None:
    store.put_on_record(Record("server", status, server=name, reason=cause))


def _locate_data(config: Config, environment: Environment) -> tuple[Path, Location]:
    """The data folder, and the database."""
    data_dir = folder.prepare_data_dir(environment.data_dir, config.path)
    url = environment.database_url or config.settings.storage.url
    return data_dir, locate(data_dir, url, config.path)


async def _open_gate(
    config: Config, environment: Environment, url: str | None, resources: AsyncExitStack
) -> tuple[Store, Gate]:
    settings = config.settings
    data_dir, location = await asyncio.to_thread(_locate_data, config, environment)
    audit_key = environment.audit_key or await asyncio.to_thread(
        folder.kept_key, data_dir, folder.AUDIT_KEY_FILE
    )
    database = await location.open(settings.storage.lease)
    resources.push_async_callback(database.close)
    store = Store(database, Chain(audit_key.encode()), config.hash)
    if location.url:
        await database.transact(partial(audit_keys.check_shared, chain=store.chain))
    store.after_commit.append(count_commit)
    if settings.notifications:
        store.before_commit.append(Addresser(settings.notifications, settings.server.public_url or url))
    await store.transact(distrust_backup)
    secret = environment.approval_secret or await database.transact(
        partial(secrets.get_or_create, name="approval")
    )
    register_secrets([secret, audit_key])
    return store, Gate(settings, Signer(secret), store, StoredGallery(store))

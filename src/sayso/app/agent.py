"""An agent: its store, gate, tools and models."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from sayso.app.data import prepare_data
from sayso.app.tools import Functions, mcp_servers, open_catalog, own_sources, start_together
from sayso.config.environment import Environment
from sayso.config.loader import Config
from sayso.config.model_settings import ModelSettings
from sayso.engine.cautions import cautions
from sayso.engine.durable.feed import Feed
from sayso.engine.durable.restoring import distrust_backup
from sayso.engine.gallery import StoredGallery
from sayso.engine.metering import count_commit
from sayso.engine.notifications.letters import Addresser
from sayso.engine.run import Agent
from sayso.engine.shortening import WINDOW_SHARE_OF_A_RESULT
from sayso.engine.sizes import chars_within
from sayso.engine.toolbox import Toolbox
from sayso.gate.gate import Gate
from sayso.gate.signatures import Signer
from sayso.gate.vetting import VettedCatalog
from sayso.providers.client import Candidate, ModelClient
from sayso.providers.prices import price_of
from sayso.providers.registry import open_model
from sayso.store import audit_key as audit_keys
from sayso.store import folder, secrets
from sayso.store.activity import Chain, Record
from sayso.store.store import Store
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import register_secrets
from sayso.tools.builtin.read_tool_output import ReadToolOutput
from sayso.tools.catalog import ToolSource

Announce = Callable[[str], None]
"""Tells the person at the terminal something, such as which model was picked."""


@asynccontextmanager
async def open_agent(
    config: Config,
    environment: Environment,
    announce: Announce,
    url: str | None = None,
    functions: Functions = (),
) -> AsyncIterator[Agent]:
    """Enough for stateless runs. `url` is the server's address, for links where the file gives none."""
    settings = config.settings
    async with AsyncExitStack() as resources:
        store, gate = await _open_gate(config, environment, url, resources)
        servers = mcp_servers(config, environment, resources)
        for server in servers:
            server.on_status = partial(_record_server, store, server.settings.name)
        await start_together(servers)
        feed, own = Feed(store), (await own_sources(config, resources, functions)).values()
        for fault in (fault for source in own for fault in source.faults):
            log.warning(fault)
        sources: list[ToolSource] = [*servers, *own]
        tools, capabilities = await open_catalog(config, environment, url, sources, store, feed, resources)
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


async def _open_gate(
    config: Config, environment: Environment, url: str | None, resources: AsyncExitStack
) -> tuple[Store, Gate]:
    settings = config.settings
    data = await prepare_data(config, environment)
    audit_key = await data.key(environment.audit_key, folder.AUDIT_KEY_FILE)
    database = await data.database.open(settings.storage.lease)
    resources.push_async_callback(database.close)
    store = Store(database, Chain(audit_key.encode()), config.hash)
    if data.database.url:
        await database.transact(partial(audit_keys.check_shared, chain=store.chain))
    store.after_commit.append(count_commit)
    if settings.notifications:
        store.before_commit.append(Addresser(settings.notifications, settings.server.public_url or url))
    await store.transact(distrust_backup)
    secret = environment.approval_secret or await database.transact(
        partial(secrets.get_or_create, name="approval")
    )
    register_secrets([secret])
    return store, Gate(settings, Signer(secret), store, StoredGallery(store))

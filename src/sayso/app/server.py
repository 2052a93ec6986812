"""A server: an agent with its durable runs, its chores and its routes."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from sayso.app.agent import Announce, open_agent
from sayso.app.data import prepare_data
from sayso.app.tools import Functions
from sayso.config.environment import Environment
from sayso.config.loader import Config
from sayso.engine.durable.housekeeping import keep_house
from sayso.engine.durable.leading import while_leading
from sayso.engine.durable.reconciler import Reconciler
from sayso.engine.durable.supervisor import Supervisor
from sayso.engine.durable.titles import Titler
from sayso.engine.notifications.channels import Channel, open_channel
from sayso.engine.notifications.courier import deliver_forever
from sayso.engine.notifications.letters import target_of
from sayso.engine.run import Agent
from sayso.providers.registry import missing_key
from sayso.store.folder import ADMIN_KEY_FILE
from sayso.store.server_lock import ServerLock
from sayso.store.wakeups import Wakeups

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from sayso.server.auth.identities import Identities
    from sayso.server.routes import Placement


@dataclass(frozen=True)
class Server:
    api: "ASGIApp"
    drain: Callable[[], Coroutine[Any, Any, None]]
    """Ends the event streams, and leaves each durable run where it can go on after the next start."""
    new_link_token: Callable[[], Coroutine[Any, Any, str]]


@asynccontextmanager
async def open_server(
    config: Config,
    environment: Environment,
    announce: Announce,
    url: str | None,
    placement: "Placement",
    functions: Functions = (),
) -> AsyncIterator[Server]:
    from sayso.server.api.exchange import Services
    from sayso.server.auth.identities import Identities
    from sayso.server.gateway.endpoint import GatewayEndpoint
    from sayso.server.readiness import Readiness
    from sayso.server.routes import create_api

    settings = config.settings
    async with AsyncExitStack() as resources:
        data = await prepare_data(config, environment)
        lock = await asyncio.to_thread(ServerLock, data.database, url or "")
        resources.push_async_callback(asyncio.to_thread, lock.close)
        admin_key = await data.key(environment.admin_key, ADMIN_KEY_FILE)
        channels = await asyncio.to_thread(open_channels, config)
        agent = await resources.enter_async_context(open_agent(config, environment, announce, url, functions))

        store, stopping = agent.store, asyncio.Event()
        await store.transact(partial(agent.gate.mark_cut_off_calls, tools=await agent.catalog.current()))
        for recover in agent.capabilities.recoveries:
            await recover()
        wakeups = Wakeups(store, data.database)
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
        yield Server(create_api(services, readiness, gateway, placement), drain, identities.new_link_token)


async def open_identities(agent: Agent, environment: Environment) -> "Identities":
    """The credentials that a server on the same file accepts."""
    from sayso.server.auth.identities import Identities

    data = await prepare_data(agent.config, environment)
    admin_key = await data.key(environment.admin_key, ADMIN_KEY_FILE)
    return Identities(agent.config.settings.auth, admin_key, agent.store)


def open_channels(config: Config) -> dict[str, Channel]:
    entries = enumerate(config.settings.notifications)
    return {target_of(entry): open_channel(entry, f"notifications[{index}]") for index, entry in entries}

"""`sayso mcp`: the gateway on stdin and stdout."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import uvloop

from sayso.cli import startup
from sayso.cli.terminal import complain
from sayso.config.environment import Environment, find_config
from sayso.config.loader import Config
from sayso.config.settings import GatewayOnlySettings
from sayso.errors import ConfigError, SaysoError
from sayso.gate.caller import Caller
from sayso.server.auth.identities import Identities
from sayso.store.activity import Record
from sayso.store.store import Store
from sayso.telemetry.logs import flush_logs, log
from sayso.telemetry.redaction import register_secrets

_OWNER = Caller(user="admin", roles=frozenset({"mcp"}), credential="stdio")


def mcp_command(file: Path | None) -> int:
    startup.start_logging()
    try:
        source, sink = _claim_pipes()
        config, environment = startup.load(find_config(file, os.environ))
        with startup.tracing(environment):
            uvloop.run(_serve(config, environment, source, sink))
    except (asyncio.CancelledError, KeyboardInterrupt):
        pass
    except SaysoError as error:
        flush_logs()
        complain(f"sayso: {error}")
        return 2
    return 0


def _claim_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Whatever else prints, in this process or a child, goes to stderr from here on."""
    try:
        source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
    except OSError as error:
        raise SaysoError(f"cannot speak MCP on stdin and stdout: {error.strerror}.") from None
    return source, sink


async def _serve(config: Config, environment: Environment, source: BinaryIO, sink: BinaryIO) -> None:
    from sayso.app import open_agent, open_identities
    from sayso.server.gateway.stdio import serve_stdio

    main = asyncio.current_task()
    startup.on_stop_signal(lambda _: main and main.cancel())
    key = os.environ.get("SAYSO_KEY", "").strip()
    async with open_agent(_without_models(config), environment, log.info) as agent:
        identities = None
        if key:
            register_secrets([key])
            identities = await open_identities(agent, environment)

        async def identify() -> Caller:
            return await _holder_of(key, identities, agent.store) if identities else _OWNER

        await identify()
        await serve_stdio(agent, identify, source, sink, environment.max_body_bytes)


def _without_models(config: Config) -> Config:
    """The gateway asks no model, and opening one may mean a download."""
    safety = config.settings.safety
    compaction = safety.compaction.model_copy(update={"model": None})
    kept = {**dict(config.settings), "safety": safety.model_copy(update={"compaction": compaction})}
    del kept["model"]
    return replace(config, settings=GatewayOnlySettings.model_construct(**kept))


async def _holder_of(key: str, identities: Identities, store: Store) -> Caller:
    caller = await identities.identify(f"Bearer {key}")
    if caller is None:
        store.put_on_record(Record("auth", "refused", reason="SAYSO_KEY of sayso mcp"))
        raise ConfigError("SAYSO_KEY is not a valid key or token. Set it to one, or unset it.")
    if not caller.has("user", "mcp"):
        raise ConfigError("SAYSO_KEY lacks the role user or mcp. Set it to a key that has one of them.")
    return caller

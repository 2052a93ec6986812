import os
import sys
from contextlib import AsyncExitStack

import pytest

from sayso import Sayso
from sayso.telemetry.logs import log
from tests.support import databases
from tests.support.server import agent_config, write_config


@pytest.fixture
async def load(tmp_path, model, monkeypatch):
    """Makes a `Sayso` in this process, from the given changes to a minimal config."""
    for name in [name for name in os.environ if name.startswith(("SAYSO_", "OTEL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(log, "logger", None)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def make(url=None, **changes):
        path = write_config(tmp_path, agent_config(model, **changes))
        if not (tmp_path / ".sayso").exists():
            databases.prefill(tmp_path, tmp_path / ".sayso" / "sayso.db")
        return Sayso(path, url=url)

    yield make
    databases.drop([tmp_path])


@pytest.fixture
async def embed(load):
    """The same, started, with the given functions as tools. A pair also has a function's options."""
    async with AsyncExitStack() as running:

        async def start(*tools, **changes):
            agent = load(**changes)
            for function, options in (one if isinstance(one, tuple) else (one, {}) for one in tools):
                agent.tool(function, **options)
            return await running.enter_async_context(agent)

        yield start

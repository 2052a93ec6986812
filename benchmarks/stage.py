"""The model, the MCP servers and the contenders, running together."""

import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.contenders.base import Agent, Contender, Endpoint
from benchmarks.processes import serving
from benchmarks.scratch import scratch_folder
from tests.support.shop import Shop

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Entrant:
    """A contender that is running, with its own copy of the MCP server."""

    contender: Contender
    endpoint: Endpoint
    shop: Shop


@asynccontextmanager
async def staged(contenders: Sequence[Contender]) -> AsyncIterator[list[Entrant]]:
    async with AsyncExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        model_command = [sys.executable, "-m", "benchmarks.model"]
        model = await stack.enter_async_context(serving(model_command, _HERE.parent))
        entrants = []
        for contender in contenders:
            folder = scratch / contender.name
            folder.mkdir()
            shop = Shop(folder)
            mcp = shop.config()
            agent = Agent(model.url, [mcp["command"], *mcp["args"]])
            endpoint = await stack.enter_async_context(contender.serve(agent, folder))
            entrants.append(Entrant(contender, endpoint, shop))
        yield entrants

"""The model and the contenders, each with its own folder and its own copy of the MCP server."""

import asyncio
import socket
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.contenders.base import Agent, BenchmarkError, Contender, Conversation
from benchmarks.ledger import Ledger
from benchmarks.processes import START_SECONDS, running, serving
from benchmarks.scratch import scratch_folder
from benchmarks.wire import Wire, wire_to
from benchmarks.workloads import GATED_TOOL, TOOL_STEPS, Workload

_POLL_SECONDS = 0.004
_LOG = "server.log"


@dataclass(frozen=True)
class Entrant:
    """A contender that is running."""

    contender: Contender
    folder: Path
    pid: int
    spawned_at: float
    wire: Wire
    ledger: Ledger

    @property
    def name(self) -> str:
        return self.contender.name

    def plays(self, workload: Workload) -> bool:
        return self.contender.has_tools or not workload.calls or workload is TOOL_STEPS

    def converse(self, earlier: Mapping[str, str] | None = None) -> Conversation:
        return self.contender.conversation(self.wire, self.folder, earlier or {})

    def failure(self, what: str) -> BenchmarkError:
        log = (self.folder / _LOG).read_text(errors="replace")
        return BenchmarkError(f"{self.name}: {what}\nIts log ends with:\n{log[-2000:]}")


@dataclass(frozen=True)
class Stage:
    scratch: Path
    model_url: str

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    @asynccontextmanager
    async def started(self, contender: Contender, folder: Path) -> AsyncIterator[Entrant]:
        """Enters as soon as the server is ready."""
        ledger = Ledger(folder)
        agent = Agent(_free_port(), self.model_url, ledger.server_command, GATED_TOOL)
        launch = contender.launch(agent, folder)
        spawned_at = time.perf_counter()
        async with (
            running(launch, folder, folder / _LOG) as process,
            wire_to(f"http://127.0.0.1:{agent.port}") as wire,
        ):
            entrant = Entrant(contender, folder, process.pid, spawned_at, wire, ledger)
            while not await _is_ready(entrant):
                if process.returncode is not None or time.perf_counter() - spawned_at > START_SECONDS:
                    raise entrant.failure("it did not become ready.")
                await asyncio.sleep(_POLL_SECONDS)
            yield entrant

    @asynccontextmanager
    async def all_started(self, contenders: Sequence[Contender]) -> AsyncIterator[list[Entrant]]:
        async with AsyncExitStack() as stack:
            yield [
                await stack.enter_async_context(self.started(one, self.new_folder())) for one in contenders
            ]


@asynccontextmanager
async def staged() -> AsyncIterator[Stage]:
    with scratch_folder() as scratch:
        async with serving([sys.executable, "-m", "benchmarks.model"], Path(__file__).parents[1]) as model:
            yield Stage(scratch, model.url)


async def _is_ready(entrant: Entrant) -> bool:
    contender = entrant.contender
    answers = await entrant.wire.answers(contender.ready_path)
    return answers and (entrant.ledger.has_listed_tools or not contender.has_tools)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

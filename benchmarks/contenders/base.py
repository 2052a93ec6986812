"""What every contender is given, and what it has to offer."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.wire import Wire

PEERS_FOLDER = Path(__file__).parents[1] / "peers"


class BenchmarkError(Exception):
    """No figure can be trusted: a server did not start, or a run went wrong."""


@dataclass(frozen=True)
class Agent:
    """The agent that every contender serves."""

    port: int
    model_url: str
    mcp_command: list[str]
    gated_tool: str
    model_name: str = "fake"
    instructions: str = "Be brief."
    # More than any workload takes, because servers differ in what they do on the last step allowed.
    max_steps: int = 20

    def as_json(self) -> str:
        return json.dumps(asdict(self))


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Endpoint:
    """A running server."""

    url: str
    pid: int


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class ToolResult:
    content: str


@dataclass(frozen=True)
class ApprovalAsked:
    """The run waits. To read on is to approve."""


@dataclass(frozen=True)
class Finished:
    """The run ended normally."""


@dataclass(frozen=True)
class Failed:
    detail: object


Told = Text | ToolResult | ApprovalAsked | Finished | Failed
"""What a client is told in a run, whatever the server's own format."""


@dataclass
class Conversation(ABC):
    """The client's side of one thread."""

    wire: Wire
    folder: Path
    """Where the server runs."""
    earlier: Mapping[str, str] = field(default_factory=dict)
    """Questions and their answers, which a stateless server is sent with each run."""

    @abstractmethod
    def run(self, prompt: str) -> AsyncIterator[Told]: ...

    def messages_up_to(self, prompt: str) -> list[dict]:
        messages = []
        for question, answer in self.earlier.items():
            messages += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
        return [*messages, {"role": "user", "content": prompt}]


class Contender(ABC):
    name: str
    conversation: type[Conversation]
    ready_path = "/ready"
    has_jit = False
    has_tools = True
    """The floor has none of its own, and only plays the tool steps, without a gate."""
    is_durable = False
    """Whether it stores its threads."""

    @abstractmethod
    def launch(self, agent: Agent, folder: Path) -> Launch:
        """Write what the server needs into its folder, and say how to start it there."""

    @abstractmethod
    def versions(self) -> str: ...

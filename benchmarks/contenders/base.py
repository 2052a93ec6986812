"""What every contender is given, and what it has to offer."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class BenchmarkError(Exception):
    """No figure can be trusted: a server did not start, or a run went wrong."""


@dataclass(frozen=True)
class Agent:
    """The agent that every contender serves."""

    model_url: str
    mcp_command: list[str]
    model_name: str = "fake"
    instructions: str = "Be brief."
    # More than any workload takes, because servers differ in what they do on the last step allowed.
    max_steps: int = 20


@dataclass(frozen=True)
class Endpoint:
    """A running server. `url` takes a POST of `{"messages": [...]}` and streams the run."""

    url: str
    pid: int


@dataclass(frozen=True)
class Answer:
    """What a client was told in one run."""

    text: str
    tool_results: int
    completed: bool


class Contender(Protocol):
    name: str
    has_jit: bool

    def serve(self, agent: Agent, folder: Path) -> AbstractAsyncContextManager[Endpoint]: ...

    def read_answer(self, stream: str) -> Answer: ...

    def versions(self) -> str: ...

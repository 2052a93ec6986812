"""What the model does in a run, and so what a correct run looks like."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    """The model calls a tool in each of `tool_steps` steps, then writes `chunks` pieces of text."""

    name: str
    """Also the user's message, which tells the model what to play."""
    chunks: int
    runs_per_round: int
    jit_warm_up_runs: int
    """What a JIT compiler needs to settle, given that the workloads before this one have run."""
    tool_steps: int = 0
    seconds_between_chunks: float = 0

    @property
    def pieces(self) -> list[str]:
        return [f" w{number}" for number in range(self.chunks)]

    @property
    def orders(self) -> list[int]:
        """The order that each tool step looks up."""
        return list(range(1, self.tool_steps + 1))


WORKLOADS = (
    Workload("10 tool steps", tool_steps=10, chunks=5, runs_per_round=15, jit_warm_up_runs=1000),
    Workload("500 chunks, unpaced", chunks=500, runs_per_round=10, jit_warm_up_runs=200),
    Workload(
        "500 chunks, paced", chunks=500, seconds_between_chunks=0.001, runs_per_round=1, jit_warm_up_runs=4
    ),
)

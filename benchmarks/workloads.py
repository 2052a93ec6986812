"""What the model does in a run, and so what a correct run looks like."""

from dataclasses import dataclass

GATED_TOOL = "refund"
HISTORY_MESSAGES = 200

Call = tuple[str, int]
"""A tool and the order that it is called for."""


@dataclass(frozen=True)
class Workload:
    """The model makes each of `calls` in a step of its own, then writes `chunks` pieces of text."""

    name: str
    """Also the user's message, which tells the model what to play."""
    chunks: int
    calls: tuple[Call, ...] = ()
    seconds_between_chunks: float = 0
    at_once: int = 1
    """The runs in a batch."""
    has_history: bool = False
    batches_per_round: int = 1
    warm_up_batches: int = 1
    jit_warm_up_batches: int = 1
    """What a JIT compiler needs to settle, given that the workloads before this one have run."""

    @property
    def pieces(self) -> list[str]:
        return [f" w{number}" for number in range(self.chunks)]


TOOL_STEPS = Workload(
    "10 tool steps",
    calls=tuple(("lookup", order) for order in range(1, 11)),
    chunks=5,
    batches_per_round=6,
    warm_up_batches=5,
    jit_warm_up_batches=1000,
)
LONG_REPLY = Workload(
    "Reply of 500 chunks", chunks=500, batches_per_round=6, warm_up_batches=5, jit_warm_up_batches=200
)
PACED_STREAMS = Workload(
    "100 paced streams", chunks=100, seconds_between_chunks=0.02, at_once=100, jit_warm_up_batches=3
)
APPROVAL = Workload(
    "Approval round trip",
    calls=((GATED_TOOL, 1),),
    chunks=5,
    batches_per_round=8,
    warm_up_batches=5,
    jit_warm_up_batches=300,
)
LONG_HISTORY = Workload(
    f"History of {HISTORY_MESSAGES} messages",
    chunks=5,
    has_history=True,
    batches_per_round=8,
    warm_up_batches=5,
    jit_warm_up_batches=300,
)
WORKLOADS = {
    "tools": TOOL_STEPS,
    "reply": LONG_REPLY,
    "streams": PACED_STREAMS,
    "approval": APPROVAL,
    "history": LONG_HISTORY,
}

SHORT_REPLY = Workload("Short reply", chunks=5, warm_up_batches=5, jit_warm_up_batches=1000)
ONE_TOOL_STEP = Workload("One tool step", calls=(("lookup", 1),), chunks=5)
# Paced, so that a server which holds text back is not rescued by the end of the reply.
SHORT_PACED_REPLY = Workload("Short paced reply", chunks=4, seconds_between_chunks=0.02, batches_per_round=9)

BY_NAME = {one.name: one for one in (*WORKLOADS.values(), SHORT_REPLY, ONE_TOOL_STEP, SHORT_PACED_REPLY)}

HISTORY: dict[str, str] = {
    f"Question {number}: where is my order, and when will it arrive?": (
        f"Answer {number}: {'It left the warehouse today and should arrive on Friday. ' * 5}Thank you."
    )
    for number in range(HISTORY_MESSAGES // 2)
}
"""Each question of the long conversation, with its answer."""

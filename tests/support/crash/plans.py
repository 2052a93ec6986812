"""What the model and the people will do in each run. The seed decides all of it."""

import re
from dataclasses import dataclass

from tests.support.model import Stream, call, calls, says

CLOSING_INPUT = "Anything else?"


@dataclass(frozen=True)
class CallPlan:
    tool: str
    args: dict
    """Its `order` is that of no other call, so the ledger tells a repeat from a new call."""
    fate: str | None
    """approve, edit or deny; None where nobody is asked."""
    seconds_to_decide: float

    @property
    def args_to_run(self):
        return self.args | {"cents": 1} if self.fate == "edit" else self.args


@dataclass(frozen=True)
class RunPlan:
    number: int
    steps: list[list[CallPlan]]
    seconds_to_start: float
    seconds_to_cancel: float | None

    @property
    def input(self):
        return f"Run {self.number}"

    @property
    def answer(self):
        return f"Finished run {self.number}."

    @property
    def calls(self):
        return {one.args["order"]: one for step in self.steps for one in step}


def plan_run(random, number):
    steps = [
        [_plan_call(random, f"{number}.{step}.{place}") for place in range(random.randint(1, 3))]
        for step in range(random.randint(1, 3))
    ]
    seconds_to_cancel = random.uniform(0, 1) if random.random() < 0.15 else None
    return RunPlan(number, steps, random.uniform(0, 0.4), seconds_to_cancel)


def _plan_call(random, order):
    args = {"order": order, "cents": 100, "ms": random.choice((0, 0, 20, 100, 300))}
    fate = random.choice((None, None, None, "approve", "approve", "edit", "deny"))
    return CallPlan("refund" if fate else "lookup", args, fate, random.uniform(0, 0.2))


def reply_to(plans, request):
    """Depends on the history alone, so a request that is made again after a crash gets the same reply."""
    messages = request["messages"]
    asked_at = max(place for place, message in enumerate(messages) if message["role"] == "user")
    if CLOSING_INPUT in (asked := str(messages[asked_at]["content"])):
        return says("No.")
    plan = plans[int(re.findall(r"Run (\d+)", asked)[-1])]
    steps_done = sum(message["role"] == "assistant" for message in messages[asked_at:])
    if steps_done == len(plan.steps):
        reply = says(plan.answer[:5], plan.answer[5:])
    else:
        # Every step reuses the same ids, as some providers do.
        wanted = enumerate(plan.steps[steps_done])
        reply = calls(*(call(one.tool, one.args, id=f"call_{place}") for place, one in wanted), preface="Ok.")
    return Stream([reply.pieces[0], 0.03, *reply.pieces[1:]])

"""The server's CPU time for a late step of a long run, against an early step of the same run."""

import time
from dataclasses import dataclass
from statistics import mean, median

from benchmarks.report import spread
from benchmarks.scale.checks import expect
from benchmarks.scale.client import SURFACES
from benchmarks.scale.model import Reading
from benchmarks.scale.runs import run_through
from benchmarks.scale.script import Script
from benchmarks.scale.stage import LONG_RUNS, Sayso, Stage, staging
from benchmarks.scale.table import Table

MAX_RATIO = 1.5
EARLY_STEP = 5
# The first step is left out of the early window, because it also opens the run.
_REACH = 3
_WARM_UP_STEPS = 50
_BARE_SENDS = 50


@dataclass(frozen=True)
class Window:
    """The means of the steps around one. A step lasts from its request to the next."""

    cpu_ms: float
    body_bytes: int
    model_share: float

    @classmethod
    def around(cls, step: int, readings: list[Reading]) -> "Window":
        *within, after = readings[step - _REACH - 1 : step + _REACH + 1]
        return cls(
            cpu_ms=(after.cpu_seconds - within[0].cpu_seconds) * 1000 / len(within),
            body_bytes=round(mean(one.body_bytes for one in within)),
            model_share=sum(one.model_seconds for one in within) / (after.at - within[0].at),
        )


@dataclass(frozen=True)
class Sample:
    early: Window
    late: Window
    sending_ms: float

    @property
    def raw_ratio(self) -> float:
        return self.late.cpu_ms / self.early.cpu_ms

    @property
    def net_ratio(self) -> float:
        return (self.late.cpu_ms - self.sending_ms) / self.early.cpu_ms


async def measure(late_step: int, runs: int) -> Table:
    headings = ("Route", f"Step {EARLY_STEP}, CPU ms", f"Step {late_step}, CPU ms", "Raw ratio")
    table = Table(f"Step {late_step} against step {EARLY_STEP}", (*headings, "Sending, CPU ms", "Net ratio"))
    table.notes += [
        f"Met: the median net ratio is at most {MAX_RATIO}. It takes sending off the late step",
        "Sending is what a bare aiohttp client spends more on a ready-made body of the late size than on "
        "one of the early size. Building and encoding the body count against the server",
        f"Median (lowest to highest) of {runs} runs, each the mean of {2 * _REACH + 1} steps",
    ]
    for surface in SURFACES:
        async with staging() as stage, stage.sayso("server", LONG_RUNS) as sayso:
            await run_through(sayso.ana, surface, Script("warm", tool_steps=_WARM_UP_STEPS))
            samples = [await _sample(stage, sayso, surface, f"run{n}", late_step) for n in range(runs)]
            sayso.expect_no_logged_errors()
        figures = [(s.early.cpu_ms, s.late.cpu_ms, s.raw_ratio, s.sending_ms, s.net_ratio) for s in samples]
        table.add(
            f"`{surface}`",
            *(spread(column, digits=2) for column in zip(*figures, strict=True)),
            is_met=median(one.net_ratio for one in samples) <= MAX_RATIO,
        )
        early, late = samples[-1].early, samples[-1].late
        table.notes.append(
            f"On `{surface}` a request grows from {early.body_bytes:,} to {late.body_bytes:,} bytes, and the "
            f"model takes {median(one.late.model_share for one in samples):.0%} of a late step to read it"
        )
    return table


async def _sample(stage: Stage, sayso: Sayso, surface: str, tag: str, late_step: int) -> Sample:
    script = Script(tag, tool_steps=late_step + _REACH, watched_pid=sayso.process.pid)
    await run_through(sayso.ana, surface, script)
    readings = await stage.readings(tag)
    # The prompt and the user's message, and then a call and its result for each step.
    whole_histories = [2 + 2 * steps_done for steps_done in range(script.tool_steps + 1)]
    expect([one.messages for one in readings] == whole_histories, "a request lacked part of the history")
    early, late = Window.around(EARLY_STEP, readings), Window.around(late_step, readings)
    return Sample(early, late, await _sending_ms(stage, early.body_bytes, late.body_bytes))


async def _sending_ms(stage: Stage, early_bytes: int, late_bytes: int) -> float:
    async def cpu_ms(body: bytes) -> float:
        before = time.process_time()
        await stage.send_to_model(body)
        return (time.process_time() - before) * 1000

    early, late = b"x" * early_bytes, b"x" * late_bytes
    return median([await cpu_ms(late) - await cpu_ms(early) for _ in range(_BARE_SENDS)])

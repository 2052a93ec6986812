"""Many paced streams at once: whether any is dropped, and the memory that each takes."""

import asyncio
import resource
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from benchmarks.processes import cpu_seconds
from benchmarks.scale.checks import FAILURES, expect
from benchmarks.scale.client import SURFACES, Client
from benchmarks.scale.runs import Transcript, run_through
from benchmarks.scale.script import Script
from benchmarks.scale.stage import Sayso, Stage, staging
from benchmarks.scale.table import Table

MAX_KIB_EACH = 150
_WARM_UP_RUNS = 20
_SECONDS_TO_OPEN = 120
_SECONDS_TO_END = 120
_SECONDS_BETWEEN_LOOKS = 0.05
# A stream has a socket to its client and one to the model.
_FILES_EACH, _OTHER_FILES = 2, 256


@dataclass(frozen=True)
class Crowd:
    open_at_once: int
    failures: list[str]
    seconds_to_open: float
    cpu_share: float
    longest_gap: float


async def measure(count: int, hold_seconds: float, pace: float) -> Table:
    headings = ("Route", "Open at once", "Dropped", "Idle, MiB", "Peak, MiB", "Each, KiB")
    table = Table(f"{count:,} paced streams", (*headings, "All open after, s", "CPU", "Longest gap, s"))
    table.notes += [
        f"Met: all are open at once, none is dropped, and each takes under {MAX_KIB_EACH} KiB",
        f"All start together, get a piece every {pace:g} s, and stay {hold_seconds:g} s once all have text",
        "CPU is the server's share of one core in that time. A gap is between two pieces of one stream",
        _allow_open_files(_FILES_EACH * count + _OTHER_FILES),
    ]
    for surface in SURFACES:
        async with staging() as stage, stage.sayso("server") as sayso:
            # One by one, or the memory of the first streams would count as the idle server's.
            for number in range(_WARM_UP_RUNS):
                await run_through(sayso.ana, surface, Script(f"warm{number}", seconds_between_pieces=0.002))
            idle = peak = sayso.resident_kib
            gathering = asyncio.create_task(_gather(stage, sayso, surface, count, hold_seconds, pace))
            while not gathering.done():
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                peak = max(peak, sayso.resident_kib)
        crowd, each = gathering.result(), (peak - idle) / count
        table.add(
            f"`{surface}`",
            *(
                f"{one:,.0f}"
                for one in (crowd.open_at_once, len(crowd.failures), idle / 1024, peak / 1024, each)
            ),
            f"{crowd.seconds_to_open:.1f}",
            f"{crowd.cpu_share:.0%}",
            f"{crowd.longest_gap:.1f}",
            is_met=crowd.open_at_once == count and not crowd.failures and each < MAX_KIB_EACH,
        )
        table.notes += [f"The first drop on `{surface}`: {one}" for one in crowd.failures[:1]]
    return table


async def _gather(stage: Stage, sayso: Sayso, surface: str, count: int, seconds: float, pace: float) -> Crowd:
    scripts = (Script(f"s{n}", pieces=1, seconds_between_pieces=pace, is_held=True) for n in range(count))
    transcripts, began = [Transcript(script) for script in scripts], time.perf_counter()
    readers = {asyncio.create_task(_failure_of(sayso.ana, surface, one)): one for one in transcripts}
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_OPEN):
            while not all(one.text or reader.done() for reader, one in readers.items()):
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    opened, cpu = time.perf_counter(), cpu_seconds(sayso.process.pid)
    at_the_model = await stage.open_model_requests()
    await asyncio.sleep(seconds)
    cpu_share = (cpu_seconds(sayso.process.pid) - cpu) / (time.perf_counter() - opened)
    at_the_clients = sum(bool(one.text) and not reader.done() for reader, one in readers.items())
    open_at_once = min(at_the_model, at_the_clients, await stage.open_model_requests())

    await stage.let_held_streams_end()
    ended, stuck = await asyncio.wait(readers, timeout=_SECONDS_TO_END)
    for reader in stuck:
        reader.cancel()
    failures = [*filter(None, (reader.result() for reader in ended)), *["it never ended"] * len(stuck)]
    gaps = (later - earlier for one in transcripts for earlier, later in pairwise(one.text_times))
    return Crowd(open_at_once, failures, opened - began, cpu_share, max(gaps, default=0))


async def _failure_of(client: Client, surface: str, transcript: Transcript) -> str | None:
    """A stream that breaks off is dropped. One with other text than its own is a wrong result."""
    script = transcript.script
    try:
        async with client.run(surface, script) as events:
            await transcript.read(events)
    except FAILURES as error:
        is_own_text = script.text(len(transcript.text.split())) == transcript.text
        expect(is_own_text and not transcript.final, str(error))
        return repr(error)
    return None


def _allow_open_files(needed: int) -> str:
    """The clients and the model need as many as the server, which raises its own limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return f"The limit on open files was high enough as it was: {soft:,}"
    expect(hard == resource.RLIM_INFINITY or hard >= needed, f"{needed} open files are needed, not {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
    return f"The limit on open files was raised from {soft:,}, as by `ulimit -n {needed}`"

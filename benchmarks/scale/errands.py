"""What users do, each checked and timed. An errand gives its seconds by the name of a table's row."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.scale.checks import expect
from benchmarks.scale.client import DURABLE, INVOKE, Client, until
from benchmarks.scale.runs import refund, run_and_decide, run_through
from benchmarks.scale.script import Script
from benchmarks.scale.stage import Sayso

_PAGE = 50
_LATEST_EVENTS = 20
# What the console asks for as it opens, and the length of each list here.
_OVERVIEW = {
    "/threads?order=active&archived=false&pinned=true&limit=200": 0,
    "/threads?order=active&archived=false&pinned=false": _PAGE,
    "/threads?order=active&archived=true": 0,
    "/approvals?status=pending&decidable=true&limit=200": 0,
    "/calls?status=outcome_unknown&limit=200": 0,
}


@dataclass(frozen=True)
class Occasion:
    sayso: Sayso
    tag: str
    long_thread_id: str


Errand = Callable[[Occasion], Awaitable[dict[str, float]]]


def _timed(name: str, work: Callable[[Occasion], Awaitable[object]]) -> Errand:
    async def errand(occasion: Occasion) -> dict[str, float]:
        began = time.perf_counter()
        await work(occasion)
        return {name: time.perf_counter() - began}

    return errand


async def _durable_run(occasion: Occasion) -> dict[str, float]:
    run = await run_through(occasion.sayso.ana, DURABLE, Script(occasion.tag, tool_steps=1))
    return {
        "A durable run with a tool call, first token": run.text_times[0] - run.began,
        "A durable run with a tool call, end": time.perf_counter() - run.began,
    }


async def _invoke(occasion: Occasion) -> None:
    await run_through(occasion.sayso.ana, INVOKE, Script(occasion.tag, tool_steps=1))


async def _approve(surface: str, occasion: Occasion) -> None:
    await run_and_decide(occasion.sayso.ana, surface, refund(occasion.tag, is_denied=False))


async def _follow_up(occasion: Occasion) -> None:
    await run_through(occasion.sayso.ana, DURABLE, Script(occasion.tag), threadId=occasion.long_thread_id)


async def _open_thread(occasion: Occasion) -> None:
    client, path = occasion.sayso.ana, f"/threads/{occasion.long_thread_id}"
    thread, history = await client.get(path), await client.get(f"{path}/history")
    messages = sum(event["type"] == "message" for event in history["events"])
    is_whole = messages == _PAGE and history["events"][-1]["seq"] == history["lastSeq"]
    expect(thread["status"] == "idle" and is_whole, f"{path} is {thread}, with {messages} messages")


async def _resume_events(occasion: Occasion) -> dict[str, float]:
    client, path = occasion.sayso.ana, f"/threads/{occasion.long_thread_id}"
    last = (await client.get(f"{path}/history?limit=1"))["lastSeq"]
    began = time.perf_counter()
    async with client.watch(f"{path}/events?after={last - _LATEST_EVENTS}") as events:
        await until(events, "final", seq=last)
        return {f"Streaming a long thread's last {_LATEST_EVENTS} events": time.perf_counter() - began}


async def _read_list(client: Client, path: str, length: int) -> dict:
    page = await client.get(path)
    expect(len(page["items"]) == length, f"{path} has {len(page['items'])} items, not {length}")
    return page


async def _two_pages(path: str, occasion: Occasion) -> None:
    first = await _read_list(occasion.sayso.ana, path, _PAGE)
    await _read_list(occasion.sayso.ana, f"{path}{'&' if '?' in path else '?'}cursor={first['next']}", _PAGE)


async def _list_of_a_newcomer(path: str, occasion: Occasion) -> None:
    await _read_list(occasion.sayso.ben, path, 0)


async def _overview(occasion: Occasion) -> None:
    client = occasion.sayso.ana
    async with client.watch("/events") as events:
        await until(events, ": listening")
        lists = (_read_list(client, path, length) for path, length in _OVERVIEW.items())
        await asyncio.gather(client.get("/me"), client.get("/agent"), *lists)


ERRANDS: list[Errand] = [
    _timed("`/invoke` with a tool call", _invoke),
    _timed("`/invoke` with an approval", partial(_approve, INVOKE)),
    _durable_run,
    _timed("A durable run with an approval", partial(_approve, DURABLE)),
    _timed("A turn in a long, compacted thread", _follow_up),
    _timed("Opening a long thread", _open_thread),
    _resume_events,
    *(
        _timed(f"Two pages of `{path}`", partial(_two_pages, path))
        for path in ("/threads", "/runs", "/approvals", "/activity", "/activity?tool=lookup")
    ),
    *(
        _timed(f"`{path}` of a new user", partial(_list_of_a_newcomer, path))
        for path in ("/threads", "/approvals", "/calls", "/activity")
    ),
    _timed("The console's first screen", _overview),
]

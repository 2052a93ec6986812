"""A database of a given size: a real server makes a few threads, and the rest are copies of those."""

import math
from dataclasses import dataclass

from benchmarks.scale.client import DURABLE, Client, until
from benchmarks.scale.cloning import clone_threads, extend_activity
from benchmarks.scale.runs import refund, run_and_decide, run_through
from benchmarks.scale.script import Script
from benchmarks.scale.stage import LONG_RUNS, TENANT, Stage
from tests.support.server import Server

_LONG_THREADS = 50
_STEPS_IN_A_TURN = 10


@dataclass(frozen=True)
class Size:
    threads: int
    events: int
    records: int
    turns: int
    """Of each long thread."""


@dataclass(frozen=True)
class Seeded:
    size: Size
    long_thread_ids: list[str]


async def seed(stage: Stage, name: str, least: Size) -> Seeded:
    async with stage.sayso(name, LONG_RUNS) as sayso:
        short_ids = await _make_short_threads(sayso.ana)
        long_id = await _make_long_thread(sayso.ana, least.turns)
    server = sayso.server
    [(long_events,)] = server.query("SELECT last_seq FROM threads WHERE id = ?", long_id)
    short_copies = math.ceil((least.threads - _LONG_THREADS) / len(short_ids)) - 1
    clone_threads(server.database_path, short_ids, short_copies)
    long_copies = math.ceil((least.events - _count(server, "events")) / long_events)
    clone_threads(server.database_path, [long_id], max(long_copies, _LONG_THREADS - 1))
    extend_activity(server.database_path, TENANT, least.records)

    records = _count(server, f"activity WHERE tenant = '{TENANT}'")
    size = Size(_count(server, "threads"), _count(server, "events"), records, least.turns)
    long_threads = server.query("SELECT id FROM threads WHERE last_seq = ?", long_events)
    return Seeded(size, [thread_id for (thread_id,) in long_threads])


async def _make_short_threads(client: Client) -> list[str]:
    transcripts = [
        await run_through(client, DURABLE, Script("chat")),
        await run_through(client, DURABLE, Script("lookup", tool_steps=1)),
        await run_and_decide(client, DURABLE, refund("approved", is_denied=False)),
        await run_and_decide(client, DURABLE, refund("denied", is_denied=True)),
    ]
    return [one.final["threadId"] for one in transcripts]


async def _make_long_thread(client: Client, turns: int) -> str:
    """It ends compacted, so that the next turn sends the model as much however long the thread is."""
    place = {}
    for turn in range(turns):
        transcript = await run_through(client, DURABLE, Script(f"turn{turn}", _STEPS_IN_A_TURN), **place)
        place = {"threadId": transcript.final["threadId"]}
    run = await client.post(f"/threads/{place['threadId']}/compact")
    async with client.watch(f"/runs/{run['id']}/events") as events:
        await until(events, "compaction_finished")
        await until(events, "final")
    return place["threadId"]


def _count(server: Server, rows: str) -> int:
    return server.query(f"SELECT count(*) FROM {rows}")[0][0]

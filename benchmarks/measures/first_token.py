"""The delay that a server adds before the first token."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.client import checked_batch
from benchmarks.contenders.base import BenchmarkError, Text
from benchmarks.contenders.relay import ChatCompletions
from benchmarks.figures import FIRST_TOKEN_DELAY, MACHINE, MODEL_ALONE, ONE_COMMIT, Figures
from benchmarks.rounds import Rounds
from benchmarks.stage import Entrant, Stage
from benchmarks.wire import wire_to
from benchmarks.workloads import SHORT_PACED_REPLY, SHORT_REPLY

# So that no request queues behind what is left of the one before.
_SECONDS_BETWEEN_TRIES = 0.01


async def measure(stage: Stage, entrants: Sequence[Entrant], rounds: Rounds, figures: Figures) -> None:
    for entrant in entrants:
        await rounds.warm_up(entrant, SHORT_REPLY)
    async with wire_to(stage.model_url) as wire:
        model = ChatCompletions(wire, stage.scratch)
        with closing(_database(stage.new_folder())) as database:
            for order in rounds.orders(entrants):
                alone = await _median_ms(partial(_straight_from, model))
                figures[MODEL_ALONE][MACHINE].append(alone)
                figures[ONE_COMMIT][MACHINE].append(await _median_ms(partial(_commit, database)))
                for entrant in order:
                    through = await _median_ms(partial(_through, entrant))
                    figures[FIRST_TOKEN_DELAY][entrant.name].append(through - alone)


async def _median_ms(timed) -> float:
    seconds = []
    for _ in range(SHORT_PACED_REPLY.batches_per_round):
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
        seconds.append(await timed())
    return 1000 * median(seconds)


async def _through(entrant: Entrant) -> float:
    [answer] = await checked_batch(entrant, SHORT_PACED_REPLY)
    return answer.seconds_to_first_text


async def _straight_from(model: ChatCompletions) -> float:
    sent_at = time.perf_counter()
    texts = [
        time.perf_counter() async for told in model.run(SHORT_PACED_REPLY.name) if isinstance(told, Text)
    ]
    if len(texts) != SHORT_PACED_REPLY.chunks:
        raise BenchmarkError(f"The model wrote {len(texts)} chunks, not {SHORT_PACED_REPLY.chunks}.")
    return texts[0] - sent_at


def _database(folder: Path) -> sqlite3.Connection:
    """As safe as Sayso's: a commit returns once the write-ahead log is on the disk."""
    database = sqlite3.connect(folder / "commits.db")
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE notes (text)")
    return database


async def _commit(database: sqlite3.Connection) -> float:
    began = time.perf_counter()
    with database:
        database.execute("INSERT INTO notes VALUES (?)", (SHORT_PACED_REPLY.name,))
    return time.perf_counter() - began

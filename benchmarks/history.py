"""A conversation that is already long, for each contender."""

from benchmarks.client import ask
from benchmarks.contenders.base import Conversation
from benchmarks.stage import Entrant
from benchmarks.workloads import HISTORY

# Each run adds two messages to a stored thread, so it never holds more than a tenth too many.
_RUNS_PER_STORED_THREAD = 10
_RUNS_PER_TURN_ON_A_STORED_THREAD = 2


class LongConversations:
    def __init__(self) -> None:
        self._threads: dict[str, list[Conversation]] = {}

    async def for_a_turn(self, entrant: Entrant, runs: int) -> list[Conversation]:
        """One for each run. A stored thread grows and is slow to seed, so it is given fewer runs."""
        if not entrant.contender.is_durable:
            return [entrant.converse(earlier=HISTORY)] * runs
        runs = min(runs, _RUNS_PER_TURN_ON_A_STORED_THREAD)
        uses_left = self._threads.setdefault(entrant.name, [])
        if len(uses_left) < runs:
            uses_left += [await _seeded_thread(entrant)] * _RUNS_PER_STORED_THREAD
        return [uses_left.pop() for _ in range(runs)]


async def _seeded_thread(entrant: Entrant) -> Conversation:
    """Made by real runs, so that it is stored just as the server stores any other."""
    thread = entrant.converse()
    for question, expected in HISTORY.items():
        answer = await ask(entrant, thread, question)
        if not answer.is_finished or answer.text != expected:
            raise entrant.failure(f"the answer to {question!r} is wrong: {answer}")
    return thread

"""Memory in the prompt of one run of a thread's owner."""

from collections.abc import Sequence
from functools import partial

from msgspec import structs
from sqlalchemy import Connection, select

from sayso.config.memory_settings import MemorySettings
from sayso.engine.memory import cycle_log, notebook, transcript, wording
from sayso.engine.memory.asking import Scribe
from sayso.engine.memory.recalling import Recaller
from sayso.engine.memory.worker import Worker
from sayso.engine.run import Framing, Run
from sayso.engine.sizes import estimate_tokens
from sayso.engine.state import RunState
from sayso.messages import Message, Text, ToolMessage, UserMessage, user_says
from sayso.store import memory
from sayso.store.memory import Mark, Profile, batches, notes
from sayso.store.runs import Thread
from sayso.store.store import Transaction


class MemoryFraming(Framing):
    """It keeps what it has read for the whole run, so that the start of the prompt stays the same.

    Only a correction, another's change of the profile note, and replacing messages make it read again.
    """

    def __init__(self, settings: MemorySettings, worker: Worker, recaller: Recaller, thread: Thread) -> None:
        self._settings = settings
        self._worker = worker
        self._recaller = recaller
        self._thread = thread
        self._mark = Mark(thread.id, thread.tenant, thread.owner)
        self._read_at: tuple[int, int, str] | None = None
        self._known_version = 0
        self._nudged_at = 0
        self._memory: list[Message] = []
        self._recalled: list[Message] = []
        self._has_live_notes = False

    async def refresh(self, run: Run) -> None:
        store, state, thread = run.agent.store, run.state, self._thread
        profile, self._mark = await store.read(self._standing)
        place = (profile.corrections, state.replaced, run.model.settings.name)
        is_news = profile.version != self._known_version and profile.written_by != run.origin.run.id
        if place != self._read_at or is_news:
            self._has_live_notes = state.replaced_by_notes and self._covers(state.replaced)
            replaced = state.replaced if self._has_live_notes else 0
            most = self._scribe(run).thresholds.most_notes
            text = await store.read(partial(self._written_out, profile=profile, replaced=replaced, most=most))
            self._memory = [user_says(text)] if text else []
            if self._read_at is None or self._read_at[0] != profile.corrections:
                recalled = await self._recaller.for_turn(thread, state, most // 4)
                self._recalled = [user_says(recalled)] if recalled else []
            self.added_tokens = estimate_tokens([*self._memory, *self._recalled])
            first = state.messages[:1]
            self.spared_tokens = estimate_tokens(first) - estimate_tokens(self._with_pointer(first))
        self._read_at, self._known_version = place, profile.version
        if self._mark.seen_version != profile.version:
            await run.journal.transact(
                lambda tx: memory.change_mark(tx.connection, thread, seen_version=profile.version)
            )

    async def ripe(self, run: Run) -> int:
        state, scribe = run.state, self._scribe(run)
        if self._mark.is_excluded or not scribe.can_write:
            return 0
        thresholds, verbatim = scribe.thresholds, transcript.verbatim_tokens(state)
        # The end of a turn makes its thread due anyway.
        if state.steps and abs(verbatim - self._nudged_at) >= thresholds.fifth:
            self._nudged_at = verbatim
            await self._worker.nudge(scribe)
        if verbatim <= thresholds.observe:
            return 0
        wanted = cut_leaving(state.messages, thresholds.fifth)
        if _gain_of(state, wanted) < thresholds.fifth:
            return 0
        cut = self._observed_of(state, wanted)
        if verbatim - _tokens_before(state, cut) > thresholds.blocking:
            await self._wait_for(run, state.count_of_first(wanted))
            cut = self._observed_of(state, wanted)
        # Each replacement costs the provider's cache, so a few messages are not worth it.
        return cut if _gain_of(state, cut) >= thresholds.fifth else 0

    async def stand_in(self, run: Run, cut: int) -> str | None:
        count, scribe = run.state.count_of_first(cut), self._scribe(run)
        await self._wait_for(run, count)
        cycle = cycle_log.new(self._thread, "activate")
        cycle = structs.replace(cycle, message_tokens=_tokens_before(run.state, cut))

        def activate(transaction: Transaction) -> str | None:
            self._mark = memory.mark_of(transaction.connection, self._thread)
            if not self._covers(count):
                return None
            cycle_log.record(transaction, self._settings.scope, cycle, "done")
            return self._own_notes(transaction.connection, count, scribe.thresholds.most_notes)

        return await run.journal.transact(activate)

    def around(self, run: Run, messages: Sequence[Message]) -> Sequence[Message]:
        turn, messages = _start_of_turn(run.state) if self._recalled else 0, self._with_pointer(messages)
        return [*self._memory, *messages[:turn], *self._recalled, *messages[turn:]]

    def _scribe(self, run: Run) -> Scribe:
        return Scribe.of(
            self._settings, run.agent, structs.replace(self._thread, model=run.model.settings.name)
        )

    def _standing(self, connection: Connection) -> tuple[Profile, Mark]:
        thread = self._thread
        return memory.profile_of(connection, thread.tenant, thread.owner), memory.mark_of(connection, thread)

    def _covers(self, count: int) -> bool:
        return not self._mark.is_excluded and self._mark.observed_count >= count

    def _observed_of(self, state: RunState, cut: int) -> int:
        return max(cut - max(state.count_of_first(cut) - self._mark.observed_count, 0), 0)

    async def _wait_for(self, run: Run, count: int) -> None:
        """Not for a backlog beyond the context, such as a long thread's from before memory was on."""
        read = partial(run.agent.store.read, partial(memory.mark_of, thread=self._thread))
        self._mark, scribe = await read(), self._scribe(run)
        if scribe.can_write and self._covers(run.state.replaced) and not self._covers(count):
            await self._worker.catch_up(scribe, count)
            self._mark = await read()

    def _written_out(self, connection: Connection, profile: Profile, replaced: int, most: int) -> str | None:
        thread = self._thread
        known = notebook.newest(connection, notebook.known_to(thread, self._settings.scope))
        needed = (note for note in known if note.thread_id != thread.id or note.position < replaced)
        return wording.of_memory(profile, wording.within(needed, most, thread.id), thread.id)

    def _own_notes(self, connection: Connection, count: int, most: int) -> str:
        """For the journal, which forks, subagents and other people read. So nothing of other threads."""
        thread_id = self._thread.id
        observed = notes.c.made_by.in_(select(batches.c.id).where(batches.c.thread_id == thread_id))
        own = (notes.c.thread_id == thread_id) & (observed | notes.c.made_by.is_(None))
        found = notebook.newest(connection, own & notebook.IS_LIVE & (notes.c.position < count))
        return wording.of_thread(wording.within(found, most, thread_id))

    def _with_pointer(self, messages: Sequence[Message]) -> Sequence[Message]:
        if not (self._has_live_notes and isinstance(first := messages[0], UserMessage)):
            return messages
        return [UserMessage((Text(wording.POINTER), *first.parts[1:])), *messages[1:]]


def cut_leaving(messages: Sequence[Message], tokens: int) -> int:
    """How many messages can go so that at least those tokens stay, never parting a call from its result."""
    cut = len(messages)
    while cut and (tokens > 0 or isinstance(messages[cut], ToolMessage)):
        cut -= 1
        tokens -= estimate_tokens(messages[cut : cut + 1])
    return cut


def _tokens_before(state: RunState, cut: int) -> int:
    return estimate_tokens(state.messages[bool(state.replaced) : cut])


def _gain_of(state: RunState, cut: int) -> int:
    """The current request is repeated after the notes, so replacing it gains nothing."""
    is_repeated = bool(state.replaced) <= (turn := _start_of_turn(state)) < cut
    return _tokens_before(state, cut) - (estimate_tokens([state.messages[turn]]) if is_repeated else 0)


def _start_of_turn(state: RunState) -> int:
    if state.request and state.request.parts:
        for index in reversed(range(len(state.messages))):
            message = state.messages[index]
            if isinstance(message, UserMessage) and any(
                one is state.request.parts[0] for one in message.parts
            ):
                return index
    return 0

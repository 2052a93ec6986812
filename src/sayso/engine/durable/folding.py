"""Reading a run's state out of its thread's journal, which also holds other runs and rewound turns."""

from collections.abc import Iterable, Iterator
from itertools import islice

from sqlalchemy import Connection

from sayso import events
from sayso.engine.durable.bookmarks import Bookmarks
from sayso.engine.state import RunState
from sayso.store import events as journal
from sayso.store.events import StoredEvent
from sayso.store.runs import RunRow, Thread, runs, threads

Span = tuple[int, int]
"""The events after the first number, up to and with the second."""
_REWOUND = journal.standing_key(events.ThreadRewound)


def living_spans(connection: Connection, thread: Thread, until: int) -> list[Span]:
    """What made up the conversation at that event, oldest first. A rewind can undo an earlier one."""
    spans: list[Span] = []
    if _REWOUND in thread.standing:
        for event, rewind in reversed(list(journal.of_kind(connection, thread.id, events.ThreadRewound))):
            if event.seq <= until and rewind.what != "files":
                spans.append((event.seq, until))
                until = rewind.to_seq
    return [(0, until), *reversed(spans)]


def is_within(spans: Iterable[Span], seq: int) -> bool:
    return any(after < seq <= last for after, last in spans)


def spans_after(spans: Iterable[Span], seq: int) -> list[Span]:
    return [(max(after, seq), last) for after, last in spans if last > seq]


def spans_before(spans: Iterable[Span], seq: int) -> list[Span]:
    return [(after, min(last, seq - 1)) for after, last in spans if after < seq]


def latest_rewind(thread: Thread) -> int:
    """The number of that event, or 0."""
    return thread.standing.get(_REWOUND, 0)


def living_events(
    connection: Connection, thread: Thread, until: int, after: int = 0
) -> Iterator[StoredEvent]:
    for span in spans_after(living_spans(connection, thread, until), after):
        yield from _events_in(connection, thread.id, span)


def _events_in(connection: Connection, thread_id: str, span: Span) -> Iterator[StoredEvent]:
    after, last = span
    # Numbers have no gaps, so counting spares the look for one more page.
    return islice(journal.replay(connection, thread_id, after), max(last - after, 0))


def latest_state(connection: Connection, thread: Thread, bookmarks: Bookmarks) -> RunState:
    """Of the thread's root runs, without reading again what its bookmark or a summary stands for."""
    mark, rewound_at = bookmarks.take(thread.id), latest_rewind(thread)
    if mark and rewound_at <= mark.seq <= thread.last_seq:
        state = folded(mark.state.copy(), _events_in(connection, thread.id, (mark.seq, thread.last_seq)))
    else:
        state = folded(RunState(), _since_compaction(connection, thread, rewound_at))
    bookmarks.leave(thread.id, thread.last_seq, state, mark)
    return state


def _since_compaction(connection: Connection, thread: Thread, rewound_at: int) -> Iterator[StoredEvent]:
    """From the start of the run that last compacted the thread, or all that are living."""
    event = journal.last_in(connection, thread.id, events.CompactionFinished, rewound_at, thread.last_seq)
    if event and isinstance(event.fact, events.CompactionFinished) and event.fact.remainder:
        start = journal.last_in(connection, thread.id, events.RunStarted, rewound_at, event.seq)
        if start and start.run_id == event.run_id:
            return _events_in(connection, thread.id, (start.seq - 1, thread.last_seq))
    return living_events(connection, thread, thread.last_seq)


def folded(state: RunState, stored: Iterator[StoredEvent]) -> RunState:
    for event in stored:
        if event.parent_run_id is None:
            state.apply(event.fact)
    return state


def state_of(connection: Connection, row: RunRow, thread: Thread, until: int | None = None) -> RunState:
    """A root run has the whole conversation. A child has its own, after its parent's if it is a fork."""
    until = thread.last_seq if until is None else until
    if row.parent_id is None:
        return folded(RunState(), living_events(connection, thread, until))
    state = RunState()
    if row.assignment and row.assignment.is_fork:
        state = state_of(connection, runs.get(connection, row.parent_id), thread, row.after_seq).branch()
    return _with_own_events(connection, row, state, until)


def own_state(connection: Connection, row: RunRow) -> RunState:
    """Without what came before the run."""
    return _with_own_events(connection, row, RunState(), threads.get(connection, row.thread_id).last_seq)


def _with_own_events(connection: Connection, row: RunRow, state: RunState, until: int) -> RunState:
    for event in _events_in(connection, row.thread_id, (row.after_seq, until)):
        if event.run_id == row.id:
            state.apply(event.fact)
    return state

"""Which thread a front end's chat id stands for, and which run each of its messages began.

Both ids are kept in the run's idempotency key, so they belong to its user and last as long as the thread.
"""

import hashlib
import re
from collections.abc import Iterator

from sqlalchemy import Connection, select

from sayso import events
from sayso.engine.durable import folding, queue
from sayso.errors import RefusedError, not_found
from sayso.gate.caller import Caller
from sayso.store import events as journal
from sayso.store.events import StoredEvent
from sayso.store.runs import RunRow, Thread, runs, threads

# No header can hold it, so no `Idempotency-Key` can pass for one of these.
_BEFORE_MESSAGE_ID = "\n"
_THREAD_ID = re.compile(r"thread_[0-9a-f]{37}")
_OWN_MESSAGE_ID = re.compile(r"(run_[0-9a-f]+)-in")
_MAX_PAGE_CHARS = 4 * 1024 * 1024


def thread_of(connection: Connection, caller: Caller, chat_id: str) -> Thread | None:
    """None for a chat that has not begun. A thread's own id names that thread, if it is the caller's."""
    if _THREAD_ID.fullmatch(chat_id):
        thread = threads.find(connection, chat_id)
        if thread is None or (thread.tenant, thread.owner) != (caller.tenant, caller.user):
            raise not_found("thread")
        return thread
    stem = _stem_of(chat_id)
    query = select(runs.c.thread_id).where(
        runs.c.tenant == caller.tenant,
        runs.c.requested_by == caller.user,
        # A range, since LIKE would not use the index.
        runs.c.idempotency_key.between(f"{stem}m", f"{stem}n"),
        runs.c.idempotency_key.contains(_BEFORE_MESSAGE_ID),
    )
    thread_id = connection.scalar(query.limit(1))
    return threads.find(connection, thread_id) if thread_id else None


def key_for(chat_id: str, thread: Thread | None, message_id: str) -> str:
    """An edited message keeps its id, so the place in the journal keeps the key unique."""
    return f"{_stem_of(chat_id)}m{thread.last_seq if thread else 0}{_BEFORE_MESSAGE_ID}{message_id}"


def message_ids(connection: Connection, thread: Thread) -> dict[str, str]:
    """By run, oldest first."""
    query = select(runs.c.id, runs.c.idempotency_key).where(
        runs.c.tenant == thread.tenant,
        runs.c.thread_id == thread.id,
        runs.c.idempotency_key.contains(_BEFORE_MESSAGE_ID),
    )
    found = connection.execute(query.order_by(runs.c.id))
    return {run_id: key.partition(_BEFORE_MESSAGE_ID)[2] for run_id, key in found}


def own_message_id(run_id: str) -> str:
    """For a message that came some other way than from a front end."""
    return f"{run_id}-in"


def versions_of(connection: Connection, thread: Thread, message_id: str) -> Iterator[RunRow]:
    """Each run that the user's message has begun, in whichever wording, newest first."""
    for run_id, given in reversed(message_ids(connection, thread).items()):
        if given == message_id:
            yield runs.get(connection, run_id)
    if (own := _OWN_MESSAGE_ID.fullmatch(message_id)) and (row := root_run(connection, thread, own[1])):
        yield row


def run_of(connection: Connection, thread: Thread, message_id: str) -> RunRow | None:
    """The run that has heard the user's message as it stands. One that was taken back is refused."""
    versions = list(versions_of(connection, thread, message_id))
    living = next((row for row in versions if _is_living(connection, thread, row)), None)
    if versions and living is None:
        raise stale_message()
    return living


def stale_message() -> RefusedError:
    message = "This message has since been edited or taken back, perhaps in another tab. Reload the chat."
    return RefusedError("conflict", "stale_input", message)


def root_run(connection: Connection, thread: Thread, run_id: str) -> RunRow | None:
    row = runs.find(connection, run_id)
    return row if row and row.thread_id == thread.id and row.parent_id is None else None


def latest_turn(connection: Connection, thread: Thread) -> list[RunRow]:
    """The run of the last message, and those that have carried it on since."""
    return next(_turns(connection, thread), [])


def turn_of(connection: Connection, thread: Thread, row: RunRow) -> list[RunRow]:
    """That run of a message, and those that have carried it on."""
    return next((turn for turn in _turns(connection, thread) if turn[0].id == row.id), [row])


def is_latest(connection: Connection, thread: Thread, row: RunRow) -> bool:
    return any(first.id == row.id for first in latest_turn(connection, thread)[:1])


def living_backwards(connection: Connection, thread: Thread, until: int) -> Iterator[tuple[StoredEvent, int]]:
    """The events that no rewind has taken back, each with its size."""
    for after, last in reversed(folding.living_spans(connection, thread, until)):
        for event, size in journal.backwards(connection, thread.id, last + 1):
            if event.seq <= after:
                break
            yield event, size


def page_until(connection: Connection, thread: Thread, until: int, limit: int) -> list[StoredEvent]:
    """The living events of that many whole runs, oldest first."""
    page, chars = [], 0
    for event, size in living_backwards(connection, thread, until):
        page.append(event)
        chars += size
        if isinstance(event.fact, events.RunStarted) and event.parent_run_id is None:
            limit -= 1
            if limit == 0 or chars > _MAX_PAGE_CHARS:
                break
    return page[::-1]


def has_run_before(connection: Connection, thread: Thread, seq: int) -> bool:
    return next(_starts(connection, thread, seq - 1), None) is not None


def _is_living(connection: Connection, thread: Thread, row: RunRow) -> bool:
    if folding.latest_rewind(thread) <= row.after_seq:
        return True
    for event in journal.replay(connection, thread.id, row.after_seq):
        # A turn's checkpoint may outlast a rewind to it.
        if event.run_id == row.id and not isinstance(event.fact, events.CheckpointCreated):
            return folding.is_within(folding.living_spans(connection, thread, thread.last_seq), event.seq)
    return True


def _turns(connection: Connection, thread: Thread) -> Iterator[list[RunRow]]:
    """Newest first, with the runs of each oldest first."""
    found: list[RunRow] = []
    for row in _newest_first(connection, thread):
        if row.task != "compact":
            found.append(row)
        if row.task == "reply":
            yield found[::-1]
            found = []
    if found:
        yield found[::-1]


def _newest_first(connection: Connection, thread: Thread) -> Iterator[RunRow]:
    current = queue.current_run(connection, thread.id)
    if current:
        yield current
    for event in _starts(connection, thread, thread.last_seq):
        if not (current and current.id == event.run_id):
            yield runs.get(connection, event.run_id)


def _starts(connection: Connection, thread: Thread, until: int) -> Iterator[StoredEvent]:
    for after, last in reversed(folding.living_spans(connection, thread, until)):
        while event := journal.last_in(connection, thread.id, events.RunStarted, after, last):
            yield event
            last = event.seq - 1


def _stem_of(chat_id: str) -> str:
    return hashlib.sha256(chat_id.encode()).hexdigest()

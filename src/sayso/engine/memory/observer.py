"""The Observer turns messages into notes. It sees no other notes, so each has only one thread in it."""

import asyncio
from functools import partial

from msgspec import structs
from sqlalchemy import Connection

from sayso.engine.durable import folding
from sayso.engine.memory import cycle_log, notebook, transcript
from sayso.engine.memory.asking import Draft, Scribe
from sayso.engine.memory.transcript import Stretch
from sayso.engine.sizes import CHARS_PER_TOKEN
from sayso.ids import new_id, timestamp
from sayso.store import memory
from sayso.store.memory import SHARED, Batch, Cycle, Mark, Note, batches, notes
from sayso.store.runs import threads
from sayso.store.store import Transaction

_INSTRUCTIONS = (
    "You are the Observer: you keep the notes of an assistant. They will replace the messages below, so what "
    "you leave out is forgotten. Write one short note for each fact, which makes sense by itself: what the "
    "user said of themselves, asked for and decided, what the assistant did and found, and what is still "
    "open. Keep names, numbers, ids and paths exact, and turn words like tomorrow into dates. The priority "
    "is high for the user's own facts, wishes and open requests, medium for results, and low for the rest."
)
_OVERTAKEN = "The thread was rewound or excluded meanwhile, so the notes were discarded."


def look(connection: Connection, scribe: Scribe) -> tuple[Mark, Stretch | None]:
    """No stretch if the thread is excluded or gone."""
    thread, mark = threads.find(connection, scribe.thread.id), memory.mark_of(connection, scribe.thread)
    if thread is None or mark.is_excluded:
        return mark, None
    most = min(scribe.thresholds.blocking, scribe.max_chars // CHARS_PER_TOKEN)
    stretch = transcript.unobserved(connection, thread, mark, most)
    if (portion := cycle_log.portion(connection, thread, "observe", thread.id)) < 1:
        stretch = transcript.unobserved(connection, thread, mark, int(stretch.tokens * portion))
    return mark, stretch


async def observe(scribe: Scribe, stretch: Stretch) -> bool:
    cycle = structs.replace(cycle_log.new(scribe.thread, "observe"), message_tokens=stretch.tokens)
    lines = await asyncio.to_thread(transcript.written_out, stretch.entries, scribe.max_chars)
    keep = partial(_keep, scribe, cycle, stretch)
    if not lines:
        return not await scribe.agent.store.transact(partial(keep, drafts=[]))
    first, last = (timestamp(stretch.entries[index].at)[:10] for index in (0, -1))
    days = f"on {first}" if first == last else f"from {first} to {last}"
    prompt = f"Messages written {days}, oldest first, one JSON value a line:\n{lines}"
    return await scribe.run_cycle(cycle, _INSTRUCTIONS, prompt, partial(_is_next, scribe, stretch), keep)


def _is_next(scribe: Scribe, stretch: Stretch, connection: Connection) -> bool:
    return memory.mark_of(connection, scribe.thread).observed_seq == stretch.after_seq


def _keep(
    scribe: Scribe, cycle: Cycle, stretch: Stretch, transaction: Transaction, drafts: list[Draft]
) -> str | None:
    connection = transaction.connection
    if (thread := threads.find(connection, cycle.thread_id)) is None:
        return _OVERTAKEN
    mark = memory.mark_of(connection, thread)
    spans = folding.living_spans(connection, thread, thread.last_seq)
    is_next = mark.observed_seq == stretch.after_seq and folding.is_within(spans, stretch.to_seq)
    if mark.is_excluded or not is_next:
        return _OVERTAKEN
    batches.add(connection, Batch(cycle.id, thread.id, stretch.after_seq, stretch.to_seq, stretch.to_count))
    memory.change_mark(connection, thread, observed_seq=stretch.to_seq, observed_count=stretch.to_count)
    scope = SHARED if scribe.scope == "user" and stretch.is_owners else thread.id
    struck = notebook.struck_sources(connection, thread.id)
    for draft in drafts:
        cited = [stretch.entries[index] for index in draft.cited(len(stretch.entries)) or (0, -1)]
        sources = tuple(dict.fromkeys(entry.source for entry in cited))
        # After a rewind, messages are read again of which a person has already corrected the notes.
        if not struck.issuperset(sources):
            whose = (new_id("note"), thread.tenant, thread.owner, scope)
            what = (draft.text, notebook.tokens_of(draft.text), draft.priority, cited[-1].at)
            notes.add(connection, Note(*whose, *what, sources, thread.id, cycle.id, stretch.after_count))
    return None

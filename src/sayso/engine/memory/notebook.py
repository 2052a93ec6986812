"""Which notes count, and a person's changes to them. All of it runs inside a transaction or a read."""

from collections import defaultdict
from functools import cache

from msgspec import structs
from sqlalchemy import ColumnElement, Connection, func, select

from sayso.config.memory_settings import MemoryScope
from sayso.engine.durable import folding
from sayso.engine.sizes import CHARS_PER_TOKEN
from sayso.ids import new_id
from sayso.store import memory
from sayso.store.memory import SHARED, Batch, Note, Priority, Source, batches, notes
from sayso.store.runs import Thread, threads

_MAX_READ = 5000
_TOKENS_OF_A_LABEL = 20
"""A note's id, date and priority, as a prompt shows them."""
IS_LIVE = notes.c.status == "live"
IS_STANDING = IS_LIVE & notes.c.merged_by.is_(None)


def tokens_of(text: str) -> int:
    return len(text) // CHARS_PER_TOKEN + _TOKENS_OF_A_LABEL


def known_to(thread: Thread, scope: MemoryScope) -> ColumnElement[bool]:
    theirs = memory.notes_of(thread.tenant, thread.owner)
    if scope == "user":
        return theirs & IS_STANDING & notes.c.scope.in_((SHARED, thread.id))
    # The shared ones are from when the file had the other scope.
    return theirs & (notes.c.thread_id == thread.id) & (IS_STANDING | IS_LIVE & (notes.c.scope == SHARED))


def total_tokens(connection: Connection, which: ColumnElement[bool]) -> int:
    return int(connection.scalar(select(func.sum(notes.c.tokens)).where(which)) or 0)


def newest(connection: Connection, which: ColumnElement[bool]) -> list[Note]:
    query = notes.all.where(which).order_by(notes.c.at.desc(), notes.c.id).limit(_MAX_READ)
    return list(notes.fetch(connection, query))


def correct(connection: Connection, note: Note, text: str, priority: Priority) -> Note:
    """The note becomes the person's own. What it was made of is struck, or the mistake could come back."""
    if note.made_by:
        strike(connection, note)
        notes.add(connection, structs.replace(notes.get(connection, note.id), id=new_id("note")))
    own = {"made_by": None, "merged_by": None, "parents": (), "status": "live"}
    memory.count_correction(connection, note.tenant, note.owner)
    return notes.change(connection, note, text=text, tokens=tokens_of(text), priority=priority, **own)


def strike(connection: Connection, note: Note) -> None:
    # A reflection may have taken it in since the person last looked.
    memory.take_back(connection, [note.merged_by])
    pending = [note]
    while pending:
        one = pending.pop()
        notes.set(connection, one.id, text="", tokens=0, status="struck")
        pending += filter(None, (notes.find(connection, parent) for parent in one.parents))
        if one.thread_id and not one.parents:
            # Another reading of the same messages, which undoing a rewind would bring back.
            for twin in notes.where(
                connection, notes.c.thread_id == one.thread_id, notes.c.status == "hidden"
            ):
                if twin.made_by and set(twin.sources) <= set(one.sources):
                    notes.set(connection, twin.id, text="", tokens=0, status="struck")
    memory.count_correction(connection, note.tenant, note.owner)


def struck_sources(connection: Connection, thread_id: str) -> set[Source]:
    struck = notes.where(connection, notes.c.thread_id == thread_id, notes.c.status == "struck")
    return {source for note in struck for source in note.sources}


def reconcile(connection: Connection, thread: Thread) -> None:
    """After a rewind or a change of exclusion: show the notes that count, and hide the others."""
    chain = _chain(connection, thread)
    seq, count = (chain[-1].to_seq, chain[-1].to_count) if chain else (0, 0)
    mark = memory.change_mark(
        connection, thread, observed_seq=seq, observed_count=count, rewind_seq=folding.latest_rewind(thread)
    )
    living = set() if mark.is_excluded else {batch.id for batch in chain}
    of_batches = notes.c.made_by.in_(select(batches.c.id).where(batches.c.thread_id == thread.id))
    observed = notes.where(connection, notes.c.thread_id == thread.id, of_batches)
    # Also for a struck note, which a reflection may have read before it was struck.
    memory.take_back(connection, (note.merged_by for note in observed if note.made_by not in living))

    @cache
    def spans_of(thread_id: str) -> list[folding.Span]:
        other = threads.get(connection, thread_id)
        is_excluded = memory.mark_of(connection, other).is_excluded
        return [] if is_excluded else folding.living_spans(connection, other, other.last_seq)

    for note in observed:
        _show(connection, note, note.made_by in living)
    for note in memory.corrected_notes_from(connection, thread):
        _show(
            connection, note, all(folding.is_within(spans_of(one.thread_id), one.seq) for one in note.sources)
        )
    memory.count_correction(connection, thread.tenant, thread.owner)


def _chain(connection: Connection, thread: Thread) -> list[Batch]:
    """Batches that follow each other from the start. A rewind and its undoing can leave rivals."""
    spans = folding.living_spans(connection, thread, thread.last_seq)
    following: defaultdict[int, list[Batch]] = defaultdict(list)
    for batch in batches.where(connection, batches.c.thread_id == thread.id):
        if folding.is_within(spans, batch.to_seq):
            following[batch.after_seq].append(batch)
    chain: list[Batch] = []
    while rivals := following[chain[-1].to_seq if chain else 0]:
        chain.append(max(rivals, key=lambda batch: batch.to_seq))
    return chain


def _show(connection: Connection, note: Note, counts: bool) -> None:
    if note.status not in ("struck", status := "live" if counts else "hidden"):
        notes.set(connection, note.id, status=status)

"""Bringing back earlier messages in their own words."""

import asyncio
import re
from functools import partial

from sqlalchemy import Connection, select

from sayso.config.memory_settings import MemoryScope, MemorySettings
from sayso.engine.excerpts import excerpt
from sayso.engine.memory import transcript
from sayso.engine.search.service import Search
from sayso.engine.sizes import CHARS_PER_TOKEN
from sayso.engine.state import RunState
from sayso.errors import SaysoError
from sayso.ids import timestamp
from sayso.messages import ToolMessage, text_of
from sayso.store.memory import SHARED, Source, marks, notes
from sayso.store.runs import Thread, threads
from sayso.store.search_messages import MAX_TEXT_CHARS, Hit
from sayso.store.store import Store
from sayso.telemetry.logs import log
from sayso.tools.base import ToolError
from sayso.tools.builtin.marking import as_data
from sayso.tools.builtin.memory import Passage, RecalledMessage, written_out

_NEIGHBOURS = 2
_MATCH_CHARS = 2000
_NEIGHBOUR_CHARS = 400
_UNASKED_CHARS = 800
_QUERY_CHARS = 1000
_SPARE_HITS = 20
"""The best hits of a turn are often in its context already."""
_SECONDS_PER_TURN = 2
_UNASKED = "[RECALLED]\nEarlier messages that may bear on the next one. Use them only if they do."


class Recaller:
    def __init__(self, settings: MemorySettings, store: Store, search: Search) -> None:
        self._settings = settings
        self._store = store
        self._search = search

    async def for_turn(self, thread: Thread, state: RunState, max_tokens: int) -> str | None:
        """A turn goes on without it if the search is slow or fails."""
        count, query = self._settings.recall_top_k, text_of(state.request, " ") if state.request else ""
        if not (count and query.strip() and (state.replaced or self._is_shared(None))):
            return None
        query = query[:_QUERY_CHARS]
        try:
            async with asyncio.timeout(_SECONDS_PER_TURN):
                hits = await self._find(thread, query, None, count + _SPARE_HITS, with_own=state.replaced > 0)
        except (SaysoError, TimeoutError) as error:
            log.warning("a turn goes on without recalled messages", threadId=thread.id, err=error)
            return None
        spoken = (message for message in state.messages if not isinstance(message, ToolMessage))
        known = {text_of(message, "\n")[:MAX_TEXT_CHARS] for message in (*spoken, state.request) if message}
        chars, passages = min(_UNASKED_CHARS, max_tokens * CHARS_PER_TOKEN // count), list[Passage]()
        for hit in hits:
            if hit.text not in known and len(passages) < count:
                known.add(hit.text)
                shown = _shown(hit, _near_words(hit.text, query, chars), is_match=True)
                passages.append(Passage(hit.thread_id, hit.title, [shown]))
        return as_data(_UNASKED, written_out(passages)) if passages else None

    async def search(
        self, thread: Thread, run_id: str, query: str, scope: MemoryScope | None, limit: int
    ) -> list[Passage]:
        """Without the question that the run is answering, which would often be the best match."""
        hits = await self._find(
            thread, query, scope, limit + _SPARE_HITS, with_own=True, waits_for_index=True
        )
        passages = []
        for hit in [hit for hit in hits if not hit.message_id.startswith(f"{run_id}-in")][:limit]:
            match = _shown(hit, _near_words(hit.text, query, _MATCH_CHARS), is_match=True)
            messages = await self._with_neighbours(thread, hit.thread_id, [match])
            passages.append(Passage(hit.thread_id, hit.title, messages))
        return passages

    async def sources(
        self, thread: Thread, note_id: str, scope: MemoryScope | None, limit: int
    ) -> list[Passage]:
        def read(connection: Connection) -> list[Passage]:
            note, is_shared = notes.find(connection, note_id), self._is_shared(scope)
            is_theirs = note and (note.tenant, note.owner) == (thread.tenant, thread.owner)
            if not (note and is_theirs and note.status == "live" and note.scope in (SHARED, thread.id)):
                raise ToolError("not_found", "There is no such note. Use an id from your notes, or a query.")
            allowed = [one for one in note.sources if is_shared or one.thread_id == thread.id]
            return [_original(connection, source) for source in allowed[-limit:]]

        return [
            Passage(
                one.thread_id, one.title, await self._with_neighbours(thread, one.thread_id, one.messages)
            )
            for one in await self._store.read(read)
        ]

    def _is_shared(self, asked: MemoryScope | None) -> bool:
        return self._settings.scope == "user" and asked != "thread"

    async def _find(
        self,
        thread: Thread,
        query: str,
        scope: MemoryScope | None,
        limit: int,
        *,
        with_own: bool,
        waits_for_index: bool = False,
    ) -> list[Hit]:
        find = partial(
            self._search.find, thread.tenant, thread.owner, query, limit=limit, in_a_hurry=not waits_for_index
        )
        if not self._is_shared(scope):
            return await find(thread_id=thread.id)
        theirs = (marks.c.tenant == thread.tenant, marks.c.owner == thread.owner)
        excluded = select(marks.c.id).where(*theirs, marks.c.is_excluded, marks.c.id != thread.id)
        others = await self._store.read(lambda connection: connection.scalars(excluded).all())
        return await find(without_threads=others if with_own else [*others, thread.id])

    async def _with_neighbours(
        self, thread: Thread, thread_id: str, matches: list[RecalledMessage]
    ) -> list[RecalledMessage]:
        seq = matches[0].seq
        around = await self._search.around(thread.tenant, thread.owner, thread_id, seq, _NEIGHBOURS)
        neighbours = (_shown(hit, excerpt(hit.text, _NEIGHBOUR_CHARS)) for hit in around if hit.seq != seq)
        return sorted([*matches, *neighbours], key=lambda message: message.seq)


def _original(connection: Connection, source: Source) -> Passage:
    """With its calls and their results, which search leaves out and a note may well be about."""
    thread = threads.get(connection, source.thread_id)
    messages = [
        RecalledMessage(source.message_id, source.seq, one.speaker, timestamp(one.at), text, is_match=True)
        for one in transcript.step_at(connection, thread, source.seq)
        for text in [excerpt(transcript.text_in(one.message), _MATCH_CHARS)]
    ]
    return Passage(thread.id, thread.title, messages)


def _shown(hit: Hit, text: str, *, is_match: bool = False) -> RecalledMessage:
    return RecalledMessage(hit.message_id, hit.seq, hit.role, timestamp(hit.at), text, is_match)


def _near_words(text: str, query: str, chars: int) -> str:
    """Of a long message, the part around the query's longest word."""
    if len(text) <= chars:
        return text
    lowered, words = text.lower(), sorted(re.findall(r"\w+", query.lower()), key=len, reverse=True)
    place = next((found for word in words[:10] if (found := lowered.find(word)) >= 0), 0)
    start = max(min(place - chars // 3, len(text) - chars), 0)
    return f"{'…' if start else ''}{text[start : start + chars]}{'…' if start + chars < len(text) else ''}"

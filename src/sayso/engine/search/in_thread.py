"""Finding text in one thread, as a browser finds it in a page. It reads the journal, and needs no index."""

from functools import partial

import regex
from sqlalchemy import Connection

from sayso.engine.durable.folding import Span, living_spans, spans_before
from sayso.engine.search.matches import MessageMatch
from sayso.engine.search.snippets import match_of, pattern_of_text
from sayso.store.runs import Thread
from sayso.store.search_messages import messages_in
from sayso.store.search_terms import fold
from sayso.store.store import Store

# Runs read through the same few connections, so a long thread is read in turns.
_CHARS_AT_ONCE = 200_000
_CHARS_FOR_A_ROW = 200


async def find_in(
    store: Store, thread: Thread, query: str, before: int | None, limit: int
) -> list[MessageMatch]:
    """Newest first."""
    pattern, found = pattern_of_text(query), list[MessageMatch]()
    spans = await store.read(partial(living_spans, thread=thread, until=thread.last_seq))
    before = before or thread.last_seq + 1
    while pattern and before and len(found) < limit:
        earlier = spans_before(spans, before)
        matches, before = await store.read(partial(_read_back, thread, earlier, pattern, limit - len(found)))
        found += matches
    return found


def _read_back(
    thread: Thread,
    spans: list[Span],
    pattern: regex.Pattern[str],
    limit: int,
    connection: Connection,
) -> tuple[list[MessageMatch], int | None]:
    """With the event that it stopped at, unless it reached the beginning."""
    matches, chars = [], 0
    for message in messages_in(connection, thread, spans, backwards=True):
        if pattern.search(fold(message.text)):
            matches.append(match_of(message, pattern))
        if (chars := chars + len(message.text) + _CHARS_FOR_A_ROW) > _CHARS_AT_ONCE or len(matches) == limit:
            return matches, message.seq
    return matches, None

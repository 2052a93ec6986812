"""Answering a query from both indexes."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from sayso.engine.chores.pace import Pace
from sayso.engine.search.fusion import fuse
from sayso.engine.search.keyword_index import KeywordIndex
from sayso.engine.search.matches import Found, MessageMatch
from sayso.engine.search.reading import Reader
from sayso.engine.search.snippets import match_of, pattern_of_words
from sayso.store import fulltext
from sayso.store.news import News
from sayso.store.runs import Thread
from sayso.store.search_entries import TITLE, scope_of
from sayso.store.search_messages import Hit
from sayso.store.search_places import Place, Within
from sayso.store.search_terms import phrases_of, telling_phrases_of
from sayso.store.store import Store

if TYPE_CHECKING:
    from sayso.engine.search.meaning import Meaning, Nearby
    from sayso.engine.search.nearest import Near
    from sayso.providers.embeddings.base import Embedder

_CATCH_UP_SECONDS = 1


class Finder:
    def __init__(self, store: Store, embedder: "Embedder | None") -> None:
        self._store = store
        self._pace = Pace()
        self._keywords = KeywordIndex(store)
        self._meaning: Meaning | None = None
        if embedder:
            from sayso.engine.search import meaning

            self._meaning = meaning.Meaning(store, embedder)

    def follow(self) -> None:
        """From now on. It has to be called on the event loop."""
        self._store.after_any_commit.append(self._notice)
        self._keywords.follow()

    def _notice(self, news: News) -> None:
        if news.facts:
            self._pace.stir()
        for thread in news.deleted_threads:
            if self._meaning:
                for titles in (False, True):
                    self._meaning.nearest.forget(scope_of(thread.tenant, thread.owner, titles=titles))

    async def keep_index(self) -> None:
        self._keywords.sweep_all()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._pace.keep_up(self._keywords.wanted, self._keywords.step))
            if self._meaning:
                self._keywords.grown.set()
                tasks.create_task(self._pace.keep_up(self._keywords.grown, self._meaning.index.step))

    async def messages(
        self,
        tenant: str,
        owner: str,
        query: str,
        thread_id: str | None,
        without_threads: Collection[str],
        limit: int,
        *,
        in_a_hurry: bool,
    ) -> list[Hit]:
        if not in_a_hurry:
            await self._keywords.catch_up(tenant, owner, _CATCH_UP_SECONDS)
        within = Within(scope_of(tenant, owner), thread_id, without_threads)

        def by_keyword(connection: Connection) -> list[Place]:
            places = fulltext.having_all(connection, within, phrases_of(query))
            if len(places) < limit:
                places += fulltext.having_some(connection, within, telling_phrases_of(query))
            return places

        places, (near, _) = await asyncio.gather(
            self._store.read(by_keyword), self._near(query, [within], in_a_hurry=in_a_hurry)
        )

        def read(connection: Connection) -> list[Hit]:
            reader = Reader(connection, tenant, owner)
            ranked = fuse(places, (one.place for one in near or ()))
            return list(islice(filter(None, (reader.message(*place) for place in ranked)), limit))

        return await self._store.read(read)

    async def threads(self, tenant: str, owner: str, query: str, limit: int) -> Found:
        is_complete = await self._keywords.catch_up(tenant, owner, _CATCH_UP_SECONDS)
        scopes = [Within(scope_of(tenant, owner, titles=titles)) for titles in (True, False)]
        (titles, messages), (near, is_embedded) = await asyncio.gather(
            self._store.read(partial(_by_keyword, query, scopes)), self._near(query, scopes, in_a_hurry=False)
        )
        hits = await self._store.read(
            lambda c: _best_of_each_thread(
                Reader(c, tenant, owner), query, titles, messages, near or [], limit
            )
        )
        return Found(hits, near is not None, is_complete and is_embedded)

    async def _near(
        self, query: str, scopes: list[Within], *, in_a_hurry: bool
    ) -> "Nearby | tuple[None, bool]":
        return (
            await self._meaning.near(query, scopes, in_a_hurry=in_a_hurry) if self._meaning else (None, True)
        )


def _by_keyword(query: str, scopes: list[Within], connection: Connection) -> list[list[Place]]:
    """Texts with some of the words count only where none has them all."""
    found = [fulltext.having_all(connection, within, phrases_of(query)) for within in scopes]
    if any(found):
        return found
    return [fulltext.having_some(connection, within, telling_phrases_of(query)) for within in scopes]


def _best_of_each_thread(
    reader: Reader, query: str, titles: list[Place], messages: list[Place], near: "list[Near]", limit: int
) -> list[tuple[Thread, MessageMatch | None]]:
    with_title, with_words = _by_thread(titles), _by_thread(messages)
    with_meaning = _by_thread(one.place for one in near)
    starts, words = {one.place: one.start for one in reversed(near)}, pattern_of_words(query)
    found: list[tuple[Thread, MessageMatch | None]] = []
    for thread_id in fuse(with_title, with_words, with_meaning):
        by_keyword, by_meaning = with_words[thread_id], with_meaning[thread_id]
        # Of a thread's messages, one that has the words shows best why the thread was found.
        seqs = [*fuse(by_keyword, (seq for seq in by_meaning if seq in by_keyword)), *by_meaning]
        standing = filter(None, (reader.message(thread_id, seq) for seq in seqs))
        message, thread = next(standing, None), reader.thread(thread_id)
        if thread and message:
            start = starts.get((thread_id, message.seq), 0)
            found.append((thread, match_of(message, words if message.seq in by_keyword else None, start)))
        elif thread and (thread_id in with_title or TITLE in by_meaning):
            found.append((thread, None))
        if len(found) == limit:
            break
    return found


def _by_thread(places: Iterable[Place]) -> defaultdict[str, list[int]]:
    """Threads and their events keep their order."""
    seqs = defaultdict[str, list[int]](list)
    for thread_id, seq in places:
        seqs[thread_id].append(seq)
    return seqs

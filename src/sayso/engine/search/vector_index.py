"""Embedding what the keyword index holds, and embedding it again for another model."""

from functools import partial

from sqlalchemy import Connection

from sayso.engine.search.vectoriser import Vectoriser
from sayso.providers.embeddings.base import Embedder, EmbeddingError
from sayso.store import search_vectors
from sayso.store.runs import threads
from sayso.store.search_entries import TITLE
from sayso.store.search_messages import message_at
from sayso.store.search_vectors import Entry, Passage
from sayso.store.store import Store

# Small models are trained on about 128 tokens, and one vector blurs more than that.
_PASSAGE_CHARS = 600
_MAX_PASSAGES = 32

_Piece = tuple[Entry, int, str]


class VectorIndex:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self.vectoriser = Vectoriser(embedder)
        self.fault: str | None = None
        self._store = store
        self._batch_size = embedder.batch_size

    async def step(self) -> bool:
        """One batch. False if nothing is left."""
        try:
            has_worked = await self._embed_batch()
        except EmbeddingError as error:
            self.fault = str(error)
            raise
        self.fault = None
        return has_worked

    async def _embed_batch(self) -> bool:
        space = await self.vectoriser.find_space()
        pieces = await self._store.read(partial(_next_pieces, space=space, count=self._batch_size))
        if not pieces:
            return False
        embedded: dict[Entry, list[Passage]] = {entry: [] for entry, _, _ in pieces}
        worded = [one for one in pieces if one[2].strip()]
        vectors = await self.vectoriser.embed([text for _, _, text in worded], space)
        for (entry, start, _), one in zip(worded, vectors, strict=True):
            if one:
                embedded[entry].append(Passage(start, one.sketch, one.vector))
        await self._store.transact(lambda tx: search_vectors.put(tx.connection, space, embedded))
        return True


def _next_pieces(connection: Connection, space: str, count: int) -> list[_Piece]:
    pieces: list[_Piece] = []
    for entry in search_vectors.unembedded(connection, space, count):
        thread = threads.get(connection, entry.thread_id)
        message = message_at(connection, thread, entry.seq)
        text = thread.title if entry.seq == TITLE else message.text if message else ""
        pieces += [(entry, start, passage) for start, passage in passages_of(text)]
        if len(pieces) >= count:
            break
    return pieces


def passages_of(text: str) -> list[tuple[int, str]]:
    """At least one, each with its start. They end at a line, a sentence or a word where they can."""
    passages: list[tuple[int, str]] = []
    start = 0
    while not passages or (start < len(text) and len(passages) < _MAX_PASSAGES):
        end = start + _PASSAGE_CHARS
        if end < len(text):
            breaks = (text.rfind(mark, start + _PASSAGE_CHARS // 2, end) for mark in ("\n", ". ", "。", " "))
            end = next((found + 1 for found in breaks if found >= 0), end)
        passages.append((start, text[start:end]))
        start = end
    return passages

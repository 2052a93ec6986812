"""Embedding passages in the background, and finding those nearest to a query."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np
from sqlalchemy import Connection

from sayso.engine.chores.pace import Pace
from sayso.engine.knowledge.findings import MODEL_FAULT, SPACE, Findings
from sayso.engine.search.nearest import COMPARED_EXACTLY, similarities_to, sketch_of, space_of
from sayso.engine.search.vectoriser import Vectoriser
from sayso.providers.embeddings.base import Embedder, EmbeddingError, Vectors
from sayso.store import knowledge_passages
from sayso.store.knowledge_documents import Shelf
from sayso.store.store import Store, Transaction
from sayso.telemetry.redaction import redact

_QUERY_SECONDS = 5
_MAX_SKETCHES = 200_000


class Meaning:
    def __init__(
        self,
        store: Store,
        embedder: Embedder,
        findings: Findings,
        grown: asyncio.Event,
        tell: Callable[[Shelf], None],
    ) -> None:
        self._vectoriser = Vectoriser(embedder)
        self._store = store
        self._embedder = embedder
        self._findings = findings
        self._grown = grown
        self._tell = tell
        self._pace = Pace()
        store.after_any_commit.append(lambda news: self._pace.stir() if news.facts else None)

    async def keep_up(self) -> None:
        self._grown.set()
        await self._pace.keep_up(self._grown, self._step)

    async def nearest(self, query: str, scopes: Collection[str], limit: int) -> list[int] | None:
        """The ids of passages, or None without an answer in time."""
        try:
            async with asyncio.timeout(_QUERY_SECONDS):
                vector = await self._embedder.embed_query(query)
        except (EmbeddingError, TimeoutError):
            return None
        if (space := space_of(self._embedder, vector)) != self._vectoriser.space:
            self._vectoriser.space = space
            self._grown.set()
        similar = await self._store.read(partial(_compare, vector, space, scopes))
        return [one for similarity, one in similar[:limit] if similarity >= self._embedder.min_similarity]

    async def _step(self) -> bool:
        try:
            has_worked = await self._embed_some()
        except EmbeddingError as error:
            await self._findings.note(MODEL_FAULT, redact(str(error)))
            raise
        await self._findings.note(MODEL_FAULT, None)
        return has_worked

    async def _embed_some(self) -> bool:
        space = await self._vectoriser.find_space()
        await self._findings.note(SPACE, space)
        batch = await self._store.read(
            partial(knowledge_passages.unembedded, space=space, limit=self._embedder.batch_size)
        )
        if not batch:
            return False
        vectors = await self._vectoriser.embed([one.text for one in batch], space)

        def record(transaction: Transaction) -> None:
            for one, embedded in zip(batch, vectors, strict=True):
                sketch, vector = embedded or (None, None)
                knowledge_passages.put_vector(transaction.connection, one.id, space, sketch, vector)

        await self._store.transact(record)
        for shelf in {one.shelf for one in batch}:
            self._tell(shelf)
        return True


def _compare(
    vector: Vectors, space: str, scopes: Collection[str], connection: Connection
) -> list[tuple[float, int]]:
    """Nearest first. The sketches pick the vectors that are worth reading."""
    sketch = sketch_of(vector)
    ids = knowledge_passages.nearest_ids(connection, space, scopes, sketch, COMPARED_EXACTLY)
    if ids is None:
        ids = _nearest_ids(connection, space, scopes, sketch)
    near = knowledge_passages.vectors(connection, ids)
    similarities = similarities_to(vector, [row[1] for row in near])
    return sorted(zip(similarities, (row[0] for row in near), strict=True), reverse=True)


def _nearest_ids(connection: Connection, space: str, scopes: Collection[str], sketch: bytes) -> Sequence[int]:
    """Sketches are small enough to read them all."""
    if not (rows := knowledge_passages.sketches(connection, space, scopes, _MAX_SKETCHES)):
        return []
    sketches = np.frombuffer(b"".join(row[1] for row in rows), np.uint64).reshape(len(rows), -1)
    distances = np.bitwise_count(sketches ^ np.frombuffer(sketch, np.uint64)).sum(axis=1)
    return [rows[one][0] for one in np.argsort(distances)[:COMPARED_EXACTLY]]

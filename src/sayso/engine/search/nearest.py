"""Finding the passages nearest to a vector.

Memory holds only a sketch of each vector, the signs of its numbers. The passages whose sketches differ least
from the query's are then read from the database and compared exactly. With pgvector the database picks those
passages, and memory holds nothing.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from sayso.providers.embeddings.base import Embedder, Vectors
from sayso.store import search_vectors
from sayso.store.search_places import Place, Within
from sayso.store.store import Store

_MAX_BYTES = 64 * 1024 * 1024
_MAX_SCOPES = 1000
_LOADED_AT_ONCE = 2000
COMPARED_EXACTLY = 300
_NO_ID_IS_HIGHER = 2**62


def space_of(embedder: Embedder, vector: Vectors) -> str:
    return f"{embedder.name} {len(vector)}"


def sketch_of(vector: Vectors) -> bytes:
    signs = np.packbits(vector > 0).tobytes()
    return signs + bytes(-len(signs) % 8)


def stored(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def similarities_to(vector: Vectors, stored_vectors: list[bytes]) -> list[float]:
    others = np.frombuffer(b"".join(stored_vectors), "<f2").reshape(-1, len(vector))
    # Unlike `@`, this wakes no pool of threads.
    similarities: list[float] = np.einsum("ij,j->i", others.astype(np.float32), vector).tolist()
    return similarities


@dataclass(frozen=True, slots=True)
class Near:
    place: Place
    start: int
    similarity: float


# A column for each passage, newest first: its id, the hash of its thread's id, and then its sketch.
_Sketches = NDArray[np.int64]
_ID, _THREAD, _SIGNS = 0, 1, slice(2, None)


class Nearest:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self._store = store
        self._embedder = embedder
        self._held: dict[tuple[str, str], _Sketches] = {}
        """By scope and space, least recently used first."""
        self._loading: dict[tuple[str, str], asyncio.Task[_Sketches]] = {}

    @property
    def _bytes_held(self) -> int:
        return sum(one.nbytes for one in self._held.values())

    def forget(self, scope: str) -> None:
        self._held = {key: one for key, one in self._held.items() if key[0] != scope}

    async def to(self, vector: Vectors, within: Within) -> list[Near]:
        """Nearest first."""
        near = None
        space = space_of(self._embedder, vector)
        if self._store.bus:
            near = await self._store.read(partial(_ask_database, vector, space, within))
        if near is None:
            near = await self._from_memory(vector, space, within)
        return [one for one in near if one.similarity >= self._embedder.min_similarity]

    async def _from_memory(self, vector: Vectors, space: str, within: Within) -> list[Near]:
        sketch, key = np.frombuffer(sketch_of(vector), np.int64), (within.scope, space)
        if key not in self._loading:
            self._loading[key] = asyncio.create_task(self._load(key, len(sketch)))
        # A caller that gives up leaves the loading to go on, for the next one.
        sketches = await asyncio.shield(self._loading[key])
        if not sketches.size:
            return []
        return await self._store.read(partial(_compare, sketches, sketch, vector, within))

    async def _load(self, key: tuple[str, str], words: int) -> _Sketches:
        """Only what is newer than the sketches already held. Past the bound, the oldest are left out."""
        try:
            held = self._held.get(key, np.empty((words + 2, 0), np.int64))
            most = _MAX_BYTES // (held.itemsize * len(held))
            after, before = int(held[_ID, 0]) if held.size else 0, _NO_ID_IS_HIGHER
            pages: list[_Sketches] = []
            while len(pages) * _LOADED_AT_ONCE < most:
                if (page := await self._store.read(partial(_page, key, after, before))) is None:
                    break
                pages.append(page)
                before = int(page[_ID, -1])
                if page.shape[1] < _LOADED_AT_ONCE:
                    break
            if pages:
                held = await asyncio.to_thread(_joined, [*pages, held], most)
            self._held.pop(key, None)
            self._held[key] = held
            while len(self._held) > _MAX_SCOPES or (pages and self._bytes_held > _MAX_BYTES):
                del self._held[next(iter(self._held))]
            return held
        finally:
            del self._loading[key]


def _joined(pages: list[_Sketches], most: int) -> _Sketches:
    return np.ascontiguousarray(np.concatenate(pages, axis=1)[:, :most])


def _page(key: tuple[str, str], after: int, before: int, connection: Connection) -> _Sketches | None:
    rows = search_vectors.sketches(connection, *key, after=after, before=before, limit=_LOADED_AT_ONCE)
    if not rows:
        return None
    signs = np.frombuffer(b"".join(row["sketch"] for row in rows), np.int64).reshape(len(rows), -1)
    names = np.array([[row["id"] for row in rows], [hash(row["thread_id"]) for row in rows]], np.int64)
    return np.ascontiguousarray(np.vstack([names, signs.T]))


def _compare(
    sketches: _Sketches, sketch: NDArray[np.int64], vector: Vectors, within: Within, connection: Connection
) -> list[Near]:
    if within.thread_id:
        sketches = sketches[:, sketches[_THREAD] == hash(within.thread_id)]
    distances = np.zeros(sketches.shape[1], np.uint16)
    for signs, word in zip(sketches[_SIGNS], sketch, strict=True):
        distances += np.bitwise_count((signs ^ word).view(np.uint64))
    ids = sketches[_ID]
    if within.without_threads:
        allowed = ~np.isin(sketches[_THREAD], [hash(one) for one in within.without_threads])
        ids, distances = ids[allowed], distances[allowed]
    if len(ids) > COMPARED_EXACTLY:
        ids = ids[np.argpartition(distances, COMPARED_EXACTLY)[:COMPARED_EXACTLY]]
    return _ranked(vector, search_vectors.vectors(connection, ids.tolist()))


def _ask_database(vector: Vectors, space: str, within: Within, connection: Connection) -> list[Near] | None:
    rows = search_vectors.nearest_vectors(connection, within, space, sketch_of(vector), COMPARED_EXACTLY)
    return None if rows is None else _ranked(vector, rows)


def _ranked(vector: Vectors, rows: Sequence[search_vectors.Stored]) -> list[Near]:
    if not rows:
        return []
    similarities = similarities_to(vector, [row[3] for row in rows])
    near = [Near((row[0], row[1]), row[2], one) for row, one in zip(rows, similarities, strict=True)]
    return sorted(near, key=lambda one: -one.similarity)

"""Search by meaning, which gives way to keywords when the model is slow or down."""

import asyncio
import time
from functools import partial
from typing import NamedTuple

from sayso.engine.search.nearest import Near, Nearest, space_of
from sayso.engine.search.vector_index import VectorIndex
from sayso.providers.embeddings.base import Embedder, EmbeddingError
from sayso.store import search_vectors
from sayso.store.search_places import Within
from sayso.store.store import Store

_SECONDS = 5
_SECONDS_IN_A_HURRY = 1
_SECONDS_AVOIDED = 30


class Nearby(NamedTuple):
    found: list[Near] | None
    """Nearest first, or None without an answer in time."""
    is_complete: bool
    """False if a search a little later may find more."""


class Meaning:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self.index = VectorIndex(store, embedder)
        self.nearest = Nearest(store, embedder)
        self._store = store
        self._embedder = embedder
        self._avoided_until = 0.0
        """A model that hangs must not cost every turn the wait."""

    async def near(self, query: str, scopes: list[Within], *, in_a_hurry: bool) -> Nearby:
        # The index is the first to ask the model, but only in the replica that keeps it.
        keeps_index = self._store.presence.leads
        is_stuck = keeps_index and self.index.fault is not None
        if (keeps_index and self.index.vectoriser.space is None) or (
            in_a_hurry and time.monotonic() < self._avoided_until
        ):
            return Nearby(None, is_stuck)
        vector = None
        try:
            async with asyncio.timeout(_SECONDS_IN_A_HURRY if in_a_hurry else _SECONDS):
                vector = await self._embedder.embed_query(query)
                waiting = partial(search_vectors.unembedded, space=space_of(self._embedder, vector), limit=1)
                unembedded = [] if is_stuck or in_a_hurry else await self._store.read(waiting)
                found = [one for within in scopes for one in await self.nearest.to(vector, within)]
        except EmbeddingError:
            return Nearby(None, True)
        except TimeoutError:
            if vector is None:
                self._avoided_until = time.monotonic() + _SECONDS_AVOIDED
            return Nearby(None, is_stuck)
        return Nearby(sorted(found, key=lambda one: -one.similarity), not unembedded)

"""Embedding texts for an index, of messages or of documents."""

from typing import NamedTuple

from sayso.engine.search.nearest import sketch_of, space_of, stored
from sayso.providers.embeddings.base import Embedder, EmbeddingError


class Embedded(NamedTuple):
    sketch: bytes
    vector: bytes


class Vectoriser:
    """It notices when the model behind a name has changed."""

    def __init__(self, embedder: Embedder) -> None:
        self.space: str | None = None
        """Known once the model has answered."""
        self._embedder = embedder

    async def find_space(self) -> str:
        if self.space is None:
            self.space = space_of(self._embedder, await self._embedder.embed_query("How long is a vector?"))
        return self.space

    async def embed(self, texts: list[str], space: str) -> list[Embedded | None]:
        """None for a text that the model refuses, which is left to keywords."""
        embedder = self._embedder
        vectors = await embedder.embed_each(texts)
        if any(one is not None and space_of(embedder, one) != space for one in vectors):
            self.space = None
            raise EmbeddingError(f"{embedder.name} gives vectors of changing size. Check embeddings.model.")
        return [None if one is None else Embedded(sketch_of(one), stored(one)) for one in vectors]

"""An OpenAI-compatible `/embeddings` endpoint."""

import asyncio

import aiohttp
import msgspec
import numpy as np

from sayso.config.endpoint_settings import Endpoint
from sayso.providers.embeddings.base import Embedder, EmbeddingError, TextRefusedError, Vectors
from sayso.providers.transport import Route, read_up_to
from sayso.telemetry.redaction import redacted_start

_BATCH_SIZE = 32
_TIMEOUT_SECONDS = 60
_MAX_ANSWER_BYTES = 16 * 1024 * 1024
_QUOTED_CHARS = 300


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Answer(msgspec.Struct):
    data: list[_Embedding]


class EndpointEmbedder(Embedder):
    def __init__(self, endpoint: Endpoint, min_similarity: float) -> None:
        super().__init__(endpoint.model, min_similarity, _BATCH_SIZE)
        self._route = Route(endpoint.base_url, "/embeddings", endpoint.api_key)
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=self._route.headers,
        )

    async def close(self) -> None:
        await self._session.close()

    async def _embed(self, texts: list[str], *, is_query: bool) -> Vectors:
        status, body = await self._post({"model": self.name, "input": texts})
        if status != 200:
            said = redacted_start(body.decode(errors="replace"), _QUOTED_CHARS)
            raise (TextRefusedError if status in (400, 413, 422) else EmbeddingError)(
                f"The embeddings endpoint answered {status}: {said}. Check embeddings.model and apiKey."
            )
        try:
            return _vectors_in(body) if is_query else await asyncio.to_thread(_vectors_in, body)
        except (msgspec.DecodeError, ValueError):
            raise EmbeddingError(
                "The embeddings endpoint's answer holds no vectors. Check embeddings.baseUrl."
            ) from None

    async def _post(self, request: object) -> tuple[int, bytes]:
        try:
            async with self._session.post(
                self._route.url, json=request, allow_redirects=False, proxy=self._route.proxy
            ) as response:
                return response.status, await read_up_to(response.content, _MAX_ANSWER_BYTES)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # The library's own text can hold the request's headers.
            raise EmbeddingError(
                f"The embeddings endpoint {self._route.url.origin()} cannot be reached "
                f"({type(error).__name__}). Start it, or correct embeddings.baseUrl."
            ) from None


def _vectors_in(body: bytes) -> Vectors:
    data = sorted(msgspec.json.decode(body, type=_Answer).data, key=lambda one: one.index)
    return np.array([one.embedding for one in data], np.float32)

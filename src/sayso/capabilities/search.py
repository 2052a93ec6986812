"""Search over threads. By keyword it needs no key; `embeddings` adds search by meaning."""

import asyncio
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sayso.capabilities.wiring import Wiring
from sayso.config.embedding_settings import EmbeddingSettings
from sayso.engine.search.service import Search
from sayso.errors import StartupError, missing_extra, no_build_of
from sayso.store.store import Store
from sayso.telemetry.logs import log

if TYPE_CHECKING:
    from sayso.providers.embeddings.base import Embedder


async def wire(wiring: Wiring) -> None:
    opened, embedder = wiring.opened, None
    if settings := wiring.settings.embeddings:
        embedder = await _open_embedder(settings, wiring.beside)
        wiring.resources.push_async_callback(embedder.close)
        opened.checks[f"embeddings {embedder.name}"] = embedder.fault
        if wiring.store.bus:
            opened.recoveries.append(partial(_seek_pgvector, wiring.store))
    search = opened.search = Search(wiring.store, embedder)
    opened.chores.append(lambda _: search.keep_index())


async def _seek_pgvector(store: Store) -> None:
    from sayso.store.postgres import pgvector

    is_there = await store.transact(lambda transaction: pgvector.install(transaction.connection))
    log.info("search by meaning is ready", pgvector=is_there)


async def _open_embedder(settings: EmbeddingSettings, beside: Path) -> "Embedder":
    if not all(map(find_spec, ["numpy"] if settings.endpoints else ["numpy", "fastembed"])):
        if find_spec("numpy") and sys.version_info >= (3, 15):
            raise StartupError(f"A local embedding model {no_build_of('fastembed')}.")
        raise missing_extra("search", "`embeddings`")
    for endpoint in settings.endpoints:
        from sayso.providers.embeddings.endpoint import EndpointEmbedder

        return EndpointEmbedder(endpoint, settings.min_similarity)
    from sayso.providers.embeddings.local import LocalEmbedder

    folder = beside / settings.path if settings.path else None
    if folder and not await asyncio.to_thread(folder.is_dir):
        raise StartupError(f"embeddings.path is {folder}, which is no folder. Correct it, or remove it.")
    return LocalEmbedder(settings.model, folder, settings.min_similarity)

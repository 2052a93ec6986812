"""The knowledge collections, as the tool and the API use them."""

import asyncio
import contextvars
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote

from sqlalchemy import Connection

from sayso.config.knowledge_settings import KnowledgeSettings
from sayso.engine.knowledge import uploads
from sayso.engine.knowledge.announcer import Announcer
from sayso.engine.knowledge.findings import MODEL_FAULT, SPACE, Findings, Known, folder_fault
from sayso.engine.knowledge.folder import Folder, hash_of
from sayso.engine.knowledge.indexer import Indexer
from sayso.engine.knowledge.writing import remove_passages
from sayso.engine.search.fusion import fuse
from sayso.engine.sources import Citable, Sources
from sayso.errors import not_found
from sayso.store import knowledge_documents, knowledge_passages, knowledge_words
from sayso.store.knowledge_documents import SHARED, Document, Shelf, Tally, documents
from sayso.store.knowledge_passages import StoredPassage
from sayso.store.store import Store, Transaction
from sayso.telemetry.redaction import redact
from sayso.tools.base import Site
from sayso.tools.builtin.marking import counted
from sayso.tools.builtin.search_knowledge import FoundPassage, FoundPassages

if TYPE_CHECKING:
    from sayso.engine.knowledge.meaning import Meaning
    from sayso.providers.embeddings.base import Embedder

_FIRST_PASS_SECONDS = 20
_SECONDS_BETWEEN_LOOKS = 0.1
_CANDIDATES = 50


@dataclass(frozen=True, slots=True)
class Standing:
    tally: Tally
    embedded: int | None
    """None without `embeddings`."""
    is_indexing: bool
    fault: str | None


class Knowledge:
    def __init__(
        self,
        settings: KnowledgeSettings,
        folders: Mapping[str, Folder],
        store: Store,
        embedder: "Embedder | None",
    ) -> None:
        self.settings = settings
        self._store = store
        self._sources = Sources(store)
        self._announcer = Announcer(settings, store)
        self._findings = Findings(store)
        self._indexer = Indexer(settings, folders, store, self._findings, self._announcer)
        self._indexing: asyncio.Task[None] | None = None
        self._patient_until: float | None = None
        """None until a server has started, or a command has searched."""
        self._meaning: Meaning | None = None
        if embedder:
            from sayso.engine.knowledge import meaning

            self._meaning = meaning.Meaning(
                store, embedder, self._findings, self._indexer.grown, self._announcer.tell
            )

    async def begin_serving(self) -> None:
        self._patient_until = time.monotonic() + _FIRST_PASS_SECONDS
        if self._store.bus:
            await self._findings.share()

    async def lead(self) -> None:
        """Of the replicas, only the one that leads keeps the index."""
        indexing = self._start_indexing()
        try:
            await self._indexer.forget_other_folders()
            await asyncio.shield(indexing)
        finally:
            await self.close()

    async def close(self) -> None:
        if self._indexing:
            if not self._indexing.cancelling():
                self._indexing.cancel()
            await asyncio.wait([self._indexing])

    def names_for(self, tenant: str) -> list[str]:
        return [name for name, one in self.settings.collections.items() if one.is_open_to(tenant)]

    def shelf_for(self, tenant: str, name: str) -> Shelf:
        """Every read and change of a collection starts here, so none can forget the tenant."""
        if name not in self.names_for(tenant):
            raise not_found("collection")
        return Shelf(name, tenant if self.settings.collections[name].uploads else SHARED)

    async def search(self, site: Site, names: list[str], query: str, limit: int) -> FoundPassages:
        shelves = [self.shelf_for(site.tenant, name) for name in names]
        await self._first_pass(site.tenant)
        scopes, notes = await self._store.read(partial(self._state_of, shelves))
        rankings = [
            await self._store.read(
                partial(knowledge_words.best_matches, scopes=scopes, query=query, limit=_CANDIDATES)
            )
        ]
        if self._meaning:
            if (near := await self._meaning.nearest(query, scopes, _CANDIDATES)) is None:
                notes.append("The embedding model did not answer, so this search was by keyword only.")
            else:
                rankings.append(near)
        scores = fuse(*rankings)
        [best] = fuse(*(["first everywhere"] for _ in rankings)).values()
        stored = await self._store.read(partial(knowledge_passages.among, ids=list(scores)[:limit]))
        found = {one: _citable(stored[one]) for one in scores if one in stored}
        source_ids = await self._sources.note_all(site, list(found.values()))
        passages = [
            FoundPassage(
                source_id, one.title, one.uri, one.location, one.passage, round(scores[key] / best, 3)
            )
            for source_id, (key, one) in zip(source_ids, found.items(), strict=True)
        ]
        return FoundPassages(passages, notes)

    def standing_of(self, connection: Connection, shelf: Shelf) -> Standing:
        tally, known = knowledge_documents.tally(connection, shelf), self._findings.known(connection)
        is_indexing = "pending" in tally.documents or not _is_scanned(shelf, known)
        fault, embedded = known.get(folder_fault(shelf.collection)), None
        if self._meaning:
            space, model_fault = known.get(SPACE), known.get(MODEL_FAULT)
            embedded = knowledge_passages.count_embedded(connection, space, shelf.scope) if space else 0
            if embedded < tally.passages:
                is_indexing, fault = is_indexing or not model_fault, fault or model_fault
        return Standing(tally, embedded, is_indexing, fault)

    async def upload(self, shelf: Shelf, filename: str, data: bytes, user: str) -> Document:
        name, content_hash = await asyncio.to_thread(lambda: (uploads.checked_name(filename), hash_of(data)))
        room = self.settings.max_upload_bytes
        return await self._store.transact(
            lambda transaction: uploads.put(transaction, shelf, name, data, content_hash, user, room),
            partial(self._notice, shelf),
        )

    async def delete(self, shelf: Shelf, document_id: str) -> None:
        which = shelf.holds & (documents.c.id == document_id)

        def remove(transaction: Transaction) -> None:
            if not documents.where(transaction.connection, which):
                raise not_found("document")
            knowledge_documents.remove(transaction.connection, document_id)

        await remove_passages(self._store, which)
        await self._store.transact(remove, partial(self._notice, shelf))

    async def reindex(self, shelf: Shelf) -> None:
        await self._store.transact(
            lambda transaction: knowledge_documents.read_again(transaction.connection, shelf.holds),
            partial(self._notice, shelf),
        )

    def _notice(self, shelf: Shelf, _: Transaction) -> None:
        self._announcer.tell(shelf)
        self._indexer.wake(to_scan=shelf.tenant == SHARED)

    def _start_indexing(self) -> asyncio.Task[None]:
        self._indexing = asyncio.create_task(self._keep_index(), context=contextvars.Context())
        return self._indexing

    async def _keep_index(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._indexer.keep_up())
            if self._meaning:
                tasks.create_task(self._meaning.keep_up())

    async def _first_pass(self, tenant: str) -> None:
        """A command that is no server keeps the index itself, from its first search on."""
        if self._patient_until is None:
            self._patient_until = time.monotonic() + _FIRST_PASS_SECONDS
            self._start_indexing()
        shelves = [self.shelf_for(tenant, name) for name in self.names_for(tenant)]

        def is_indexing(connection: Connection) -> bool:
            return any(self.standing_of(connection, shelf).is_indexing for shelf in shelves)

        while time.monotonic() < self._patient_until and await self._store.read(is_indexing):  # noqa: ASYNC110
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    def _state_of(self, shelves: list[Shelf], connection: Connection) -> tuple[list[str], list[str]]:
        """The scopes that can be searched, and what is missing from them."""
        known, gaps = self._findings.known(connection), []
        for shelf in shelves:
            if not _is_scanned(shelf, known):
                gaps.append(f"The collection {shelf.collection} is still being scanned, and was left out.")
            elif fault := known.get(folder_fault(shelf.collection)):
                gaps.append(f"The collection {shelf.collection} is incomplete. {fault}")
            elif waiting := knowledge_documents.count_pending(connection, shelf):
                gaps.append(
                    f"The collection {shelf.collection} has {counted(waiting, 'document')} yet to be read."
                )
        return [shelf.scope for shelf in shelves if _is_scanned(shelf, known)], gaps


def _is_scanned(shelf: Shelf, known: Known) -> bool:
    """Until then, the index may hold what has since been removed or excluded."""
    return shelf.tenant != SHARED or folder_fault(shelf.collection) in known


def _citable(one: StoredPassage) -> Citable:
    """A secret may have become known since the passage was indexed."""
    uri = f"knowledge://{one.collection}/{quote(one.name)}"
    return Citable(redact(one.title), uri, one.location and redact(one.location), redact(one.text))

"""Keeping the index in step with folders and uploads. What is left to do is in the database."""

import asyncio
import threading
from collections.abc import Mapping
from functools import partial
from itertools import islice
from pathlib import PurePosixPath

from sqlalchemy import Connection

from sayso.config.knowledge_settings import KnowledgeSettings
from sayso.engine.chores.bell import Bell
from sayso.engine.chores.waiting import until_set
from sayso.engine.knowledge.announcer import Announcer
from sayso.engine.knowledge.findings import Findings, folder_fault
from sayso.engine.knowledge.folder import Folder, Found, Listing, hash_of, reason_for
from sayso.engine.knowledge.reading.formats import VERSION, Reading, UnreadableError, reads_pdf
from sayso.engine.knowledge.reading.reader import Reader
from sayso.engine.knowledge.writing import put_passages, remove_passages
from sayso.errors import SaysoError
from sayso.ids import new_id
from sayso.store import knowledge_documents
from sayso.store.knowledge_documents import SHARED, Document, Shelf, documents
from sayso.store.knowledge_passages import NewPassage
from sayso.store.search_terms import indexed
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import mark_of_configured_secrets, redact

_QUEUED = 50
_CHANGES_PER_COMMIT = 25
_SECONDS_BEFORE_A_RETRY = 5


class Indexer:
    def __init__(
        self,
        settings: KnowledgeSettings,
        folders: Mapping[str, Folder],
        store: Store,
        findings: Findings,
        announcer: Announcer,
    ) -> None:
        self.grown = asyncio.Event()
        self._settings = settings
        self._folders = folders
        self._store = store
        self._findings = findings
        self._announcer = announcer
        self._reader = Reader(settings.read_timeout)
        self._has_work, self._wants_scan = asyncio.Event(), asyncio.Event()
        self._listings: dict[str, Listing] = {}
        """Each folder as the database has it."""
        # Passages that were cut before a secret was configured may hold it in pieces.
        self._method = f"{VERSION} {mark_of_configured_secrets(store.chain.key)}"
        self._conditions = ""
        self._to_read = Bell(store, "knowledge to read", self._has_work.set)
        self._to_scan = Bell(store, "knowledge to scan", self._start_over)

    def wake(self, *, to_scan: bool) -> None:
        """In whichever replica it runs."""
        (self._to_scan if to_scan else self._to_read).ring()

    async def keep_up(self) -> None:
        """Scanning goes on beside reading, so that a removed file never waits for a slow one."""
        stopping, scanned = threading.Event(), asyncio.Event()
        self._start_over()
        try:
            await self._mark_outdated()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_scanning(stopping, scanned))
                tasks.create_task(self._keep_reading(scanned))
        finally:
            stopping.set()
            await self._reader.close()

    def _start_over(self) -> None:
        """Another process may have written to the index."""
        self._listings = {}
        for event in (self._has_work, self._wants_scan, self.grown):
            event.set()

    async def _mark_outdated(self) -> None:
        # A fault may be gone once there is more time, or pypdf.
        self._conditions = (
            f"{self._method} {self._settings.read_timeout} {await asyncio.to_thread(reads_pdf)}"
        )
        is_outdated = documents.c.read_with.not_in([self._method, self._conditions])
        await self._store.transact(lambda tx: knowledge_documents.read_again(tx.connection, is_outdated))

    async def forget_other_folders(self) -> None:
        """Uploads stay when their collection goes, since there may be no other copy."""
        gone = documents.c.tenant == SHARED, documents.c.collection.not_in(list(self._folders))
        while rows := await self._store.read(lambda c: documents.where(c, *gone, limit=_CHANGES_PER_COMMIT)):
            await remove_passages(self._store, documents.c.id.in_([row.id for row in rows]))
            await self._store.transact(partial(_remove_all, rows))

    async def _keep_scanning(self, stopping: threading.Event, scanned: asyncio.Event) -> None:
        while True:
            self._wants_scan.clear()
            for name, folder in self._folders.items():
                try:
                    await self._scan(name, folder, stopping)
                except Exception as error:
                    _complain(error)
            scanned.set()
            await until_set(self._wants_scan, self._settings.rescan_every)

    async def _scan(self, name: str, folder: Folder, stopping: threading.Event) -> None:
        listing, shelf = await asyncio.to_thread(folder.scan, stopping), Shelf(name, SHARED)
        # If it has to start over meanwhile, what this scan remembers goes with the old dict.
        if listing == (listings := self._listings).get(name):
            return
        listings.pop(name, None)
        changes = iter(await self._store.read(partial(_changes_in, shelf, listing)))
        while batch := list(islice(changes, _CHANGES_PER_COMMIT)):
            if gone := [path for path, found in batch if not (found and found.content_hash)]:
                await remove_passages(self._store, shelf.holds & documents.c.name.in_(gone))
            await self._store.transact(partial(_note_changes, shelf, batch))
            for path, found in batch:
                if found and found.fault and not found.is_skipped:
                    _warn_of(name, path, found.fault)
        if listing.fault:
            log.warning("a knowledge folder cannot be read in full", collection=name, reason=listing.fault)
        await self._findings.note(folder_fault(name), listing.fault)
        listings[name] = listing
        self._announcer.tell(shelf)
        self._has_work.set()

    async def _keep_reading(self, scanned: asyncio.Event) -> None:
        await scanned.wait()
        while True:
            self._has_work.clear()
            try:
                if await self._read_some():
                    continue
            except Exception as error:
                _complain(error)
                await self._reader.close()
                await asyncio.sleep(_SECONDS_BEFORE_A_RETRY)
                continue
            await self._reader.close()
            await self._has_work.wait()

    async def _read_some(self) -> bool:
        is_ours = (documents.c.tenant != SHARED) | documents.c.collection.in_(list(self._folders))
        queue = await self._store.read(partial(knowledge_documents.pending, which=is_ours, limit=_QUEUED))
        for document in queue:
            await self._read(document)
            if self._has_work.is_set():
                break
        return bool(queue)

    async def _read(self, document: Document) -> None:
        try:
            data = await self._content_of(document)
        except (UnreadableError, OSError) as error:
            reading, content_hash = Reading(fault=reason_for(error)), None
        else:
            reading = await self._reader.read(document.name, data)
            content_hash = await asyncio.to_thread(hash_of, data)
        if content_hash != document.content_hash and document.tenant != SHARED:
            return
        title = reading.title or redact(PurePosixPath(document.name).name)
        passages = await asyncio.to_thread(_for_the_index, document.name, title, reading)
        status = "indexed" if not reading.fault else "partial" if passages else "failed"
        await put_passages(
            self._store,
            document,
            title,
            passages,
            status=status,
            fault=reading.fault,
            content_hash=content_hash,
            read_with=self._conditions if reading.fault else self._method,
        )
        if content_hash != document.content_hash:
            # It changed after the scan, and may change back before the next.
            self._listings.pop(document.collection, None)
        if reading.fault:
            _warn_of(document.collection, document.name, reading.fault)
        self._announcer.tell(document.shelf)
        self.grown.set()

    async def _content_of(self, document: Document) -> bytes:
        if document.tenant == SHARED:
            return await asyncio.to_thread(self._folders[document.collection].content_of, document.name)
        return await self._store.read(partial(knowledge_documents.upload_of, document_id=document.id)) or b""


_Change = tuple[str, Found | None]


def _changes_in(shelf: Shelf, listing: Listing, connection: Connection) -> list[_Change]:
    """Removals first."""
    known = {one.name: one for one in documents.where(connection, shelf.holds)}
    changes: list[_Change] = [(name, None) for name in known if name not in listing.files]
    for name, found in listing.files.items():
        before = known.get(name)
        if not before or before.content_hash != found.content_hash or found.fault not in (None, before.fault):
            changes.append((name, found))
    return changes


def _note_changes(shelf: Shelf, changes: list[_Change], transaction: Transaction) -> None:
    """A changed file keeps its old passages until it has been read."""
    connection, now = transaction.connection, transaction.now
    for name, found in changes:
        before = knowledge_documents.named(connection, shelf, name)
        if before and found and found.content_hash:
            news = {"size": found.size, "content_hash": found.content_hash, "updated_at": now}
            documents.set(connection, before.id, status="pending", fault=None, **news)
            continue
        if before:
            knowledge_documents.remove(connection, before.id)
        if found:
            documents.add(
                connection,
                Document(
                    *(new_id("document"), shelf.collection, shelf.tenant, name),
                    status="skipped" if found.is_skipped else "failed" if found.fault else "pending",
                    size=found.size,
                    updated_at=now,
                    content_hash=found.content_hash,
                    fault=found.fault,
                ),
            )


def _remove_all(rows: list[Document], transaction: Transaction) -> None:
    for row in rows:
        knowledge_documents.remove(transaction.connection, row.id)


def _for_the_index(name: str, title: str, reading: Reading) -> list[NewPassage]:
    stem, passages = str(PurePosixPath(name).with_suffix("")), []
    for one in reading.passages:
        heading = one.heading if one.heading.startswith(title) else f"{title} › {one.heading}"
        heading = heading.removesuffix(" › ")
        words = indexed(f"{stem} {heading}"), indexed(one.text)
        passages.append(NewPassage(one.location, heading, one.text, *words))
    return passages


def _warn_of(collection: str, name: str, reason: str) -> None:
    log.warning("a knowledge file cannot be read in full", collection=collection, file=name, reason=reason)


def _complain(error: Exception) -> None:
    cause = str(error) if isinstance(error, SaysoError) else error
    log.warning("the knowledge index is behind, and will be tried again", err=cause)

"""The file tools, with what they need of the store."""

import asyncio
from functools import partial

from sayso import jsontext
from sayso.engine.gallery import StoredGallery
from sayso.store import file_reads
from sayso.store.store import Store, Transaction
from sayso.tools.base import Site, Tool
from sayso.tools.builtin.workspace.files.arranging import Delete, Mkdir
from sayso.tools.builtin.workspace.files.base import Workspace
from sayso.tools.builtin.workspace.files.listing import ListFiles
from sayso.tools.builtin.workspace.files.reading import FileStat, ReadFile
from sayso.tools.builtin.workspace.files.searching import Grep
from sayso.tools.builtin.workspace.files.writing import EditFile, WriteFile
from sayso.tools.builtin.workspace.folders import Folders
from sayso.tools.builtin.workspace.tracking import ChangeTracker

_THREADLESS_READ_MS = 7 * 24 * 3600 * 1000


def file_tools(folders: Folders, store: Store, tracker: ChangeTracker) -> list[Tool]:
    workspace = Workspace(folders, _Ledger(store), StoredGallery(store), tracker)
    store.after_commit.append(partial(_remove_folders, folders))
    reading: list[Tool] = [ReadFile(workspace), ListFiles(workspace), FileStat(workspace), Grep(workspace)]
    if folders.settings.read_only:
        return reading
    return [*reading, WriteFile(workspace), EditFile(workspace), Delete(workspace), Mkdir(workspace)]


def _remove_folders(folders: Folders, transaction: Transaction) -> None:
    for thread in transaction.deleted_threads:
        site = Site(thread.tenant, thread.owner, "", thread.id, has_own_folder=thread.has_own_folder)
        asyncio.get_running_loop().run_in_executor(None, folders.remove, site)


class _Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def hash_read(self, site: Site, path: str) -> str | None:
        return await self._store.read(partial(file_reads.hash_read, reader=_reader_at(site), path=path))

    async def note_read(self, site: Site, path: str, content_hash: str) -> None:
        def note(transaction: Transaction) -> None:
            connection, now = transaction.connection, transaction.now
            if site.thread_id is None:
                file_reads.forget_threadless_reads(connection, now - _THREADLESS_READ_MS)
            file_reads.note_read(connection, _reader_at(site), site.thread_id, path, content_hash, now)

        await self._store.transact(note)


def _reader_at(site: Site) -> str:
    if site.is_child:
        return site.run_id
    return site.thread_id or jsontext.dumps([site.tenant, site.owner])

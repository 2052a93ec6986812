"""Taking checkpoints, and keeping track of what a thread does to its files."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select

from sayso.config.settings import Settings
from sayso.config.workspace_settings import CheckpointSettings
from sayso.engine.checkpoints import ledger, straying
from sayso.engine.checkpoints.collecting import Collector
from sayso.engine.checkpoints.errands import Errands
from sayso.engine.checkpoints.forking import Forks
from sayso.engine.checkpoints.idleness import require_between_turns
from sayso.engine.checkpoints.places import Places, for_a_person
from sayso.engine.checkpoints.previewing import Previews
from sayso.engine.checkpoints.rewinding import Rewinds
from sayso.engine.checkpoints.watching import Sight, Watches, Work
from sayso.engine.homes.home import Home, HomeLostError
from sayso.errors import StoreUnavailableError
from sayso.events import CheckpointCreated, ThreadRewound
from sayso.store import contents
from sayso.store.checkpoints import Checkpoint, OpenCommand, checkpoints, file_changes, open_commands
from sayso.store.runs import RunRow, Thread, threads
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log
from sayso.tools.base import Site, ToolError
from sayso.tools.builtin.workspace.folders import Folders

if TYPE_CHECKING:
    from sayso.engine.homes.service import Homes


class Checkpoints:
    def __init__(
        self, settings: Settings, folders: Folders | None, store: Store, homes: "Homes | None"
    ) -> None:
        self._store = store
        self._homes = homes
        self._keep = (settings.checkpoints or CheckpointSettings()).keep
        self._places = Places(folders) if folders else None
        self._watches = Watches(store, homes)
        self._errands = Errands()
        self._collector = Collector(store, self._watches, homes)
        self.previews = Previews(settings, store, self._places, self._watches)
        self.rewinds = Rewinds(settings, store, self.previews, self._places, self._watches, self._errands)
        self.forks = Forks(settings, store, self._places, self._watches, self._errands)
        store.after_commit.append(self._on_commit)

    def before_turn(self, transaction: Transaction, row: RunRow) -> None:
        thread = threads.get(transaction.connection, row.thread_id)
        ledger.add(transaction, row.ref, "turn", self._places.name_of(thread) if self._places else None)
        ledger.prune(transaction.connection, thread.id, self._keep)

    async def take(self, thread: Thread, label: str) -> Checkpoint:
        """On request, with the files as they are now."""

        def add(folder: str | None, sight: Sight | None, transaction: Transaction) -> Checkpoint:
            require_between_turns(transaction.connection, thread.id)
            row = ledger.add(transaction, thread.ref, "user", folder, label)
            ledger.prune(transaction.connection, thread.id, self._keep)
            return (
                ledger.fill(transaction, row, sight.snapshot, sight.left_out)
                if sight and sight.snapshot
                else row
            )

        async def with_files(places: Places) -> Checkpoint:
            await self._store.read(partial(require_between_turns, thread_id=thread.id))
            async with self._watches.holding(places.name_of(thread)) as watch:
                with for_a_person():
                    sight = await watch.snapshot(await places.open(thread), thread.id)
                return await watch.store.transact(partial(add, watch.folder, sight))

        if self._places:
            return await self._errands.start(with_files(self._places))
        return await self._store.transact(partial(add, None, None))

    @asynccontextmanager
    async def changing(
        self, site: Site, paths: Sequence[str] | None, *, in_background: bool = False
    ) -> AsyncIterator[None]:
        if self._places is None:
            yield
            return
        work, places = Work(site.thread_id, site.run_id, paths, in_background), self._places
        folder, homes = places.name_of(site), self._homes
        async with AsyncExitStack() as stack:
            if homes and not site.thread_id and not homes.holds(folder):
                stack.callback(lambda: self._errands.start(straying.end(self._store, work.id)))
                with _refusing_unsaved(site):
                    await straying.begin(self._store, work.id, folder)
            else:
                if homes and not site.thread_id:
                    stack.enter_context(homes.keeping(folder))
                stack.push_async_callback(lambda: self._errands.start(self._end(places, site, work)))
                await self._errands.start(self._begin(places, site, work))
            if homes and paths is not None:
                await stack.enter_async_context(straying.turn_to_write(places.folders.root, folder))
            yield

    def changed_files(self, connection: Connection, run_ids: Sequence[str]) -> Sequence[str]:
        return list(ledger.net_changes(ledger.changes(connection, file_changes.c.run_id.in_(run_ids))))

    async def recover(self) -> None:
        """At the start of a server that has the database to itself."""
        cut_off: dict[str, list[OpenCommand]] = {}
        for row in await self._store.read(open_commands.where):
            cut_off.setdefault(row.folder, []).append(row)
        for folder, rows in cut_off.items() if self._places else ():
            await self._account_for(folder, rows)
        await self._store.transact(lambda transaction: open_commands.remove(transaction.connection))
        await self.rewinds.recover()
        await self.collect_all()

    def unfinished_folders(self, connection: Connection) -> set[str]:
        with_commands = connection.scalars(select(open_commands.c.folder))
        return {*with_commands, *self.rewinds.unfinished_folders(connection)}

    async def take_over(self, home: Home) -> None:
        """From a replica that is gone."""
        here = open_commands.c.folder == home.key
        if rows := await self._store.read(lambda connection: open_commands.where(connection, here)):
            await self._account_for(home.key, rows)
        await self.rewinds.recover(home)
        self._collector.request(home.key)

    async def collect_all(self) -> None:
        for folder in await self._store.read(contents.folders):
            self._collector.request(folder)

    async def close(self) -> None:
        await self._errands.close()
        self._collector.close()

    async def _begin(self, places: Places, site: Site, work: Work) -> None:
        with _refusing_unsaved(site):
            async with self._watches.holding(places.name_of(site)) as watch:
                await watch.begin(await places.open(site), work)

    async def _end(self, places: Places, site: Site, work: Work) -> None:
        try:
            async with self._watches.holding(places.name_of(site)) as watch:
                if work in watch.going_on:
                    await watch.end(places.named(watch.folder), work)
        except HomeLostError:
            # The folder's next home accounts for it.
            self._watches.forget(places.name_of(site), work)
        except (StoreUnavailableError, OSError, ToolError) as error:
            # The work is done, and its result stands. A rewind will show its files as conflicts.
            log.warning("changed files could not be recorded", runId=site.run_id, err=error)

    async def _account_for(self, folder: str, rows: list[OpenCommand]) -> None:
        assert self._places
        async with self._watches.holding(folder) as watch:
            watch.known = await watch.archive.load(rows[0].snapshot)
            watch.going_on = [
                Work(row.thread_id, row.run_id, None, row.in_background, row.id) for row in rows
            ]
            try:
                await watch.end(self._places.named(folder), *watch.going_on)
            except (OSError, ToolError) as error:
                log.warning("changed files could not be recorded", folder=folder, err=error)

    def _on_commit(self, transaction: Transaction) -> None:
        if (places := self._places) is None:
            return
        for thread in transaction.deleted_threads:
            self._collector.request(places.name_of(thread))
        for thread_id in {
            one.thread_id
            for one in transaction.stored
            if isinstance(one.fact, CheckpointCreated | ThreadRewound)
        }:
            self._errands.start(self._follow_up(places, thread_id))

    async def _follow_up(self, places: Places, thread_id: str) -> None:
        def read(connection: Connection) -> tuple[Thread | None, int]:
            count = select(func.count()).where(checkpoints.c.thread_id == thread_id)
            return threads.find(connection, thread_id), connection.scalar(count) or 0

        try:
            thread, count = await self._store.read(read)
            if thread is None:
                return
            folder = places.name_of(thread)
            if count >= self._keep:
                self._collector.request(folder)
            # A process in the background does not wait for the turn's first write.
            if self._watches.is_working(folder, thread_id):
                async with self._watches.holding(folder) as watch:
                    await watch.snapshot(places.named(folder), thread_id)
        except (StoreUnavailableError, OSError, ToolError) as error:
            log.warning("checkpoint is put off until the next write", threadId=thread_id, err=error)


@contextmanager
def _refusing_unsaved(site: Site) -> Iterator[None]:
    try:
        yield
    except (StoreUnavailableError, OSError) as error:
        log.error("checkpoint failed", runId=site.run_id, err=error)
        message = "The files could not be saved for a checkpoint, so nothing was changed. Try again."
        raise ToolError("checkpoint_failed", message) from None

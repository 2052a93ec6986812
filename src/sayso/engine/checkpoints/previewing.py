"""What a rewind would do, and what it cannot."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from msgspec import msgpack
from sqlalchemy import Connection, func, select

from sayso.config.settings import Settings
from sayso.engine.checkpoints import idleness, ledger, planning, trees
from sayso.engine.checkpoints.archive import Archive
from sayso.engine.checkpoints.effects import Effect, effects_since
from sayso.engine.checkpoints.places import Places, for_a_person
from sayso.engine.checkpoints.planning import Plan
from sayso.engine.checkpoints.scanning import read_file, version_at
from sayso.engine.checkpoints.watching import Sight, Watch, Watches
from sayso.errors import RefusedError, not_found
from sayso.store.checkpoints import Checkpoint, Version, checkpoints
from sayso.store.runs import Thread
from sayso.store.store import Store
from sayso.tools.base import ToolError
from sayso.tools.builtin.workspace.confinement import Confined
from sayso.tools.builtin.workspace.diffs import Diff, diff_of_files

_DYING_SECONDS = 5
_POLL_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Preview:
    id: str
    """Changes with anything that a person may have based their decision on."""
    has_files: bool
    plan: Plan
    effects: Sequence[Effect]
    processes: Sequence[str]


class Previews:
    def __init__(self, settings: Settings, store: Store, places: Places | None, watches: Watches) -> None:
        self._workspace = settings.workspace
        self._store = store
        self._places = places
        self._watches = watches

    def holds_files(self, thread: Thread, row: Checkpoint) -> bool:
        """Not if it was taken of another folder than the thread has now."""
        return self._places is not None and row.folder == self._places.name_of(thread)

    def can_restore(self, thread: Thread, row: Checkpoint) -> bool:
        return self.holds_files(thread, row) and not (self._workspace and self._workspace.read_only)

    async def of(self, thread: Thread, row: Checkpoint) -> Preview:
        thread = await self.settled(thread)
        if not (self._places and self.can_restore(thread, row)):
            return await self._with(thread, row, Plan())
        async with self._watches.holding(self._places.name_of(thread)) as watch:
            with for_a_person():
                confined = await self._places.open(thread)
                preview, _ = await self.within(watch, confined, thread, row, saves=False)
        return preview

    async def settled(self, thread: Thread) -> Thread:
        """The idle thread. A command that has just been stopped is given time to end."""
        thread = await self._store.read(partial(idleness.require_idle, thread_id=thread.id))
        if self._places and not await self._store.read(partial(idleness.live_processes, thread=thread)):
            for _ in range(round(_DYING_SECONDS / _POLL_SECONDS)):
                if not self._watches.is_working(self._places.name_of(thread), thread.id):
                    break
                await asyncio.sleep(_POLL_SECONDS)
        return thread

    async def within(
        self, watch: Watch, confined: Confined, thread: Thread, row: Checkpoint, *, saves: bool
    ) -> tuple[Preview, Sight | None]:
        """For whoever holds the watch. With `saves`, also a snapshot of the files that the plan is for."""
        row = await self._store.read(partial(ledger.get, thread=thread, checkpoint_id=row.id))
        if row.snapshot is None and not saves:
            return await self._with(thread, row, Plan()), None
        then = await watch.archive.load(row.snapshot) if row.snapshot else {}
        tracked = trees.saved_paths(then)
        sight = await watch.snapshot(confined, thread.id, tracked) if saves else None
        now = sight.tree if sight else await watch.look(confined, tracked)
        changes = await self._store.read(lambda connection: ledger.changes(connection, ledger.since(row)))
        plan = await asyncio.to_thread(planning.plan, now, then, changes) if row.snapshot else Plan()
        return await self._with(thread, row, plan), sight

    async def diff(self, thread: Thread, row: Checkpoint, path: str, *, reverse: bool) -> Diff:
        """From the checkpoint's file to the present one."""
        if not (self._places and row.folder and self.holds_files(thread, row)):
            raise without_files()
        if "\0" in path or any(name in ("", ".", "..") for name in path.split("/")):
            message = "path must be relative to the workspace's root, without `.` or `..`."
            raise RefusedError("invalid", "invalid_path", message)
        with for_a_person():
            now, after = await asyncio.to_thread(_content_at, await self._places.open(thread), path)
        then, before = now, after
        if row.snapshot:
            async with self._watches.holding(row.folder) as watch:
                row = await self._store.read(partial(ledger.get, thread=thread, checkpoint_id=row.id))
                then, before = await _content_in(watch.archive, row.snapshot or "", path)
        if now is None and then is None:
            raise not_found("file")
        if any(version and not version.is_saved for version in (now, then)):
            message = "Checkpoints leave this file out: it is ignored, over 10 MiB, or no regular file."
            raise RefusedError("conflict", "left_out", message)
        return await asyncio.to_thread(
            diff_of_files, path, *((after, before) if reverse else (before, after))
        )

    async def _with(self, thread: Thread, row: Checkpoint, plan: Plan) -> Preview:
        is_sandboxed = not self._workspace or self._workspace.sandbox != "none"

        def read(connection: Connection) -> Preview:
            later = (checkpoints.c.thread_id == thread.id, checkpoints.c.seq >= row.seq)
            turns = connection.scalar(select(func.count()).where(*later, checkpoints.c.cause == "turn")) or 0
            effects = effects_since(connection, row, is_sandboxed=is_sandboxed)
            basis = msgpack.encode([row.id, plan.steps, turns, [one.call_id for one in effects]])
            processes = idleness.live_processes(connection, thread)
            has_files = self.can_restore(thread, row)
            return Preview(hashlib.sha256(basis).hexdigest()[:32], has_files, plan, effects, processes)

        return await self._store.read(read)


def without_files() -> RefusedError:
    message = "This checkpoint has no files to go back to. Only the conversation can be rewound."
    return RefusedError("conflict", "no_files", message)


def _content_at(confined: Confined, path: str) -> tuple[Version | None, bytes | None]:
    try:
        confined.lstat(path)
    except ToolError as error:
        if error.result.code == "stale_file":
            return None, None
    version = version_at(confined, path)
    return read_file(confined, path) if version and version.kind == "file" else (version, _as_text(version))


async def _content_in(archive: Archive, snapshot: str, path: str) -> tuple[Version | None, bytes | None]:
    tree = await archive.load(snapshot)
    if omission := trees.omission_at(tree, path):
        return Version(omission), None
    if (version := tree.get(path)) and version.kind == "file":
        return version, (await archive.read([version.content]))[version.content]
    return version, _as_text(version)


def _as_text(version: Version | None) -> bytes | None:
    return f"link to {version.content}\n".encode() if version and version.kind == "link" else None

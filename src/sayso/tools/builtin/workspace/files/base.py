"""What the file tools share: how a path is judged, and how a change is made."""

import asyncio
import posixpath
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, ClassVar, Protocol, TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec import Meta

from sayso.previews import Preview
from sayso.tools.base import CallContext, Scrutiny, Site, ToolError, Traits
from sayso.tools.builtin.base import Arguments, BuiltIn, Output
from sayso.tools.builtin.gallery import Gallery
from sayso.tools.builtin.workspace.confinement import MOUNT_POINT, Confined, kind_of, moved
from sayso.tools.builtin.workspace.folders import Folders
from sayso.tools.builtin.workspace.protection import KEY, Protection
from sayso.tools.builtin.workspace.tracking import ChangeTracker

MAX_FILE_BYTES = 10 * 1024 * 1024
READS = Traits(changes_nothing=True)
WRITES = Traits(asks=True)

PathText = Annotated[str, Meta(description="Relative to the workspace's root")]
Glob = Annotated[str, Meta(max_length=500)]


class Ledger(Protocol):
    """Which version of a file the agent at a site has seen."""

    async def hash_read(self, site: Site, path: str) -> str | None: ...

    async def note_read(self, site: Site, path: str, content_hash: str) -> None: ...


@dataclass(frozen=True)
class Workspace:
    folders: Folders
    ledger: Ledger
    gallery: Gallery
    tracker: ChangeTracker
    _turns: WeakValueDictionary[Path, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    @property
    def protection(self) -> Protection:
        return self.folders.protection

    def turn_in(self, site: Site) -> asyncio.Lock:
        """One for the whole folder, since deleting a folder also changes every path below it."""
        return self._turns.setdefault(self.folders.path_of(site), asyncio.Lock())

    async def change(self, site: Site, path: str, work: Callable[[], None]) -> None:
        async with self.tracker.changing(site, [path]):
            task = asyncio.ensure_future(asyncio.to_thread(work))
            try:
                await asyncio.shield(task)
            finally:
                # A thread cannot be cancelled, and the turn must not pass on while it writes.
                await asyncio.wait([task])


@dataclass(frozen=True, slots=True)
class Target:
    site: Site
    confined: Confined
    path: str
    """Resolved."""
    approved: Preview | None = None


class AtPath(Arguments, frozen=True):
    path: PathText


P = TypeVar("P", bound=AtPath)


class FileTool(BuiltIn[P]):
    follows_last: ClassVar[bool] = True
    skips_protected: ClassVar[bool] = False

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @abstractmethod
    async def act(self, arguments: P, target: Target) -> Output: ...

    async def resource_at(self, arguments: P, target: Target) -> str:
        return target.path

    async def locate(self, arguments: P, site: Site) -> str:
        return await self.resource_at(arguments, await self.target_of(arguments, site))

    def scrutinise(self, arguments: P, resource: str | None) -> Scrutiny:
        return scrutiny_at(arguments, resource, None if self.skips_protected else self.workspace.protection)

    async def run(self, arguments: P, context: CallContext) -> Output:
        if self.traits.changes_nothing:
            return await self._run_as_judged(arguments, context)
        async with self.workspace.turn_in(context.site):
            return await self._run_as_judged(arguments, context)

    async def target_of(self, arguments: P, site: Site) -> Target:
        def find() -> Target:
            confined = Confined(self.workspace.folders.prepare(site))
            return Target(site, confined, confined.resolve(arguments.path, follow_last=self.follows_last))

        return await asyncio.to_thread(find)

    async def _run_as_judged(self, arguments: P, context: CallContext) -> Output:
        target = await self.target_of(arguments, context.site)
        if await self.resource_at(arguments, target) != context.resource:
            raise moved(arguments.path)
        return await self.act(arguments, replace(target, approved=context.approved))


def scrutiny_at(arguments: AtPath, resolved: str | None, protection: Protection | None) -> Scrutiny:
    written = as_written(arguments.path)
    path = resolved or written
    # A link can be protected by its own name, and so is then whatever is reached through it.
    is_protected = protection is not None and any(map(protection.covers, {path, written}))
    return Scrutiny(msgspec.to_builtins(arguments) | {"path": path}, asked_by=KEY if is_protected else None)


def as_written(path: str) -> str:
    """As far as a path can be resolved without looking at the disk."""
    return f"{posixpath.normpath(path)}/".removeprefix(f"{MOUNT_POINT}/").removesuffix("/") or "."


def require_folders_above(target: Target) -> None:
    """Those that exist."""
    above = target.path
    while above := posixpath.dirname(above):
        if (status := target.confined.lstat(above)) and kind_of(status) != "directory":
            raise ToolError("invalid_path", f"{above} is not a folder, so nothing can be put into it.")

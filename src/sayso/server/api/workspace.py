"""A thread's files."""

import asyncio
import os
import posixpath
from collections.abc import AsyncIterator, Callable
from typing import Annotated, BinaryIO, Literal, TypeVar

from fastapi import APIRouter, Query
from msgspec import Struct
from starlette.responses import Response, StreamingResponse

from sayso.engine.workspace import browsing
from sayso.errors import RefusedError
from sayso.gate.ticket import site_of
from sayso.server.api.exchange import Exchange
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking
from sayso.server.responses import download_headers, json_response
from sayso.tools.base import Site, ToolError
from sayso.tools.builtin.workspace.confinement import Confined
from sayso.tools.builtin.workspace.files.arranging import DeletionResult, NewFolderResult
from sayso.tools.builtin.workspace.files.listing import FileTreeResult
from sayso.tools.builtin.workspace.files.reading import FileInfoResult, FileTextResult
from sayso.tools.builtin.workspace.files.searching import MatchesResult
from sayso.tools.builtin.workspace.files.writing import FileChangeResult
from sayso.tools.builtin.workspace.folders import Folders
from sayso.tools.builtin.workspace.media_types import UNKNOWN, pictured_type
from sayso.tools.builtin.workspace.texts import SAMPLE_BYTES

router = APIRouter(tags=["workspace"])
publish(FileTextResult, FileInfoResult, FileChangeResult, FileTreeResult, MatchesResult)
publish(DeletionResult, NewFolderResult)

_CHUNK_BYTES = 256 * 1024
_Typed = Annotated[str, Query(max_length=500, description="What has been typed of a path.")]
T = TypeVar("T")


class WorkspaceStatus(Struct, rename="camel"):
    scope: Literal["user", "thread"]
    """Whose files these are. A fork's are its own."""
    read_only: bool
    sandbox: Literal["isolated", "none", "unavailable"]
    sandbox_fault: str | None
    protected_paths: list[str]


@router.get("/threads/{thread_id}/workspace", **documented(WorkspaceStatus))
async def get_workspace(exchange: Asking, thread_id: str) -> Response:
    """The thread's workspace. Like all below it, for the thread's owner and admins only."""
    site, folders = await _site_of(exchange, thread_id), _folders(exchange)
    settings, commands = folders.settings, exchange.services.agent.capabilities.commands
    fault = await commands.sandbox_fault() if commands else None
    return json_response(
        WorkspaceStatus(
            "thread" if folders.is_own(site) else "user",
            settings.read_only,
            "none" if settings.sandbox == "none" else "unavailable" if fault else "isolated",
            fault,
            settings.protected_paths,
        )
    )


@router.get("/threads/{thread_id}/workspace/entries", **documented(browsing.WorkspaceEntries))
async def list_workspace_entries(exchange: Asking, thread_id: str, path: str = ".") -> Response:
    """What lies directly in one folder, up to 5000 entries."""
    site, protection = await _site_of(exchange, thread_id), _folders(exchange).protection
    return json_response(
        await _within(exchange, site, lambda one: browsing.entries_of(one, protection, path))
    )


@router.get("/threads/{thread_id}/workspace/file", **documented(browsing.WorkspaceFile))
async def view_workspace_file(exchange: Asking, thread_id: str, path: str) -> Response:
    """The text of a file's first MiB."""
    site = await _site_of(exchange, thread_id)
    return json_response(await _within(exchange, site, lambda one: browsing.view_of(one, path)))


@router.get("/threads/{thread_id}/workspace/download", **documented())
async def download_workspace_file(exchange: Asking, thread_id: str, path: str) -> Response:
    """The file's bytes, as a download."""

    def begin(confined: Confined) -> tuple[str, BinaryIO, bytes, int]:
        file = confined.open(resolved := confined.resolve(path))
        return posixpath.basename(resolved), file, file.read(SAMPLE_BYTES), os.fstat(file.fileno()).st_size

    name, file, start, size = await _within(exchange, await _site_of(exchange, thread_id), begin)

    async def chunks() -> AsyncIterator[bytes]:
        with file:
            yield start
            # A file that keeps growing must not keep the download going.
            left = size - len(start)
            while left > 0 and (chunk := await asyncio.to_thread(file.read, min(left, _CHUNK_BYTES))):
                left -= len(chunk)
                yield chunk

    headers = download_headers(name) | {"Cache-Control": "no-store"}
    return StreamingResponse(chunks(), headers=headers, media_type=pictured_type(start) or UNKNOWN)


@router.get("/threads/{thread_id}/workspace/paths", **documented(browsing.WorkspaceEntries))
async def complete_workspace_path(exchange: Asking, thread_id: str, q: _Typed = "") -> Response:
    """The 20 paths in the workspace that best fit what has been typed."""
    return await _complete(exchange, await _site_of(exchange, thread_id), q)


@router.get("/workspace/paths", **documented(browsing.WorkspaceEntries))
async def complete_own_workspace_path(exchange: Asking, q: _Typed = "") -> Response:
    """The same for a thread that the caller is about to start. Empty where each thread has its own files."""
    exchange.require("user")
    if _folders(exchange).settings.scope == "thread":
        return json_response(browsing.WorkspaceEntries([], truncated=False))
    return await _complete(exchange, Site(exchange.caller.tenant, exchange.caller.user, ""), q)


async def _complete(exchange: Exchange, site: Site, typed: str) -> Response:
    protection = _folders(exchange).protection
    return json_response(
        await _within(exchange, site, lambda one: browsing.completions(one, protection, typed))
    )


def _folders(exchange: Exchange) -> Folders:
    exchange.require_capability("workspace")
    folders = exchange.services.agent.capabilities.folders
    assert folders is not None
    return folders


async def _site_of(exchange: Exchange, thread_id: str) -> Site:
    thread = await exchange.thread_with_files(thread_id)
    return site_of(thread.ref, thread)


async def _within(exchange: Exchange, site: Site, work: Callable[[Confined], T]) -> T:
    folders = _folders(exchange)
    try:
        return await asyncio.to_thread(lambda: work(Confined(folders.prepare(site))))
    except ToolError as error:
        if error.result.code == "not_found":
            raise RefusedError("not_found", "not_found", "There is no such file or folder.") from None
        if error.result.code == "is_directory":
            raise RefusedError("invalid", "is_directory", "That is a folder, not a file.") from None
        raise RefusedError("invalid", error.result.code or "invalid_path", str(error)) from None

"""Checkpoints, rewinding and forking."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, Query
from msgspec import Meta
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.durable import access, family
from sayso.engine.views import View
from sayso.ids import timestamp
from sayso.server.api.exchange import Body, Exchange, Page
from sayso.server.api.homing import go_home
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking, Paged
from sayso.server.api.starting import models_for
from sayso.server.responses import json_response
from sayso.store import checkpoints as stored
from sayso.store.checkpoints import Cause, Omission, What, file_changes
from sayso.store.runs import Thread

if TYPE_CHECKING:
    from sayso.engine.checkpoints.keeper import Checkpoints
    from sayso.engine.checkpoints.planning import Step

router = APIRouter(prefix="/threads/{thread_id}", tags=["checkpoints"])

_MAX_LISTED = 100
_MAX_CHANGES_PER_PAGE = 5000
Title = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"\S")]


class LeftOutFile(View, frozen=True):
    path: str
    reason: Omission


class Checkpoint(View, frozen=True):
    id: str
    label: str | None
    cause: Cause
    seq: int
    run_id: str | None
    """The run of the turn that it was taken before."""
    created_at: str
    has_files: bool
    left_out: list[LeftOutFile]
    """The first 100. It is empty until the thread changes a file, which is when the files are saved."""
    left_out_count: int


class ChangedFile(View, frozen=True):
    path: str
    change: Literal["added", "modified", "deleted"]


class CheckpointDiff(View, frozen=True):
    path: str
    diff: str
    added: int
    removed: int
    binary: bool
    truncated: bool


class RewindFile(View, frozen=True):
    path: str
    kind: Literal["file", "link", "directory"]
    action: Literal["restore", "recreate", "delete"]
    conflict: Literal["outside", "uncertain"] | None
    """`uncertain`: it changed while a background process, or another thread's command too, was running."""


class LastingEffect(View, frozen=True):
    call_id: str
    reach: Literal["mcp", "network", "unsandboxed", "schedule", "memory", "browser", "image", "process"]
    """`mcp` is any tool that is not built in, also one whose `server` is `http` or `python`."""
    server: str
    tool: str
    target: str | None
    status: str


class RewindPreview(View, frozen=True):
    id: str
    has_files: bool
    files: list[RewindFile]
    unrestorable: list[str]
    """Files that the thread has changed and that checkpoints leave out."""
    left_out: list[LeftOutFile]
    left_out_count: int
    irreversible: list[LastingEffect]
    """The latest 100."""
    irreversible_count: int
    processes: list[str]
    """The commands of the thread's background processes, which must end before a file is restored."""


class UnrestoredFile(View, frozen=True):
    path: str
    reason: str


class Rewound(View, frozen=True):
    undo_checkpoint_id: str
    files: list[str]
    conflicts: list[str]
    """Those that stay."""
    failed: list[UnrestoredFile]
    run: views.Run | None


class NewCheckpoint(Body):
    label: Title


class NewRewind(Body):
    checkpoint_id: str
    what: What = "both"
    overwrite: Annotated[frozenset[str], Meta(description="The conflicts to restore as well.")] = frozenset()
    preview_id: Annotated[str, Meta(description="Refuse if that preview no longer holds.")] | None = None
    resend: Annotated[bool, Meta(description="Then send the turn's message again.")] = False
    input: Annotated[str, Meta(min_length=1, description="Then send it with this text.")] | None = None


class NewFork(Body):
    checkpoint_id: str | None = None
    title: Title | None = None


@router.get("/checkpoints", **documented(Page[Checkpoint]))
async def list_checkpoints(exchange: Asking, paging: Paged, thread_id: str) -> Response:
    """Newest first."""
    keeper, thread = await _open(exchange, thread_id, to_change=False)
    rows = await exchange.read(
        lambda connection: paging.fetch(connection, stored.checkpoints, thread.tenant, thread_id=thread.id)
    )
    return paging.respond(rows, partial(_shown, keeper, thread))


@router.post("/checkpoints", **documented(Checkpoint, body=NewCheckpoint, status=201))
async def take_checkpoint(exchange: Asking, thread_id: str) -> Response:
    """Mark this point, to rewind to or fork from."""
    keeper, thread = await _open(exchange, thread_id)
    label = (await exchange.body(NewCheckpoint)).label.strip()
    return json_response(_shown(keeper, thread, await keeper.take(thread, label)), 201)


@router.get("/changes", **documented(Page[ChangedFile]))
async def list_changes(
    exchange: Asking,
    thread_id: str,
    run_id: Annotated[str | None, Query(alias="runId", description="With its children.")] = None,
    checkpoint_id: Annotated[str | None, Query(alias="checkpointId", description="Since then.")] = None,
    cursor: Annotated[str, Query(description="The `next` of the page before.")] = "",
) -> Response:
    """The files that the thread has changed, by path."""
    _, thread = await _open(exchange, thread_id, to_change=False)
    from sayso.engine.checkpoints import ledger

    def read(connection: Connection) -> Response:
        wanted = [file_changes.c.thread_id == thread.id]
        if run_id:
            access.run_for(connection, exchange.caller, run_id)
            wanted.append(file_changes.c.run_id.in_(family.ids_of_tree(connection, run_id)))
        if checkpoint_id:
            wanted.append(ledger.since(ledger.get(connection, thread, checkpoint_id)))
        net = ledger.net_changes(ledger.changes(connection, *wanted))
        rest = [ChangedFile(path, change) for path, change in net.items() if path > cursor]
        page = rest[:_MAX_CHANGES_PER_PAGE]
        return json_response(Page(page, page[-1].path if len(rest) > len(page) else None))

    return await exchange.read(read)


@router.get("/checkpoints/{checkpoint_id}/diff", **documented(CheckpointDiff))
async def read_diff(
    exchange: Asking,
    thread_id: str,
    checkpoint_id: str,
    path: Annotated[str, Query(min_length=1, max_length=4096)],
    reverse: Annotated[bool, Query(description="From the present file to the checkpoint's.")] = False,
) -> Response:
    """From a file as the checkpoint has it to the file as it is."""
    keeper, thread = await _open(exchange, thread_id)
    row = await _find(exchange, thread, checkpoint_id)
    diff = await keeper.previews.diff(thread, row, path, reverse=reverse)
    return json_response(
        CheckpointDiff(path, diff.text, diff.added, diff.removed, diff.binary, diff.truncated)
    )


@router.get("/checkpoints/{checkpoint_id}/preview", **documented(RewindPreview))
async def preview_rewind(exchange: Asking, thread_id: str, checkpoint_id: str) -> Response:
    """What a rewind would do to the files, and what it cannot undo."""
    keeper, thread = await _open(exchange, thread_id)
    preview = await keeper.previews.of(thread, await _find(exchange, thread, checkpoint_id))
    plan, effects = preview.plan, preview.effects
    return json_response(
        RewindPreview(
            id=preview.id,
            has_files=preview.has_files,
            files=[*map(_file_of, plan.steps)],
            unrestorable=list(plan.unrestorable),
            left_out=_left_out(plan.left_out),
            left_out_count=len(plan.left_out),
            irreversible=[
                LastingEffect(one.call_id, one.reach, one.server, one.tool, one.target, one.status)
                for one in effects[-_MAX_LISTED:]
            ],
            irreversible_count=len(effects),
            processes=list(preview.processes),
        )
    )


@router.post("/rewind", **documented(Rewound, body=NewRewind))
async def rewind_thread(exchange: Asking, thread_id: str) -> Response:
    """Go back to a checkpoint. A rewind to `undoCheckpointId` undoes that."""
    keeper, thread = await _open(exchange, thread_id)
    from sayso.engine.checkpoints.rewinding import Resend, Rewind

    body = await exchange.body(NewRewind)
    resend = Resend(body.input, models_for(exchange, None)) if body.resend or body.input else None
    request = Rewind(exchange.caller, body.what, body.overwrite, body.preview_id, resend)
    done, conflicts = await keeper.rewinds.rewind(
        thread, await _find(exchange, thread, body.checkpoint_id), request
    )
    failed = [UnrestoredFile(*one) for one in sorted(done.failed.items())]
    run = views.of_run(done.run) if done.run else None
    return json_response(Rewound(done.undo_checkpoint_id, list(done.restored), conflicts, failed, run))


@router.post("/fork", **documented(views.Thread, body=NewFork, status=201))
async def fork_thread(exchange: Asking, thread_id: str) -> Response:
    """Start a thread of the caller's with the conversation and files of a checkpoint, or of the present."""
    keeper, thread = await _open(exchange, thread_id)
    body = await exchange.body(NewFork)
    row = None if body.checkpoint_id is None else await _find(exchange, thread, body.checkpoint_id)
    return json_response(
        views.of_thread(await keeper.forks.fork(exchange.caller, thread, row, body.title)), 201
    )


async def _open(
    exchange: Exchange, thread_id: str, *, to_change: bool = True
) -> "tuple[Checkpoints, Thread]":
    """The engine's checkpoint modules are loaded only past this, where the file has asked for them."""
    find = partial(access.thread_for, caller=exchange.caller, thread_id=thread_id, to_change=to_change)
    thread = await exchange.read(find)
    exchange.require_capability("checkpoints")
    keeper = exchange.services.agent.capabilities.checkpoints
    assert keeper
    if to_change:
        await go_home(exchange, thread)
    return keeper, thread


async def _find(exchange: Exchange, thread: Thread, checkpoint_id: str) -> stored.Checkpoint:
    from sayso.engine.checkpoints import ledger

    return await exchange.read(partial(ledger.get, thread=thread, checkpoint_id=checkpoint_id))


def _shown(keeper: "Checkpoints", thread: Thread, row: stored.Checkpoint) -> Checkpoint:
    about = (row.id, row.label, row.cause, row.seq, row.run_id, timestamp(row.created_at))
    return Checkpoint(
        *about, keeper.previews.holds_files(thread, row), _left_out(row.left_out), row.left_out_count
    )


def _left_out(entries: Sequence[stored.LeftOut]) -> list[LeftOutFile]:
    return [LeftOutFile(one.path, one.reason) for one in entries[:_MAX_LISTED]]


def _file_of(step: "Step") -> RewindFile:
    version = step.then or step.now
    assert version and version.kind in ("file", "link", "directory")
    if step.then is None:
        return RewindFile(step.path, version.kind, "delete", step.conflict)
    return RewindFile(step.path, version.kind, "restore" if step.now else "recreate", step.conflict)

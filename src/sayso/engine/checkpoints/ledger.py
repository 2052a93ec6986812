"""A thread's checkpoints and changes as rows. All of it runs inside a transaction or a read."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import structs
from sqlalchemy import ColumnElement, Connection, select

from sayso.engine.checkpoints import trees
from sayso.engine.checkpoints.scanning import MAX_BYTES, MAX_ENTRIES
from sayso.errors import not_found
from sayso.events import CheckpointCreated, Noticed
from sayso.ids import new_id
from sayso.store.checkpoints import Cause, Checkpoint, FileChange, LeftOut, Version, checkpoints, file_changes
from sayso.store.news import ResourceChange
from sayso.store.runs import RunRef, Thread, threads
from sayso.store.store import Transaction
from sayso.tools.builtin.workspace.confinement import MAX_DEPTH

Change = Literal["added", "modified", "deleted"]
MAX_LISTED = 100
_MAX_DETAIL_CHARS = 2000
_OVER_LIMIT = (
    f"Checkpoints hold up to {MAX_ENTRIES:,} paths and {MAX_BYTES // 2**20} MiB, to a depth of {MAX_DEPTH}. "
    "The workspace has more, and a rewind cannot undo changes to the rest. "
    "Put what needs no saving into .gitignore."
)


def add(
    transaction: Transaction, run: RunRef, cause: Cause, folder: str | None, label: str | None = None
) -> Checkpoint:
    transaction.write_journals()
    thread = threads.get(transaction.connection, run.thread_id or "")
    seq = thread.last_seq + 1
    row = Checkpoint(
        new_id("checkpoint"),
        thread.tenant,
        thread.id,
        run.id or None,
        cause,
        label,
        seq,
        transaction.now,
        folder,
    )
    checkpoints.add(transaction.connection, row)
    transaction.append(run, CheckpointCreated(row.id, cause, label))
    return row


def fill(transaction: Transaction, row: Checkpoint, snapshot: str, left_out: Sequence[LeftOut]) -> Checkpoint:
    files = {"snapshot": snapshot, "left_out": tuple(left_out[:MAX_LISTED]), "left_out_count": len(left_out)}
    return checkpoints.change(transaction.connection, row, **files)


def warn_of_limit(transaction: Transaction, thread: Thread, left_out: Sequence[LeftOut]) -> None:
    if any(one.reason == "over_limit" for one in left_out):
        transaction.append(thread.ref, Noticed("checkpoint_incomplete", _OVER_LIMIT))


def prune(connection: Connection, thread_id: str, keep: int) -> None:
    """The changes from before the oldest checkpoint go too."""
    mine = checkpoints.c.thread_id == thread_id
    latest = select(checkpoints.c.seq).where(mine).order_by(checkpoints.c.seq.desc())
    if (oldest := connection.scalar(latest.offset(keep - 1).limit(1))) is not None:
        checkpoints.remove(connection, mine, checkpoints.c.seq < oldest)
        file_changes.remove(connection, file_changes.c.thread_id == thread_id, file_changes.c.seq < oldest)


def get(connection: Connection, thread: Thread, checkpoint_id: str) -> Checkpoint:
    row = checkpoints.find(connection, checkpoint_id)
    if row is None or row.thread_id != thread.id:
        raise not_found("checkpoint")
    return row


def unfilled(connection: Connection, thread_id: str, folder: str) -> list[Checkpoint]:
    here = (checkpoints.c.thread_id == thread_id, checkpoints.c.folder == folder)
    return checkpoints.where(connection, *here, checkpoints.c.snapshot.is_(None))


def record(transaction: Transaction, changes: Iterable[FileChange]) -> None:
    """In this order, at the present end of each thread's journal. A thread may have been deleted."""
    found: dict[str, Thread | None] = {}
    for change in changes:
        if change.thread_id not in found:
            found[change.thread_id] = threads.find(transaction.connection, change.thread_id)
        if thread := found[change.thread_id]:
            file_changes.add(transaction.connection, structs.replace(change, seq=thread.last_seq))


def tell_watchers(transaction: Transaction, thread: Thread, paths: Sequence[str]) -> None:
    detail = "\n".join(paths[:MAX_LISTED])[:_MAX_DETAIL_CHARS]
    transaction.resource_changes.append(
        ResourceChange(thread.tenant, thread.owner, thread.id, "workspace", thread.id, "changed", detail)
    )


def changes(connection: Connection, *conditions: ColumnElement[bool]) -> list[FileChange]:
    """Oldest first."""
    query = file_changes.all.where(*conditions).order_by(file_changes.c.seq, file_changes.c.id)
    return list(file_changes.fetch(connection, query))


def since(row: Checkpoint) -> ColumnElement[bool]:
    return (file_changes.c.thread_id == row.thread_id) & (file_changes.c.seq >= row.seq)


def net_changes(made: Iterable[FileChange]) -> dict[str, Change]:
    """By path, without folders and without what has come back to where it was."""
    ends: dict[str, tuple[Version | None, Version | None]] = {}
    for one in made:
        ends[one.path] = (ends[one.path][0] if one.path in ends else one.before, one.after)
    net: dict[str, Change] = {}
    for path in sorted(ends):
        before, after = (None if trees.is_directory(version) else version for version in ends[path])
        if before != after:
            net[path] = "added" if before is None else "deleted" if after is None else "modified"
    return net

"""Going back to a checkpoint.

Where files change, one transaction takes the checkpoint to undo it by and writes down what is to be done,
and another concludes it. No run starts between the two, and after a crash the next start, or the
folder's next home, finishes the job.
"""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Connection, select

from sayso.config.settings import Settings
from sayso.config.workspace_settings import CheckpointSettings
from sayso.engine.checkpoints import idleness, ledger, trees
from sayso.engine.checkpoints.archive import batches
from sayso.engine.checkpoints.errands import Errands
from sayso.engine.checkpoints.places import Places, for_a_person
from sayso.engine.checkpoints.planning import Step
from sayso.engine.checkpoints.previewing import Preview, Previews, without_files
from sayso.engine.checkpoints.restoring import restore
from sayso.engine.checkpoints.watching import Sight, Watch, Watches
from sayso.engine.chores.waiting import commit_eventually
from sayso.engine.durable import commands, standing
from sayso.engine.homes.home import Home, HomeLostError
from sayso.errors import RefusedError, StoreUnavailableError, not_found
from sayso.events import Noticed, ThreadRewound
from sayso.gate.caller import Caller
from sayso.ids import new_id
from sayso.store.activity import Record
from sayso.store.checkpoints import Checkpoint, FileChange, Restore, What, checkpoints, restores
from sayso.store.file_reads import forget_reads
from sayso.store.runs import RunRow, Thread, runs, threads
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log
from sayso.tools.base import ToolError
from sayso.tools.builtin.workspace.confinement import Confined

_MAX_PATHS_IN_EVENT = 1000
_RETRY_SECONDS = 1
_DRAFT = re.compile(r"(^|/)\.sayso-[0-9a-f]{16}\.tmp$")


@dataclass(frozen=True, slots=True)
class Resend:
    """Start the checkpoint's turn again."""

    text: str | None
    """In place of the message's own. Its attachments stay."""
    models: Sequence[str]


@dataclass(frozen=True, slots=True)
class Rewind:
    caller: Caller
    what: What
    overwrite: frozenset[str] = frozenset()
    preview_id: str | None = None
    resend: Resend | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    undo_checkpoint_id: str
    restored: Sequence[str] = ()
    failed: dict[str, str] = field(default_factory=dict)
    run: RunRow | None = None


class Rewinds:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        previews: Previews,
        places: Places | None,
        watches: Watches,
        errands: Errands,
    ) -> None:
        self._settings = settings
        self._store = store
        self._previews = previews
        self._places = places
        self._watches = watches
        self._errands = errands
        self._under_way = 0
        store.before_commit.append(self._guard)

    async def rewind(self, thread: Thread, row: Checkpoint, request: Rewind) -> tuple[Outcome, list[str]]:
        """Also gives the conflicts that stay."""
        if request.resend and (row.cause != "turn" or request.what == "files"):
            message = (
                "Only a turn's checkpoint has a message to send again, and the conversation must go back."
            )
            raise RefusedError("invalid", "invalid_request", message)
        can_restore = self._previews.can_restore(thread, row)
        if request.what == "files" and not can_restore:
            raise without_files()
        if request.what != "conversation" and can_restore:
            return await self._errands.start(
                self._with_files(await self._previews.settled(thread), row, request)
            )

        def at_once(transaction: Transaction) -> Outcome:
            job = self._begin(transaction, thread, row, request, "conversation", (), None)
            return self._conclude(transaction, job, (), {}, request)

        return await self._store.transact(at_once), []

    def unfinished_folders(self, connection: Connection) -> set[str]:
        query = select(checkpoints.c.folder).where(checkpoints.c.id == restores.c.checkpoint_id)
        return set(filter(None, connection.scalars(query)))

    async def recover(self, home: Home | None = None) -> None:
        """In that home's folder, or else in all."""
        ids = select(checkpoints.c.id).where(checkpoints.c.folder == home.key) if home else None
        wanted = [] if ids is None else [restores.c.checkpoint_id.in_(ids)]
        for job in await self._store.read(lambda connection: restores.where(connection, *wanted)):
            try:
                await self._resume(job)
            except (ToolError, OSError) as error:
                log.error("a rewind could not be finished", threadId=job.thread_id, err=error)
            await (home or self._store).transact(partial(_drop, job=job))

    async def _with_files(
        self, thread: Thread, row: Checkpoint, request: Rewind
    ) -> tuple[Outcome, list[str]]:
        assert self._places
        async with self._watches.holding(self._places.name_of(thread)) as watch:
            with for_a_person():
                confined = await self._places.open(thread)
                preview, sight = await self._previews.within(watch, confined, thread, row, saves=True)
            steps = _agreed_steps(preview, request)
            if steps and self._watches.is_working(watch.folder, thread.id):
                raise idleness.busy(
                    "A process of the thread is running, and may change its files. Stop it first."
                )
            self._under_way += 1
            try:
                job = await self._begin_or_take_back(
                    watch, lambda tx: self._begin(tx, thread, row, request, request.what, steps, sight)
                )
                outcome = await self._see_through(watch, confined, job, steps, request)
            finally:
                self._under_way -= 1
        conflicts = (step.path for step in preview.plan.steps if step.conflict)
        return outcome, [path for path in conflicts if path not in request.overwrite]

    async def _begin_or_take_back(self, watch: Watch, begin: Callable[[Transaction], Restore]) -> Restore:
        """A commit that was reported as failed may have landed, and its row would block the thread."""
        tried: list[Restore] = []

        def note_and_begin(transaction: Transaction) -> Restore:
            tried[:] = [begin(transaction)]
            return tried[0]

        try:
            return await watch.store.transact(note_and_begin)
        except StoreUnavailableError:
            if tried:
                self._errands.start(commit_eventually(self._store, partial(_drop, job=tried[0])))
            raise

    async def _see_through(
        self, watch: Watch, confined: Confined, job: Restore, steps: Sequence[Step], request: Rewind | None
    ) -> Outcome:
        concluded: list[Outcome] = []

        def conclude(shown: list[str], failed: dict[str, str], transaction: Transaction) -> Outcome:
            concluded[:] = [self._conclude(transaction, job, sorted(shown), failed, request)]
            return concluded[0]

        while True:
            try:
                if isinstance(watch.store, Home):
                    # No file is touched for a rewind that another replica has taken over, nor for one
                    # whose last commit landed although it was reported as failed.
                    is_open = await watch.store.transact(lambda tx: restores.find(tx.connection, job.id))
                    if concluded and not is_open:
                        return concluded[0]
                failed = await restore(confined, watch.archive, steps)
                done = [step for step in steps if step.path not in failed]
                await self._account_for(watch, job, done)
                # A folder stays for the sake of what stays in it, which is no failure of its own.
                above = trees.ancestors_of_all(job.paths)
                for step in steps:
                    if step.is_about_a_folder and step.path in above:
                        failed.pop(step.path, None)
                shown = [step.path for step in done if not (step.is_about_a_folder and step.path in above)]
                return await watch.store.transact(partial(conclude, shown, failed))
            except HomeLostError:
                raise
            except StoreUnavailableError as error:
                log.warning("rewind is held up by the database", threadId=job.thread_id, err=error)
                await asyncio.sleep(_RETRY_SECONDS)
            except Exception:
                await watch.store.transact(partial(_drop, job=job))
                raise

    async def _account_for(self, watch: Watch, job: Restore, done: Sequence[Step]) -> None:
        """They are the thread's own changes, which a later rewind takes back like any other."""
        changes = [
            FileChange(new_id("change"), job.thread_id, None, 0, step.path, step.now, step.then, True)
            for step in done
        ]
        for batch in batches(changes, lambda change: len(change.path)):
            await watch.store.transact(partial(ledger.record, changes=batch))
        # Or another thread's command that is going on would be blamed for them.
        known = watch.known | {step.path: step.then for step in done}
        watch.known = {path: version for path, version in known.items() if version}

    async def _resume(self, job: Restore) -> None:
        ids = (job.checkpoint_id, job.undo_checkpoint_id)
        row, undo = await self._store.read(
            lambda connection: [checkpoints.get(connection, one) for one in ids]
        )
        if not (self._places and row.folder and row.snapshot and undo.snapshot):
            return
        async with self._watches.holding(row.folder) as watch:
            confined = self._places.named(row.folder)
            then, now = await watch.archive.load(row.snapshot), await watch.archive.load(undo.snapshot)
            for path in await watch.look(confined, trees.saved_paths(now)):
                if _DRAFT.search(path) and path not in now and path not in then:
                    with suppress(ToolError):
                        await asyncio.to_thread(confined.remove, path)
            steps = [Step(path, now.get(path), then.get(path)) for path in job.paths]
            await self._see_through(watch, confined, job, steps, None)

    def _begin(
        self,
        transaction: Transaction,
        thread: Thread,
        row: Checkpoint,
        request: Rewind,
        what: What,
        steps: Sequence[Step],
        sight: Sight | None,
    ) -> Restore:
        thread = idleness.require_idle(transaction.connection, thread.id)
        ledger.get(transaction.connection, thread, row.id)
        folder = self._places.name_of(thread) if self._places else None
        undo = ledger.add(transaction, thread.ref, "rewind", folder)
        if sight and sight.snapshot:
            ledger.fill(transaction, undo, sight.snapshot, sight.left_out)
        paths = tuple(step.path for step in steps)
        overwritten = tuple(path for path in paths if path in request.overwrite)
        job = Restore(
            new_id("restore"), thread.id, row.id, undo.id, what, request.caller.user, paths, overwritten
        )
        restores.add(transaction.connection, job)
        return job

    def _conclude(
        self,
        transaction: Transaction,
        job: Restore,
        restored: Sequence[str],
        failed: dict[str, str],
        request: Rewind | None,
    ) -> Outcome:
        connection = transaction.connection
        if (thread := threads.find(connection, job.thread_id)) is None:
            raise not_found("thread")
        row = checkpoints.get(connection, job.checkpoint_id)
        _drop(transaction, job)
        files = tuple(restored[:_MAX_PATHS_IN_EVENT])
        transaction.append(
            thread.ref,
            ThreadRewound(row.id, job.what, row.to_seq, files, job.requested_by, job.undo_checkpoint_id),
        )
        if job.what != "files":
            standing.restore(transaction, thread, self._settings, thread, row.to_seq)
            forget_reads(connection, thread.id)
            transaction.change_thread(thread.id, status="idle")
        if failed:
            transaction.append(thread.ref, _notice_of(failed))
        if restored:
            ledger.tell_watchers(transaction, thread, restored)
        transaction.activity.append(_record_of(thread, job, restored, failed))
        run = (
            _resend(transaction, row, request.caller, request.resend) if request and request.resend else None
        )
        ledger.prune(connection, thread.id, (self._settings.checkpoints or CheckpointSettings()).keep)
        return Outcome(job.undo_checkpoint_id, restored, failed, run)

    def _guard(self, transaction: Transaction) -> None:
        may_be_under_way = self._under_way or (self._store.bus and self._places)
        if transaction.woken and may_be_under_way:
            idleness.refuse_disturbance(transaction)


def _agreed_steps(preview: Preview, request: Rewind) -> list[Step]:
    if request.preview_id not in (None, preview.id):
        message = "The thread or its files have changed since the preview. Look at a new one first."
        raise RefusedError("conflict", "stale_preview", message)
    if unknown := request.overwrite - {step.path for step in preview.plan.steps}:
        message = f"overwrite names {min(unknown)[:200]!r}, which the preview does not list."
        raise RefusedError("invalid", "invalid_request", message)
    return preview.plan.chosen(request.overwrite)


def _drop(transaction: Transaction, job: Restore) -> None:
    restores.remove(transaction.connection, restores.c.id == job.id)


def _resend(transaction: Transaction, row: Checkpoint, caller: Caller, resend: Resend) -> RunRow:
    turn = runs.get(transaction.connection, row.run_id or "")
    message = turn.input if resend.text is None else commands.reworded(turn.input, resend.text)
    request = commands.Start(message, row.thread_id, resend.models, turn.context)
    # Once a person has reworded it, it is theirs.
    return commands.start(transaction, caller, request.carrying_on(turn) if resend.text is None else request)


def _notice_of(failed: dict[str, str]) -> Noticed:
    path, reason = min(failed.items())
    more = f" The same goes for {len(failed) - 1} more." if len(failed) > 1 else ""
    return Noticed("rewind_incomplete", f"{path} could not be restored. {reason}{more}")


def _record_of(thread: Thread, job: Restore, restored: Sequence[str], failed: dict[str, str]) -> Record:
    about = {
        "threadId": thread.id,
        "checkpointId": job.checkpoint_id,
        "undoCheckpointId": job.undo_checkpoint_id,
        "what": job.what,
        "fileCount": len(restored),
        "files": list(restored[: ledger.MAX_LISTED]),
        "overwritten": list(job.overwritten[: ledger.MAX_LISTED]),
        "failed": sorted(failed)[: ledger.MAX_LISTED],
    }
    reason = (
        f"Thread {thread.id} was rewound: {'conversation and files' if job.what == 'both' else job.what}."
    )
    return Record(
        "thread", "rewound", thread.tenant, job.requested_by, source="api", args=about, reason=reason
    )

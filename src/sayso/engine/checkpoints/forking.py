"""Starting a new thread from a checkpoint of another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from msgspec import structs
from sqlalchemy import Connection

from sayso import events
from sayso.config.settings import Settings
from sayso.engine.checkpoints import idleness, ledger
from sayso.engine.checkpoints.errands import Errands
from sayso.engine.checkpoints.places import Places, for_a_person
from sayso.engine.checkpoints.planning import Step
from sayso.engine.checkpoints.restoring import restore
from sayso.engine.checkpoints.watching import Watches
from sayso.engine.durable import folding, standing
from sayso.errors import RefusedError, not_found
from sayso.gate.caller import Caller
from sayso.ids import new_id, now_ms
from sayso.messages import ToolResult, Usage, stored_ids_of
from sayso.store import events as journal
from sayso.store import files, memory, sources
from sayso.store.checkpoints import Checkpoint, checkpoints
from sayso.store.events import StoredEvent
from sayso.store.runs import Link, RunRow, Thread, runs, threads
from sayso.store.store import Store, Transaction

_MAX_TITLE_CHARS = 200
_COPIED = (
    events.RunStarted
    | events.UserSpoke
    | events.ModelReplied
    | events.RepairRequested
    | events.ToolCalled
    | events.ToolStarted
    | events.ToolFinished
    | events.CompactionStarted
    | events.CompactionFinished
    | events.CheckpointCreated
    | events.RunCompleted
    | events.RunFailed
)
"""What was said and done. Approvals, questions, the queue, background work and spending stay behind."""


@dataclass(frozen=True, slots=True)
class _Copy:
    """A conversation under new ids, so that nothing in it leads to a run of the original."""

    runs: dict[str, RunRow]
    """By the original's id."""
    events: list[StoredEvent]
    checkpoints: list[Checkpoint]


class Forks:
    def __init__(
        self, settings: Settings, store: Store, places: Places | None, watches: Watches, errands: Errands
    ) -> None:
        self._settings = settings
        self._store = store
        self._places = places
        self._watches = watches
        self._errands = errands

    async def fork(self, caller: Caller, source: Thread, row: Checkpoint | None, title: str | None) -> Thread:
        """Without a checkpoint, from where the thread is now."""
        if row is None:
            source = await self._store.read(partial(idleness.require_between_turns, thread_id=source.id))
        now, title = now_ms(), title or f"Fork of {source.title}"[:_MAX_TITLE_CHARS]
        own = {"model": source.model, "active_at": now, "is_named": True, "has_own_folder": True}
        fork = structs.replace(Thread(new_id("thread"), caller.tenant, caller.user, title, now, now), **own)
        return await self._errands.start(self._make(fork, source, row))

    async def _make(self, fork: Thread, source: Thread, row: Checkpoint | None) -> Thread:
        until = row.to_seq if row else source.last_seq
        copy = await self._store.read(partial(_copy_of, source=source, until=until, fork=fork))
        try:
            if self._places:
                with for_a_person():
                    await self._copy_files(self._places, fork, source, row)
            return await self._store.transact(partial(self._add, fork, source, until, copy))
        except Exception:
            if self._places:
                await self._places.remove(fork)
            raise

    async def _copy_files(self, places: Places, fork: Thread, source: Thread, row: Checkpoint | None) -> None:
        async with self._watches.holding(places.name_of(source)) as watch:
            if row:
                row = await self._store.read(partial(ledger.get, thread=source, checkpoint_id=row.id))
            if row and row.snapshot and row.folder == watch.folder:
                tree = await watch.archive.load(row.snapshot)
            else:
                tree = (await watch.snapshot(await places.open(source), source.id)).tree
            steps = [Step(path, None, version) for path, version in tree.items() if version.is_saved]
            if failed := await restore(await places.open(fork, with_seed=False), watch.archive, steps):
                path, reason = min(failed.items())
                raise RefusedError("conflict", "workspace_unavailable", f"{path} cannot be copied. {reason}")

    def _add(self, fork: Thread, source: Thread, until: int, copy: _Copy, transaction: Transaction) -> Thread:
        connection = transaction.connection
        if threads.find(connection, source.id) is None:
            raise not_found("thread")
        threads.add(connection, fork)
        for run in copy.runs.values():
            runs.add(connection, run)
        for row in copy.checkpoints:
            checkpoints.add(connection, row)
        # Each keeps its time, and nobody can be watching yet.
        for event in copy.events:
            ref = copy.runs[event.run_id].ref if event.run_id else fork.ref
            journal.append(connection, fork.id, [(ref, event.fact)], event.at)
            files.use(connection, _uploads_in(event.fact), fork.id)
        sources.copy_to_fork(connection, source.id, until, fork.id)
        memory.copy_to_fork(connection, source, fork)
        standing.restore(transaction, threads.get(connection, fork.id), self._settings, source, until)
        threads.set(connection, fork.id, updated_at=transaction.now)
        transaction.thread_changes.append(("created", fork := threads.get(connection, fork.id)))
        return fork


def _copy_of(connection: Connection, source: Thread, until: int, fork: Thread) -> _Copy:
    copy = _Copy({}, [], [])
    for event in folding.living_events(connection, source, until):
        fact = event.fact
        if not isinstance(fact, _COPIED):
            continue
        if event.run_id and event.run_id not in copy.runs:
            # A message that was withdrawn from the queue has an end, and no beginning.
            if not isinstance(fact, events.RunStarted | events.CheckpointCreated):
                continue
            run = runs.get(connection, event.run_id)
            if run.in_background or (run.parent_id and run.parent_id not in copy.runs):
                continue
            copy.runs[run.id] = _run_for(fork, run, copy)
        if isinstance(fact, events.CheckpointCreated):
            row = checkpoints.find(connection, fact.checkpoint_id)
            if row is None or row.cause == "rewind":
                continue
            copy.checkpoints.append(row := _checkpoint_for(fork, row, copy))
            fact = structs.replace(fact, checkpoint_id=row.id)
        elif isinstance(fact, events.ToolFinished):
            fact = structs.replace(fact, result=_with_own_child(fact.result, copy))
        elif isinstance(fact, events.CompactionFinished):
            fact = structs.replace(fact, remainder=None)
        copy.events.append(structs.replace(event, fact=fact))
    return copy


def _run_for(fork: Thread, run: RunRow, copy: _Copy) -> RunRow:
    ancestry = tuple(Link(copy.runs[link.parent_id].id, link.agent) for link in run.ancestry)
    return structs.replace(
        run,
        id=new_id("run"),
        requested_by=fork.owner,
        thread_id=fork.id,
        after_seq=len(copy.events),
        ancestry=ancestry,
        parent_id=ancestry[-1].parent_id if ancestry else None,
        usage=Usage(),
        tokens_spent=0,
        cost=0,
        idempotency_key=None,
        request_hash=None,
        unreported=False,
    )


def _with_own_child(result: ToolResult, copy: _Copy) -> ToolResult:
    data = result.data or {}
    if data.get("kind") != "subagent" or (child := copy.runs.get(data["runId"])) is None:
        return result
    content = result.content.replace(data["runId"], child.id)
    return structs.replace(result, content=content, data=data | {"runId": child.id})


def _checkpoint_for(fork: Thread, row: Checkpoint, copy: _Copy) -> Checkpoint:
    """Of the conversation alone: the files of that time are in the original's folder."""
    run_id, seq = copy.runs[row.run_id].id if row.run_id else None, len(copy.events) + 1
    return Checkpoint(
        new_id("checkpoint"), fork.tenant, fork.id, run_id, row.cause, row.label, seq, row.created_at, None
    )


def _uploads_in(fact: events.Fact) -> Iterator[str]:
    if isinstance(fact, events.UserSpoke):
        yield from stored_ids_of(fact.message)
    elif isinstance(fact, events.ToolFinished):
        yield from (file.stored_id for file in fact.result.files if file.stored_id)
        # What a built-in has stored without showing it to the model, such as a generated image.
        if file_id := (fact.result.data or {}).get("fileId"):
            yield file_id

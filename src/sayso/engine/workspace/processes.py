"""The commands that are running on this server, and the way to those that have ended."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from contextvars import Context
from functools import partial
from typing import TYPE_CHECKING

from msgspec import convert
from sqlalchemy import Connection, select

from sayso import jsontext
from sayso.engine.homes.home import Home, Notice
from sayso.engine.workspace import leftovers, process_records
from sayso.engine.workspace.job import Job, mark_of
from sayso.ids import now_ms
from sayso.previews import CommandPreview
from sayso.store.processes import EndedBy, ProcessRow, output_from, processes
from sayso.store.runs import threads
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log
from sayso.tools.base import CallContext, Site, ToolError
from sayso.tools.builtin.workspace.command_tools import CommandResult, Sighted
from sayso.tools.builtin.workspace.folders import Folders
from sayso.tools.builtin.workspace.printed import Piece
from sayso.tools.builtin.workspace.sandbox import Sandbox
from sayso.tools.builtin.workspace.tracking import ChangeTracker

if TYPE_CHECKING:
    from sayso.engine.homes.service import Homes

_MAX_IN_BACKGROUND_OF_A_THREAD = 5
_MAX_OF_A_USER = 32
_RUNS = processes.c.status == "running"


class Processes:
    def __init__(
        self, folders: Folders, sandbox: Sandbox, store: Store, tracker: ChangeTracker, homes: "Homes | None"
    ) -> None:
        self._folders = folders
        self._sandbox = sandbox
        self._store = store
        self._tracker = tracker
        self._homes = homes
        # The root is the one path that all replicas have in common.
        own_paths = folders.root if homes else folders.private
        self._server = hashlib.sha256(ascii(own_paths).encode()).hexdigest()[:16]
        self._jobs: dict[Job, asyncio.Task[None]] = {}
        self._is_closed = False
        store.after_commit.append(self._stop_erased)

    def check_room(self, site: Site, is_background: bool) -> None:
        running = [job for job in self._jobs if job.row.status == "running"]
        theirs = [job for job in running if (job.site.tenant, job.site.owner) == (site.tenant, site.owner)]
        beside = [job.row.id for job in running if job.row.background and job.row.thread_id == site.thread_id]
        if is_background and len(beside) >= _MAX_IN_BACKGROUND_OF_A_THREAD:
            raise ToolError(
                "too_many_processes",
                f"This thread has {len(beside)} background processes already. "
                f"End one with kill_process: {', '.join(beside)}.",
            )
        if len(theirs) >= _MAX_OF_A_USER:
            raise ToolError(
                "too_many_processes",
                f"This user has {len(theirs)} commands running already. Wait for one to end, or kill one.",
            )

    async def run(self, command: CommandPreview, context: CallContext) -> Sighted:
        if self._is_closed:
            raise ToolError("not_started", "The server is shutting down.")
        self.check_room(context.site, command.background)
        job = Job(command, context, self._store, self._server)
        # A task of its own, so that the end is seen to and recorded even when the call is cancelled.
        task = self._jobs[job] = asyncio.create_task(self._carry_out(job), context=Context())
        task.add_done_callback(partial(self._forget, job))
        started = asyncio.create_task(job.has_started.wait())
        try:
            await asyncio.wait(
                [task, started] if command.background else [task], return_when=asyncio.FIRST_COMPLETED
            )
        except asyncio.CancelledError:
            job.stop("stop")
            raise
        finally:
            started.cancel()
        if not job.has_started.is_set():
            task.result()
        return _sighted(job.row, job.printed.since(0))

    async def look(self, site: Site, process_id: str, wait: float) -> Sighted:
        if wait and (job := self.running(site.thread_id, process_id)):
            await asyncio.wait([self._jobs[job]], timeout=wait)
        if (found := await self.find(site.thread_id or "", process_id)) is None:
            raise ToolError("not_found", "This thread has no such process. execute_command gives the id.")
        return _sighted(*found)

    async def kill(self, site: Site, process_id: str) -> Sighted:
        await self.end(site.thread_id or "", process_id, "agent")
        return await self.look(site, process_id, 0)

    async def find(
        self, thread_id: str, process_id: str, position: int = 0
    ) -> tuple[ProcessRow, list[Piece]] | None:
        """With its output from that position on."""
        if job := self.running(thread_id, process_id):
            return job.row, job.printed.since(position)

        def read(connection: Connection) -> tuple[ProcessRow, list[Piece]] | None:
            if (row := processes.find(connection, process_id)) is None or row.thread_id != thread_id:
                return None
            pieces = (Piece(*one) for one in output_from(connection, process_id, position))
            return row, [piece.since(position) for piece in pieces if piece.end > position]

        return await self._store.read(read)

    def running(self, thread_id: str | None, process_id: str) -> Job | None:
        return next(
            (job for job in self._jobs if (job.row.thread_id, job.row.id) == (thread_id, process_id)), None
        )

    async def end(self, thread_id: str, process_id: str, reason: EndedBy) -> None:
        await self._end(lambda row: (row.thread_id, row.id) == (thread_id, process_id), reason)

    async def end_all(self, thread_id: str) -> None:
        await self._end(lambda row: row.thread_id == thread_id, "stop")

    def keys_with_running(self, connection: Connection) -> dict[str, list[str]]:
        """Each with the ids of those threads."""
        assert self._homes
        found: dict[str, list[str]] = {}
        for thread in threads.where(connection, threads.c.id.in_(select(processes.c.thread_id).where(_RUNS))):
            found.setdefault(self._homes.key_of(thread), []).append(thread.id)
        return found

    async def recover(self, home: Home | None = None) -> None:
        """Those that a former home has left. Without one, all: no other server has the database."""

        def find(connection: Connection) -> list[ProcessRow]:
            if home is None:
                return processes.where(connection, _RUNS)
            its_threads = self.keys_with_running(connection).get(home.key, [])
            return processes.where(connection, _RUNS, processes.c.thread_id.in_(its_threads))

        if rows := await self._store.read(find):
            if home:
                # What runs by now is another home's, if this one has been given up meanwhile.
                await home.transact(lambda _: None)
            await asyncio.to_thread(leftovers.reap, [mark_of(row, self._server) for row in rows])
            await (home or self._store).transact(partial(process_records.mark_lost, rows=rows))

    async def close(self) -> None:
        self._is_closed = True
        for job in self._jobs:
            job.may_wait_for_store = False
        await self._end(lambda _: True, "shutdown")

    async def _carry_out(self, job: Job) -> None:
        is_erased = False

        def end(notice: Notice) -> None:
            nonlocal is_erased
            is_erased |= notice == "erased"
            job.stop("stop" if notice == "erased" else notice)

        with self._homes.lodging(job.site, end) if self._homes and job.site.thread_id else nullcontext():
            async with self._tracker.changing(job.site, None, in_background=job.row.background):
                await job.run(self._sandbox, self._folders)
        # It may have written there since the replica that erased its thread removed the folder.
        if is_erased:
            await asyncio.to_thread(self._folders.remove, job.site)

    def _forget(self, job: Job, task: asyncio.Task[None]) -> None:
        del self._jobs[job]
        if not task.cancelled() and (error := task.exception()) and job.has_started.is_set():
            log.error("a command's end was not recorded", processId=job.row.id, err=error)

    async def _end(self, is_meant: Callable[[ProcessRow], bool], reason: EndedBy) -> None:
        if meant := {job: task for job, task in self._jobs.items() if is_meant(job.row)}:
            for job in meant:
                job.stop(reason)
            await asyncio.wait(meant.values())

    def _stop_erased(self, transaction: Transaction) -> None:
        for thread in transaction.deleted_threads:
            for job in self._jobs:
                if job.row.thread_id == thread.id:
                    job.stop("stop")


def duration_of(row: ProcessRow) -> int:
    return max((now_ms() if row.status == "running" else row.seen_at) - row.started_at, 0)


def _sighted(row: ProcessRow, pieces: list[Piece]) -> Sighted:
    result = {
        "kind": "command",
        "processId": row.id if row.thread_id else None,
        "toolCallId": row.call_id,
        "command": row.command,
        "status": row.status,
        "exitCode": row.exit_code,
        "timedOut": row.ended_by in ("timeout", "lifetime"),
        "endedBy": row.ended_by,
        "durationMs": duration_of(row),
        "background": row.background,
        "sandboxed": row.sandboxed,
    }
    return Sighted(convert(jsontext.with_floats(result | row.findings), CommandResult), pieces)

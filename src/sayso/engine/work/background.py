"""Background tasks. Each is a child run: of a subagent, or of one call."""

import asyncio
from contextlib import suppress
from functools import partial

from msgspec import structs
from sqlalchemy import Connection

from sayso.config.work_settings import BackgroundSettings
from sayso.engine.durable import family, lifecycle, reporting
from sayso.engine.durable.feed import Feed
from sayso.engine.run import Run
from sayso.engine.settling import Settlement
from sayso.engine.work.calling import calling_run
from sayso.events import ONGOING, BackgroundUpdated, Ending, RunCompleted, RunFailed, ToolFinished
from sayso.gate.ticket import Order
from sayso.ids import new_id
from sayso.messages import ToolCall, ToolMessage, ToolResult, Usage, UserMessage
from sayso.store.approvals import Decision
from sayso.store.calls import calls
from sayso.store.news import News
from sayso.store.runs import Assignment, RunRow, runs
from sayso.store.store import Store, Transaction
from sayso.tools.base import Site, ToolError
from sayso.tools.builtin.background import TaskReport, receipt

_MAX_LISTED = 50
_MAX_WHOLE_CHARS = 1_000_000


def detach(
    settings: BackgroundSettings, parent: RunRow, transaction: Transaction, order: Order
) -> ToolResult:
    spec, call_id = order.tool.spec, new_id("call")
    assignment = Assignment(
        spec.name, call=ToolCall(call_id, call_id, spec.name, spec.essence(order.arguments))
    )
    try:
        task = family.add_child(
            transaction,
            parent,
            order.call_id,
            None,
            assignment,
            UserMessage(()),
            parent.model,
            settings.timeout,
        )
    except ToolError as error:
        return error.result
    reporting.announce(transaction, task)
    return receipt(task.id).as_released()


async def make_call(run: Run) -> Ending:
    """The only step of a call's run."""
    row = await run.agent.store.read(partial(runs.get, row_id=run.origin.run.id))
    assert row.assignment and row.parent_call_id
    if row.assignment.is_deferred and (paused := await Settlement(run, await run.tools()).settle()):
        return paused
    for entry in run.state.open_calls:
        result = await run.agent.gate.run_detached(
            run.origin, entry.call, row.parent_call_id, await run.tools()
        )
        assert isinstance(result, ToolResult), "a tool that can wait never goes to the background"
        content = reporting.shortened(result.content)
        shown = structs.replace(result, content=content, truncated=content != result.content)
        await run.journal.append(ToolFinished(entry.call, shown))
    answered = run.state.messages[-1]
    assert isinstance(answered, ToolMessage)
    if (result := answered.answers[0].result).status == "succeeded":
        return RunCompleted(result.model_text, "stop", 0, Usage())
    return RunFailed(result.code or result.denied_reason or "tool_error", result.model_text)


class Background:
    def __init__(self, settings: BackgroundSettings, store: Store, feed: Feed) -> None:
        self._max_parallel = settings.max_parallel
        self._store = store
        self._feed = feed
        store.before_commit.append(self._start_next)

    async def recover(self) -> None:
        """The time in which no server was up counts against no task."""

        def extend(transaction: Transaction) -> None:
            connection = transaction.connection
            for row in runs.where(connection, runs.c.due_at.is_not(None)):
                runs.set(connection, row.id, due_at=transaction.now + (row.time_left or 0))

        if not self._store.presence.peers:
            await self._store.transact(extend)

    async def look(self, site: Site, task_id: str | None, wait: float) -> list[TaskReport]:
        find = partial(_tasks, site=site, task_id=task_id)

        def endings(news: News) -> list[str]:
            mine = (fact for run, fact in news.facts if run.thread_id == site.thread_id)
            return [
                one.id for one in mine if isinstance(one, BackgroundUpdated) and one.status not in ONGOING
            ]

        with self._feed.listen(endings) as mailbox, suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while wait and any(row.finished_at is None for row in await self._store.read(find)):
                    await mailbox.take()
        return await self._store.transact(
            lambda tx: [_report(tx, row, is_whole=bool(task_id)) for row in find(tx.connection)]
        )

    async def cancel(self, site: Site, task_id: str) -> TaskReport:
        drafts = await self._feed.texts_so_far(site.thread_id or "")

        def cancel(transaction: Transaction) -> TaskReport:
            caller = calling_run(transaction.connection, site)
            [row] = _tasks(transaction.connection, site, task_id)
            if row.finished_at is None:
                reason = "The agent cancelled the task."
                row = lifecycle.cancel(
                    transaction,
                    row,
                    Decision(caller.requested_by, True, "revoke", reason, transaction.now),
                    drafts,
                )
            return _report(transaction, row)

        return await self._store.transact(cancel)

    def _start_next(self, transaction: Transaction) -> None:
        changed = (
            run
            for run, fact in transaction.facts
            if isinstance(fact, BackgroundUpdated) and fact.kind == "task"
        )
        for run in {(run.tenant, run.user): run for run in changed}.values():
            # A deferred call mostly waits for a person, which must not hold up the others.
            unfinished = family.background_of(transaction.connection, run)
            tasks = [row for row in unfinished if not (row.assignment and row.assignment.is_deferred)]
            queued = [row for row in tasks if row.is_in_queue]
            for row in queued[: max(self._max_parallel - (len(tasks) - len(queued)), 0)]:
                transaction.wake(row.ref)


def release_queued(transaction: Transaction) -> None:
    """For a file that no longer has `background`, where nothing else would ever start them."""
    waiting = (runs.c.parent_call_id.is_not(None), runs.c.in_background, runs.c.status == "queued")
    for row in runs.where(transaction.connection, *waiting):
        transaction.wake(row.ref)


def end_overdue(transaction: Transaction) -> None:
    message = "The task took longer than background.timeout, and was stopped. It may have acted before that."
    is_overdue = (runs.c.due_at.is_not(None), runs.c.due_at <= transaction.now)
    for row in runs.where(transaction.connection, *is_overdue):
        lifecycle.abort(transaction, row, RunFailed("timeout", message))


def _tasks(connection: Connection, site: Site, task_id: str | None) -> list[RunRow]:
    wanted = (runs.c.tenant == site.tenant, runs.c.thread_id == site.thread_id, runs.c.in_background)
    only = [runs.c.id == task_id] if task_id is not None else []
    rows = runs.newest(connection, *wanted, *only, before=None, limit=_MAX_LISTED)
    if only and not rows:
        raise ToolError(
            "not_found", "This thread has no such background task. Leave out taskId to list them."
        )
    return rows[::-1]


def _report(transaction: Transaction, row: RunRow, *, is_whole: bool = False) -> TaskReport:
    """A result that the agent reads here does not come to it again as a message."""
    if row.finished_at is not None:
        runs.set(transaction.connection, row.id, unreported=False)
    label = row.assignment.label if row.assignment else ""
    whole = _whole_result(transaction.connection, row) if is_whole else None
    return TaskReport(row.id, label, reporting.status_of(row), whole or reporting.result_of(row))


def _whole_result(connection: Connection, row: RunRow) -> str | None:
    if row.assignment and row.assignment.call and (intent := calls.find(connection, row.assignment.call.id)):
        return intent.result.content[:_MAX_WHOLE_CHARS] if intent.result and row.finished_at else None
    return row.ending.content if isinstance(row.ending, RunCompleted) else None

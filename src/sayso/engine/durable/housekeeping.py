"""What has to happen with nobody asking: ending what is past its deadline, and pruning."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from sayso.engine.chores.waiting import commit_eventually, keep_looking
from sayso.engine.durable import questions, retention
from sayso.engine.run import Agent
from sayso.engine.work import background
from sayso.gate import records
from sayso.ids import now_ms
from sayso.store.approvals import OPEN, approvals
from sayso.store.questions import questions as asked
from sayso.store.runs import runs
from sayso.store.store import Store, Transaction

_REST_SECONDS = 0.25
"""After each look, so that a busy server does not look at every commit."""
_HORIZON_MS = 5000
"""The longest sleep. The clock may be set, and `sayso mcp` on SQLite makes approvals unheard."""

_Deadline = tuple[ColumnElement[Any], ColumnElement[bool], Callable[[Transaction], None]]
"""Its column, the rows that it holds for, and what ends some of those that are past it."""
_OF_REQUESTS: list[_Deadline] = [
    (approvals.c.expires_at, approvals.c.status.in_(OPEN), records.expire_due),
    (asked.c.expires_at, asked.c.status == "pending", questions.expire_due),
]
_OF_TASKS: _Deadline = (runs.c.due_at, runs.c.due_at.is_not(None), background.end_overdue)


async def keep_house(agent: Agent) -> None:
    store, settings, news = agent.store, agent.config.settings, asyncio.Event()
    if settings.background is None:
        await commit_eventually(store, background.release_queued)
    expire = partial(_expire, store, [*_OF_REQUESTS, *([_OF_TASKS] if settings.background else [])])
    prune = partial(retention.prune, store, settings)
    store.after_any_commit.append(wake := lambda _: news.set())
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(keep_looking(expire, news, "housekeeping failed"))
            tasks.create_task(keep_looking(prune, asyncio.Event(), "pruning failed"))
    finally:
        store.after_any_commit.remove(wake)


async def _expire(store: Store, deadlines: list[_Deadline]) -> float:
    """Gives the seconds until the next deadline."""
    while True:
        earliest = await store.read(partial(_earliest, deadlines))
        overdue = [end for (_, _, end), at in zip(deadlines, earliest, strict=True) if at <= now_ms()]
        if not overdue:
            await asyncio.sleep(_REST_SECONDS)
            return (min(earliest) - now_ms()) / 1000
        for end in overdue:
            await store.transact(end)


def _earliest(deadlines: list[_Deadline], connection: Connection) -> list[int]:
    horizon = now_ms() + _HORIZON_MS
    queries = (select(func.min(column)).where(holds, column < horizon) for column, holds, _ in deadlines)
    return [connection.scalar(query) or horizon for query in queries]

"""A thread's goal."""

from functools import partial
from typing import Literal

import msgspec
from fastapi import APIRouter
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine.durable import access, standing
from sayso.engine.views import View
from sayso.engine.work import goals
from sayso.errors import not_found
from sayso.events import GoalStatus, GoalUpdated
from sayso.server.api.exchange import Body, Exchange
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.api.starting import NewGoal, iterations_for, models_for
from sayso.server.responses import json_response
from sayso.tools.builtin.set_goal import Iterations

router = APIRouter(prefix="/threads/{thread_id}/goal", tags=["threads"])


class Goal(View, frozen=True):
    objective: str
    status: GoalStatus
    iteration: int
    max_iterations: int
    passed: bool | None
    reason: str | None


class GoalChanges(Body):
    status: Literal["active", "paused"] | None = None
    max_iterations: Iterations | None = None


@router.get("", **documented(Goal))
async def get_goal(exchange: Asking, thread_id: str) -> Response:
    """The thread's goal, and how far it has come."""

    def find(connection: Connection) -> GoalUpdated | None:
        return standing.goal_of(connection, access.thread_for(connection, exchange.caller, thread_id))

    if (goal := await exchange.read(find)) is None:
        raise not_found("goal")
    return _shown(goal)


@router.put("", **documented(Goal, body=NewGoal))
async def set_goal(exchange: Asking, thread_id: str) -> Response:
    """It replaces any other. On an idle thread, a run starts with the objective as its message."""
    await _check_access(exchange, thread_id)
    body = await exchange.body(NewGoal)
    wanted = (body.objective, iterations_for(exchange, body), models_for(exchange, None))
    return _shown(await exchange.transact(lambda tx: goals.replace(tx, exchange.caller, thread_id, *wanted)))


@router.patch("", **documented(Goal, body=GoalChanges))
async def change_goal(exchange: Asking, thread_id: str) -> Response:
    """Pause it, resume it or change its cap. Resuming on an idle thread starts a run."""
    await _check_access(exchange, thread_id)
    exchange.require_capability("goals")
    body = await exchange.body(GoalChanges)
    wanted = (body.status, body.max_iterations, models_for(exchange, None))
    return _shown(await exchange.transact(lambda tx: goals.change(tx, exchange.caller, thread_id, *wanted)))


@router.delete("", **documented(status=204))
async def clear_goal(exchange: Asking, thread_id: str) -> Response:
    """Take the thread's goal away."""
    await exchange.transact(lambda tx: goals.change(tx, exchange.caller, thread_id, "cleared", None, ()))
    return Response(status_code=204)


async def _check_access(exchange: Exchange, thread_id: str) -> None:
    await exchange.read(
        partial(access.thread_for, caller=exchange.caller, thread_id=thread_id, to_change=True)
    )


def _shown(goal: GoalUpdated) -> Response:
    return json_response(msgspec.convert(goal, Goal, from_attributes=True))

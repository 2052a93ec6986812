"""Schedules."""

import asyncio
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter
from msgspec import UNSET, UnsetType, structs
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.config.schedule_settings import Target
from sayso.engine.schedules.views import Schedule, ScheduleFire, ScheduleTimes
from sayso.schedule_states import ScheduleStatus
from sayso.server.api.exchange import Body, Exchange, Page, invalid_request
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking, Paged
from sayso.server.api.starting import check_context
from sayso.server.responses import json_response
from sayso.store.schedules import schedules
from sayso.tools.builtin.schedules import Prompt, ScheduleName, SchedulesResult, Timing

if TYPE_CHECKING:
    from sayso.engine.schedules.service import Schedules

router = APIRouter(prefix="/schedules", tags=["schedules"])
publish(SchedulesResult)
_MAX_BODY_BYTES = 256 * 1024
_MAX_CURSOR_DIGITS = 9


class ScheduleTiming(Body, kw_only=True):
    cron: Timing | None = None
    at: Timing | None = None
    timezone: Timing | None = None


class NewSchedule(ScheduleTiming, kw_only=True):
    prompt: Prompt
    name: ScheduleName | None = None
    target: Target | None = None
    """By default `this_thread` with a `threadId`, else `new_thread`."""
    thread_id: str | None = None
    context: dict[str, Any] = {}  # noqa: RUF012  msgspec copies an empty default.


class ScheduleChanges(Body):
    prompt: Prompt | UnsetType = UNSET
    name: ScheduleName | UnsetType = UNSET
    cron: Timing | UnsetType = UNSET
    at: Timing | UnsetType = UNSET
    timezone: Timing | UnsetType = UNSET
    target: Target | UnsetType = UNSET


@router.get("", **documented(Page[Schedule]))
async def list_schedules(exchange: Asking, paging: Paged, status: ScheduleStatus | None = None) -> Response:
    """The caller's schedules; for an admin, the tenant's."""
    service, caller = _service(exchange), exchange.caller
    owner = None if caller.has("admin") else caller.user

    def read(connection: Connection) -> list[Schedule]:
        rows = paging.fetch(connection, schedules, caller.tenant, owner=owner, status=status)
        return [service.show(connection, row) for row in rows]

    return paging.respond(await exchange.read(read), lambda shown: shown)


@router.post("", **documented(Schedule, body=NewSchedule, status=201))
async def create_schedule(exchange: Asking) -> Response:
    """It repeats by `cron`, or runs once `at` a time. Its runs act as the caller."""
    service, body = _service(exchange), await exchange.body(NewSchedule, _MAX_BODY_BYTES)
    if body.thread_id is not None and body.target == "new_thread":
        raise invalid_request("threadId goes only with the target this_thread.")
    await check_context(exchange, body.context)
    target = body.target or ("new_thread" if body.thread_id is None else "this_thread")
    written = structs.asdict(body) | {"target": target}
    return json_response(
        await exchange.transact(lambda tx: service.create(tx, exchange.caller, written)), 201
    )


@router.post("/preview", **documented(ScheduleTimes, body=ScheduleTiming))
async def preview_schedule(exchange: Asking) -> Response:
    """The cadence in words, and the next three fires. It changes nothing."""
    service, body = _service(exchange), await exchange.body(ScheduleTiming, _MAX_BODY_BYTES)
    return json_response(await asyncio.to_thread(service.times, body.cron, body.at, body.timezone))


@router.get("/{schedule_id}", **documented(Schedule))
async def get_schedule(exchange: Asking, schedule_id: str) -> Response:
    """One schedule."""
    return json_response(await _find(exchange, schedule_id))


@router.patch("/{schedule_id}", **documented(Schedule, body=ScheduleChanges))
async def change_schedule(exchange: Asking, schedule_id: str) -> Response:
    """`cron` and `at` replace each other. A new time sets a schedule that is done going again."""
    await _find(exchange, schedule_id)
    service, body = _service(exchange), await exchange.body(ScheduleChanges, _MAX_BODY_BYTES)
    given = {name: value for name, value in structs.asdict(body).items() if value is not UNSET}
    return json_response(
        await exchange.transact(lambda tx: service.edit(tx, exchange.caller, schedule_id, given))
    )


@router.delete("/{schedule_id}", **documented(status=204))
async def delete_schedule(exchange: Asking, schedule_id: str) -> Response:
    """Its history goes with it. Its threads stay."""
    service = _service(exchange)
    await exchange.transact(lambda tx: service.delete(tx, exchange.caller, schedule_id))
    return Response(status_code=204)


@router.post("/{schedule_id}/pause", **documented(Schedule))
async def pause_schedule(exchange: Asking, schedule_id: str) -> Response:
    """A run that is going goes on. Repeating it is harmless."""
    service = _service(exchange)
    return json_response(await exchange.transact(lambda tx: service.pause(tx, exchange.caller, schedule_id)))


@router.post("/{schedule_id}/resume", **documented(Schedule))
async def resume_schedule(exchange: Asking, schedule_id: str) -> Response:
    """What was due while it was paused is not made up for."""
    service = _service(exchange)
    return json_response(await exchange.transact(lambda tx: service.resume(tx, exchange.caller, schedule_id)))


@router.post("/{schedule_id}/run", **documented(ScheduleFire, status=201))
async def run_schedule(exchange: Asking, schedule_id: str) -> Response:
    """Fire it now, even if it is paused. Its due times stay as they are."""
    service, agent = _service(exchange), exchange.services.agent
    fire = await exchange.transact(lambda tx: service.run_now(tx, agent, exchange.caller, schedule_id))
    return json_response(fire, 201)


@router.get("/{schedule_id}/fires", **documented(Page[ScheduleFire]))
async def list_fires(exchange: Asking, paging: Paged, schedule_id: str) -> Response:
    """Its history, with the fires that were skipped."""
    service, page = _service(exchange), (paging.limit + 1, paging.number(_MAX_CURSOR_DIGITS))
    fires = await exchange.read(
        lambda connection: service.history(connection, exchange.caller, schedule_id, *page)
    )
    return paging.respond(fires, lambda shown: shown, place_of=lambda fire: str(fire.number))


async def _find(exchange: Exchange, schedule_id: str) -> Schedule:
    service = _service(exchange)
    return await exchange.read(lambda connection: service.find(connection, exchange.caller, schedule_id))


def _service(exchange: Exchange) -> "Schedules":
    exchange.require("user")
    exchange.require_capability("schedules")
    service = exchange.services.agent.capabilities.schedules
    assert service is not None
    return service

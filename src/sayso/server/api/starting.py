"""Starting a run. It needs nothing of FastAPI, which would stand before every first token."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, UnsetType
from sqlalchemy import Connection
from starlette.requests import Request
from starlette.responses import Response

from sayso import jsontext
from sayso.config.shipped import DEFAULT_MODE
from sayso.engine.durable import access, commands
from sayso.engine.inline_files import stored_part
from sayso.engine.stateless import wire
from sayso.engine.stateless.history import user_part
from sayso.engine.work import goals
from sayso.errors import RefusedError, RunError
from sayso.gate.caller import CHATTING, Caller
from sayso.messages import File, Text, Usage, UserMessage
from sayso.server.api import streams
from sayso.server.api.delegation import OnBehalfOf, principal_of
from sayso.server.api.exchange import Body, Exchange, invalid_request
from sayso.server.api.outside_view import run_for
from sayso.server.mounting import prefix_of
from sayso.server.responses import json_response
from sayso.store.runs import Setup
from sayso.tools.builtin.set_goal import Iterations, Objective

MAX_FILES_PER_MESSAGE = 10
MAX_KEY_CHARS = 255


class Guidance(Body):
    input: str | list[wire.Text | wire.Image | wire.File]
    file_ids: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_FILES_PER_MESSAGE)] = ()


class NewGoal(Body):
    objective: Objective
    max_iterations: Iterations | None = None


class NewRun(Guidance):
    thread_id: str | None = None
    model: str | None = None
    context: dict[str, Any] = {}  # noqa: RUF012  msgspec copies an empty default.
    mode: str | UnsetType = UNSET
    goal: NewGoal | UnsetType = UNSET
    web: bool | UnsetType = UNSET
    timezone: Annotated[str, msgspec.Meta(max_length=100)] | UnsetType = UNSET
    """The sender's, for schedules that the agent makes."""
    on_behalf_of: OnBehalfOf | UnsetType = UNSET


async def respond(request: Request) -> Response:
    key = request.headers.get("idempotency-key")
    if key is not None and not 0 < len(key) <= MAX_KEY_CHARS:
        message = f"Idempotency-Key must have 1 to {MAX_KEY_CHARS} characters."
        raise invalid_request(message)
    return await start(Exchange(request), key)


async def start(exchange: Exchange, idempotency_key: str | None) -> Response:
    exchange.require(*CHATTING, "service")
    after = streams.resume_point(exchange, None)
    body = await exchange.body(NewRun)
    caller = speaker_of(exchange, body)
    request = await request_of(exchange, body)
    if idempotency_key:
        digest = await asyncio.to_thread(lambda: jsontext.fingerprint(jsontext.loads(jsontext.encode(body))))
        request = replace(request, idempotency_key=idempotency_key, request_hash=digest)
    row = await exchange.services.supervisor.start(partial(commands.start, caller=caller, request=request))
    # The run's request to the model goes out first, and the answer here is made while the model thinks.
    await asyncio.sleep(0)
    if "text/event-stream" in exchange.request.headers.get("accept", ""):
        if idempotency_key:
            return await streams.resume_run(exchange, caller, row, after)
        return streams.of_run(exchange, caller, row, 0, [row.id])
    # A repeat gets the very answer that the first request got.
    as_created = msgspec.structs.replace(row, status="queued", ending=None, usage=Usage(), finished_at=None)
    response = json_response(run_for(exchange.caller, as_created), 201)
    response.headers["Location"] = f"{prefix_of(exchange.request.scope)}{exchange.request.url.path}/{row.id}"
    return response


async def request_of(exchange: Exchange, body: NewRun) -> commands.Start:
    models, message = models_for(exchange, body.model), await message_of(exchange, body)
    await check_context(exchange, body.context)
    return commands.Start(message, body.thread_id, models, body.context, setup=_setup_of(exchange, body))


def models_for(exchange: Exchange, chosen: str | None) -> list[str]:
    """Those that a run may use."""
    agent = exchange.services.agent
    if agent.config.settings.is_gateway_only:
        raise RefusedError("conflict", "no_model", "This server is only a gateway: its file has no model.")
    if chosen is not None and chosen not in agent.model_names:
        raise RefusedError("invalid", "unknown_model", f"The models are {', '.join(agent.model_names)}.")
    return agent.model_names if chosen is None else [chosen]


async def check_context(exchange: Exchange, context: dict[str, Any]) -> None:
    try:
        await exchange.services.agent.render_prompt(context)
    except RunError as error:
        raise RefusedError("invalid", error.code, str(error)) from None


def check_mode(exchange: Exchange, mode: str) -> None:
    # A file without modes behaves like one that has only the default.
    if mode not in (modes := exchange.services.agent.config.settings.all_modes or [DEFAULT_MODE]):
        raise RefusedError("invalid", "unknown_mode", f"The modes are {', '.join(modes)}.")


def iterations_for(exchange: Exchange, goal: NewGoal) -> int:
    exchange.require_capability("goals")
    settings = exchange.services.agent.config.settings.goals
    assert settings is not None
    return goal.max_iterations or settings.max_iterations


def speaker_of(exchange: Exchange, body: NewRun) -> Caller:
    chooses = (body.context, body.model, body.mode, body.goal, body.web)
    if any(chooses) and not exchange.caller.has("user", "service"):
        message = "A customer cannot set context, model, mode, goal or web. A service can, with onBehalfOf."
        raise RefusedError("forbidden", "missing_role", message)
    caller = exchange.caller if body.on_behalf_of is UNSET else principal_of(exchange, body.on_behalf_of)
    if not caller.has(*CHATTING):
        message = "A run needs the role user or customer. A service names the person in onBehalfOf."
        raise RefusedError("forbidden", "missing_role", message)
    return caller


def _setup_of(exchange: Exchange, body: NewRun) -> Setup | None:
    mode, goal = None, None
    if body.mode is not UNSET:
        check_mode(exchange, mode := body.mode)
    if body.goal is not UNSET:
        goal = goals.fresh(body.goal.objective, iterations_for(exchange, body.goal))
    if web := body.web is True:
        exchange.require_capability("browser")
    setup = Setup(mode, goal, web)
    if exchange.services.agent.capabilities.schedules:
        return msgspec.structs.replace(
            setup, timezone=body.timezone or None, by_token=exchange.caller.has_token
        )
    return None if setup == Setup() else setup


async def message_of(exchange: Exchange, body: Guidance) -> UserMessage:
    if not (body.input or body.file_ids):
        raise invalid_request("input is empty. Give it text, or message parts.")
    uploads = await exchange.read(partial(_uploads, exchange, body.file_ids)) if body.file_ids else []
    if isinstance(parts := body.input, str):
        return UserMessage((Text(parts), *uploads) if parts else tuple(uploads))
    try:
        given = await asyncio.to_thread(lambda: [*map(user_part, parts)])
    except RunError as error:
        raise invalid_request(str(error)) from None
    if len(uploads) + sum(isinstance(part, File) for part in given) > MAX_FILES_PER_MESSAGE:
        raise invalid_request(f"A message takes {MAX_FILES_PER_MESSAGE} files.")
    agent = exchange.services.agent
    limit = agent.config.settings.files.max_bytes
    return UserMessage(
        (*[await stored_part(agent.store, exchange.caller, one, limit) for one in given], *uploads)
    )


def _uploads(exchange: Exchange, file_ids: tuple[str, ...], connection: Connection) -> list[File]:
    stored = (access.file_for(connection, exchange.caller, file_id) for file_id in file_ids)
    return [File(one.media_type, filename=one.filename, stored_id=one.id, size=one.size) for one in stored]

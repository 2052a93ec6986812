"""The caller, the agent, and the events that it can send."""

import os
from functools import cache
from inspect import getdoc
from typing import Any, get_args

import msgspec
from fastapi import APIRouter
from starlette.responses import Response

from sayso import __version__
from sayso.engine.views import View
from sayso.providers.registry import missing_key
from sayso.server.api.event_types import FactEvent, ServerEvent
from sayso.server.api.exchange import Page
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.api.starting import MAX_FILES_PER_MESSAGE
from sayso.server.responses import json_response

router = APIRouter(tags=["about"])


class Me(View, frozen=True):
    user: str
    tenant: str
    roles: list[str]


class ModelChoice(View, frozen=True):
    name: str
    provider: str
    context_window: int | None
    missing_key: str | None
    """The variable that has to be set before this model can answer."""


class ModeChoice(View, frozen=True):
    id: str
    tools: list[str] | None
    next: str | None


class AgentInfo(View, frozen=True):
    version: str
    models: list[ModelChoice]
    """The default comes first. A gateway alone has none."""
    starters: list[str]
    compaction_tokens: int
    max_file_bytes: int
    max_files_per_message: int
    capabilities: list[str]
    """The keys of the file that switch them on."""
    modes: list[ModeChoice]
    """The default comes first."""
    max_goal_iterations: int | None
    """What a new goal gets by default."""


class EventType(View, frozen=True):
    type: str
    meaning: str
    stored: bool
    schema: dict[str, Any]


@router.get("/me", **documented(Me))
async def who_am_i(exchange: Asking) -> Response:
    """The caller's user, tenant and roles."""
    caller = exchange.caller
    roles = ["admin"] if caller.has_all_roles else sorted(caller.roles)
    return json_response(Me(caller.user, caller.tenant, roles))


@router.get("/agent", **documented(AgentInfo))
async def describe_agent(exchange: Asking) -> Response:
    """What a client needs in order to offer a chat."""
    exchange.require_a_person()
    agent = exchange.services.agent
    settings = agent.config.settings
    chosen = (
        [] if settings.is_gateway_only else [agent.model_named(one).settings for one in agent.model_names]
    )
    models = [
        ModelChoice(one.name, one.provider, one.context_window, missing_key(one, os.environ))
        for one in chosen
    ]
    limits = (settings.safety.compaction.trigger_tokens, settings.files.max_bytes, MAX_FILES_PER_MESSAGE)
    modes = [ModeChoice(name, one.tools, one.next) for name, one in settings.all_modes.items()]
    iterations = settings.goals.max_iterations if settings.goals else None
    work = (settings.capabilities, modes, iterations)
    return json_response(AgentInfo(__version__, models, settings.agent.starters, *limits, *work))


@router.get("/event-types", **documented(Page[EventType]))
def list_event_types() -> Response:
    """Every event, with its JSON Schema."""
    return json_response(Page(_event_types(), None))


@cache
def _event_types() -> list[EventType]:
    return [
        EventType(
            kind.__struct_config__.tag,
            getdoc(kind) or "",
            issubclass(kind, FactEvent),
            msgspec.json.schema(kind),
        )
        for kind in get_args(ServerEvent)
    ]

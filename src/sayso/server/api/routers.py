"""All the routes of `/api/v1`. Run as a module, it prints their OpenAPI document."""

import asyncio
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import Any

from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from sayso import jsontext
from sayso.config.settings import Settings
from sayso.server.api.openapi import describe_api
from sayso.server.auth.door import API_PREFIX

_ALWAYS = (
    # `/threads/search` has to come before `/threads/{thread_id}`.
    *("search", "runs", "threads", "history", "files", "approvals", "approval_context", "calls", "grants"),
    *("questions", "activity", "tools", "servers", "overview", "about", "session"),
)
_BY_SETTING = {
    "goals": ("goals",),
    "workspace": ("workspace", "processes", "checkpoints", "reports"),
    "checkpoints": ("checkpoints",),
    "memory": ("memory",),
    "knowledge": ("knowledge",),
    "images": ("images",),
    "voice": ("voice",),
    "schedules": ("schedules",),
    "browser": ("browser",),
    "preview": ("preview",),
    "triggers": ("triggers",),
    "slack": ("slack",),
}
_ALL = tuple(dict.fromkeys((*_ALWAYS, *(name for names in _BY_SETTING.values() for name in names))))


class ApiRoutes:
    """Routes take long to load. Nearly all wait until somebody asks for one that is not there."""

    def __init__(self, api: FastAPI, settings: Settings) -> None:
        self._api = api
        self._included: set[str] = set()
        self._document: dict[str, Any] | None = None
        self._not_found = api.router.default
        api.router.default = self._look_further
        wanted = [name for key, names in _BY_SETTING.items() if getattr(settings, key) for name in names]
        self._stages = [(*_ALWAYS, *wanted), _ALL]
        # One route of runs stands before these, and would otherwise answer 405 for the rest on its path.
        self._include(_modules(["runs"]))

    async def document(self) -> dict[str, Any]:
        self._document = self._document or await asyncio.to_thread(describe_all)
        return self._document

    async def _look_further(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (self._stages and scope["path"].startswith(API_PREFIX)):
            return await self._not_found(scope, receive, send)
        self._include(await asyncio.to_thread(_modules, stage := self._stages[0]))
        self._stages = [one for one in self._stages if one is not stage]
        return await self._api.router.app(scope, receive, send)

    def _include(self, modules: Iterable[ModuleType]) -> None:
        for module in modules:
            if module.__name__ not in self._included:
                self._included.add(module.__name__)
                self._api.include_router(module.router, prefix=API_PREFIX)


def _modules(names: Iterable[str]) -> list[ModuleType]:
    return [import_module(f"sayso.server.api.{name}") for name in names]


def describe_all() -> dict[str, Any]:
    api = FastAPI()
    for module in _modules(_ALL):
        api.include_router(module.router, prefix=API_PREFIX)
    return describe_api(api)


if __name__ == "__main__":
    print(jsontext.dumps(describe_all()))

"""All the routes of `/api/v1`. Run as a module, it prints their OpenAPI document."""

import asyncio
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso import jsontext
from sayso.server.api.exchange import Services, invalid_request
from sayso.server.api.openapi import describe_api
from sayso.server.auth.door import API_PREFIX

_ALWAYS = (
    # `/threads/search` has to come before `/threads/{thread_id}`.
    *("search", "runs", "threads", "history", "files", "approvals", "approval_context", "calls", "grants"),
    *("questions", "activity", "tools", "servers", "overview", "about", "session"),
)
_FOR_FRONT_ENDS = ("chats.routes",)
_FRONT_END_PATHS = (f"{API_PREFIX}/chat", f"{API_PREFIX}/agui")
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
_ALL = tuple(
    dict.fromkeys((*_ALWAYS, *_FOR_FRONT_ENDS, *(name for names in _BY_SETTING.values() for name in names)))
)


class ApiRoutes(FastAPI):
    """The front ends' routes, and those of a capability that is off, are imported only when asked for."""

    def __init__(self, services: Services) -> None:
        super().__init__(redirect_slashes=False, openapi_url=None)
        self.state.services, settings = services, services.agent.config.settings
        self._included: set[str] = set()
        self._not_found, self.router.default = self.router.default, self._look_further
        wanted = [name for key, names in _BY_SETTING.items() if getattr(settings, key) for name in names]
        self._include(_modules((*_ALWAYS, *wanted)))

    def build_middleware_stack(self) -> ASGIApp:
        """Errors are left to the app around this one."""
        routed = AsyncExitStackMiddleware(self.router)

        async def explaining(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                await routed(scope, receive, send)
            except RequestValidationError as error:
                detail = "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())
                raise invalid_request(detail) from None

        return explaining

    async def _look_further(self, scope: Scope, receive: Receive, send: Send) -> None:
        wanted = _FOR_FRONT_ENDS if scope["path"].startswith(_FRONT_END_PATHS) else _ALL
        if self._included.issuperset(map(_module_name, wanted)):
            return await self._not_found(scope, receive, send)
        self._include(await asyncio.to_thread(_modules, wanted))
        return await self.router.app(scope, receive, send)

    def _include(self, modules: Iterable[ModuleType]) -> None:
        for module in modules:
            if module.__name__ not in self._included:
                self._included.add(module.__name__)
                self.include_router(module.router, prefix=API_PREFIX)


def _modules(names: Iterable[str]) -> list[ModuleType]:
    return [import_module(_module_name(name)) for name in names]


def _module_name(name: str) -> str:
    return f"sayso.server.api.{name}"


def describe_all() -> dict[str, Any]:
    api = FastAPI()
    for module in _modules(_ALL):
        api.include_router(module.router, prefix=API_PREFIX)
    return describe_api(api)


if __name__ == "__main__":
    print(jsontext.dumps(describe_all()))

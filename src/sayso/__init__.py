"""Sayso: a self-hosted agent server whose tools run only on somebody's say-so.

The names here and in `sayso.types` are public. Every other module may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "ApiError",
    "Client",
    "ConfigError",
    "Sayso",
    "SaysoError",
    "ToolContext",
    "ToolRefusal",
    "UnreachableError",
]

if TYPE_CHECKING:
    from sayso.client.client import Client
    from sayso.client.errors import ApiError, UnreachableError
    from sayso.embedded.agent import Sayso
    from sayso.errors import ConfigError, SaysoError
    from sayso.tools.python.context import ToolContext, ToolRefusal
else:
    _HOMES = {
        "ApiError": "client.errors",
        "Client": "client.client",
        "ConfigError": "errors",
        "Sayso": "embedded.agent",
        "SaysoError": "errors",
        "ToolContext": "tools.python.context",
        "ToolRefusal": "tools.python.context",
        "UnreachableError": "client.errors",
    }

    def __getattr__(name: str) -> object:
        """Each is imported when it is first used, so that `sayso --help` loads no server."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

"""One attempt, as seen from below the libraries: the body that leaves and the response that comes."""

import re
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import msgspec

from sayso import jsontext

_MARK = secrets.token_hex(16)
# The quotes are escaped where arguments travel as JSON within a string.
_MARKED_NUMBER = re.compile(rb'\\?"' + _MARK.encode() + rb'([-+.\dE]+)\\?"')

current_exchange: ContextVar["Exchange"] = ContextVar("exchange")


@dataclass
class Exchange:
    patch: dict[str, Any]
    amend: Callable[[dict[str, Any]], None]
    was_sent: bool = False
    origin: str = ""
    status: int | None = None
    headers: Mapping[str, str] | None = None
    error_body: bytes = b""
    token: str = ""
    """A short-lived credential, which the list of configured secrets cannot know."""
    responses: AsyncExitStack = field(default_factory=AsyncExitStack)

    @asynccontextmanager
    async def under_way(self) -> AsyncIterator[None]:
        """Closes the response at the end, which some libraries leave to the garbage collector."""
        previous = current_exchange.set(self)
        try:
            async with self.responses:
                yield
        finally:
            current_exchange.reset(previous)

    def final_body(self, written: bytes) -> bytes:
        body = merged(msgspec.json.decode(written), self.patch)
        self.amend(body)
        self.was_sent = True
        encoded = jsontext.encode(body)
        return _MARKED_NUMBER.sub(rb"\1", encoded) if _MARK.encode() in encoded else encoded


def with_marked_numbers(value: Any) -> Any:
    """The libraries would round a `Decimal`, so it passes them as a string that `final_body` turns back."""
    if isinstance(value, dict):
        return {key: with_marked_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_marked_numbers(inner) for inner in value]
    return f"{_MARK}{value}" if isinstance(value, Decimal) else value


def merged(base: Any, patch: dict[str, Any]) -> dict[str, Any]:
    """JSON Merge Patch: maps are merged, null removes a key, and anything else replaces it."""
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value) if isinstance(value, dict) else value
    return result


def nested_under(home: str, options: dict[str, Any], top_level: set[str]) -> dict[str, Any]:
    """Options as a patch, for an API that keeps a model's own fields in one map of its body."""
    patch = {key: value for key, value in options.items() if key in top_level}
    if inner := {key: value for key, value in options.items() if key not in patch and key != home}:
        patch[home] = inner
    if isinstance(spelt_out := options.get(home), dict):
        patch[home] = inner | spelt_out
    return patch

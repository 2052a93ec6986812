"""Checking the shape of a request body, and saying all that is wrong with it."""

import asyncio
from dataclasses import dataclass
from typing import Any

import msgspec

from sayso import jsontext
from sayso.engine.stateless import wire

_INLINE_BYTES = 256 * 1024
_MAX_PROBLEMS = 100
_MAX_KEY_CHARS = 100


@dataclass(frozen=True, slots=True)
class Request:
    messages: list[wire.Message]
    context: dict[str, Any]
    is_large: bool
    """Large enough that reading it belongs on a thread."""


class InvalidRequestError(Exception):
    def __init__(self, problems: list[tuple[tuple[Any, ...], str]]) -> None:
        super().__init__("\n".join(_describe(path, problem) for path, problem in problems))
        self.details: dict[str, Any] = {"errors": []}
        """The problems as a tree that mirrors the body."""
        for path, problem in problems:
            _node_at(self.details, path)["errors"].append(problem)


async def parse_request(body: bytes) -> Request:
    """Raises `InvalidJsonError` or `InvalidRequestError`."""
    return await asyncio.to_thread(_parse, body) if len(body) > _INLINE_BYTES else _parse(body)


def _parse(body: bytes) -> Request:
    document = jsontext.loads(body)
    if not isinstance(document, dict):
        raise InvalidRequestError([((), "Invalid input: expected an object with messages")])
    problems: list[tuple[tuple[Any, ...], str]] = []
    messages = []
    written = document.get("messages")
    if not isinstance(written, list):
        problems.append((("messages",), "messages must be an array of model messages"))
    elif not written:
        problems.append((("messages",), "messages must contain at least one message"))
    else:
        messages = _convert_messages(written, problems)
    if not isinstance(context := document.get("context", {}), dict):
        problems.append((("context",), "context must be an object"))
    unknown = [key for key in document if key not in ("messages", "context")][:_MAX_PROBLEMS]
    problems[:0] = [((), f"Unrecognized key: {jsontext.dumps(key[:_MAX_KEY_CHARS])}") for key in unknown]
    if problems:
        raise InvalidRequestError(problems)
    return Request(messages, context, len(body) > _INLINE_BYTES)


def _convert_messages(written: list[Any], problems: list[tuple[tuple[Any, ...], str]]) -> list[wire.Message]:
    try:
        return msgspec.convert(written, list[wire.Message])
    except msgspec.ValidationError:
        pass
    for index, message in enumerate(written):
        try:
            msgspec.convert(message, wire.Message)
        except msgspec.ValidationError:
            problems.append((("messages", index), "Invalid input"))
            if len(problems) == _MAX_PROBLEMS:
                break
    return []


def _describe(path: tuple[Any, ...], problem: str) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else step for step in path)
    return f"✖ {problem}\n  → at {place}" if place else f"✖ {problem}"


def _node_at(node: dict[str, Any], path: tuple[Any, ...]) -> dict[str, Any]:
    for step in path:
        if isinstance(step, int):
            items = node.setdefault("items", [])
            items += [None] * (step - len(items)) + [{"errors": []}]
            node = items[step]
        else:
            node = node.setdefault("properties", {}).setdefault(step, {"errors": []})
    return node

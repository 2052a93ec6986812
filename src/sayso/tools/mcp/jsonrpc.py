"""The messages of a session, and what a transport must do with them. Results and params stay as written."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import msgspec

from sayso import jsontext, rawjson
from sayso.tools.base import CallContext, ToolSpec

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
INLINE_BYTES = 256 * 1024
"""Anything larger is read off the event loop."""
MAX_OPEN_REQUESTS = 10_000
STATELESS_VERSION = "2026-07-28"
INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32600, -32601, -32602
INITIALIZED = b'{"jsonrpc":"2.0","method":"notifications/initialized"}'
UNREADABLE = "its reply is not valid JSON, or nests too deeply"

Id = int | str
_T = TypeVar("_T")


class RequestError(Exception):
    """A request has no result."""


class UndeliveredError(RequestError):
    """The server cannot have taken the request. The message says why."""


class UnreachableError(UndeliveredError):
    """No connection to the server came about."""


class NoTokenError(UndeliveredError):
    """There is no token that the server accepts."""

    def __init__(self, reason: str, explanation: str) -> None:
        super().__init__(explanation)
        self.reason = reason


class CutOffError(RequestError):
    """The request may have arrived. The message says what became of the reply."""


class ProtocolError(RequestError):
    """The server answered with a JSON-RPC error."""

    def __init__(self, message: str, code: object = None) -> None:
        super().__init__(message)
        self.code = code


class StatusError(ProtocolError):
    """The server answered with an HTTP status that brings no result."""

    def __init__(self, message: str, code: object, status: int, had_session: bool) -> None:
        super().__init__(message, code)
        self.status, self.had_session = status, had_session


class Failure(msgspec.Struct):
    message: str
    code: Any = None


class Message(msgspec.Struct):
    """From the server. It has at most one of `method`, `result` and `error`."""

    id: Id | None
    says_jsonrpc: bool
    method: str | None = None
    params: bytes = b"{}"
    result: bytes | None = None
    error: Failure | None = None

    @property
    def is_reply(self) -> bool:
        return self.result is not None or self.error is not None


@dataclass(slots=True)
class Request:
    id: Id
    method: str
    params: dict[str, Any]
    is_stateless: bool
    tool: ToolSpec | None = None
    context: CallContext | None = None

    def encode(self) -> bytes:
        message = {"jsonrpc": "2.0", "id": self.id, "method": self.method}
        return jsontext.encode({**message, "params": self.params} if self.params else message)

    def withdraw(self, transport: "Transport") -> None:
        """The protocol lets a client cancel anything but the handshake."""
        if self.method not in ("initialize", "server/discover"):
            params = {"requestId": self.id, "reason": "nobody waits for it any more"}
            transport.tell(encode(method="notifications/cancelled", params=params))


class Transport(Protocol):
    def running(self) -> AbstractAsyncContextManager[None]: ...

    async def exchange(self, request: Request) -> Message:
        """The reply. Raises a `RequestError`. If this is cancelled, the server is told."""

    def tell(self, message: bytes) -> None:
        """Send a notification or a reply. Nobody waits for it, or hears if it fails."""

    async def confirm(self, version: str) -> None:
        """Finish the handshake that `initialize` began."""


OnMessage = Callable[[Message, CallContext | None], None]
"""Gets the server's requests and notifications, each with the call whose stream carried it, if any."""
MakeTransport = Callable[[OnMessage, Callable[[str], None]], Transport]
"""The second argument gets the cause when the server is lost."""


def encode(**members: Any) -> bytes:
    return jsontext.encode({"jsonrpc": "2.0", **members})


def read_message(written: bytes) -> Message:
    """Raises `ValueError`. Neither the size nor the depth of a result matters."""
    # Most messages have nothing that could need mending, and are spared the pass.
    given = rawjson.members(
        written if written.isascii() and b"\\u" not in written else jsontext.mend(written)
    )
    said_id = decode(given["id"], object) if "id" in given else None
    message = Message(said_id if isinstance(said_id, Id) else None, "jsonrpc" in given)
    result = bytes(given.get("result", b""))
    # Some servers write both members, and null for the one that does not apply.
    if result and (result != b"null" or "error" not in given):
        message.result = result
    elif "error" in given:
        message.error = decode(given["error"], Failure)
    elif "method" in given:
        message.method, message.params = decode(given["method"], str), bytes(given.get("params", b"{}"))
    return message


def decode(written: bytes | msgspec.Raw, shape: type[_T]) -> _T:
    """Raises `ValueError`."""
    try:
        return msgspec.json.decode(written, type=shape)
    except RecursionError:
        raise ValueError(UNREADABLE) from None


async def without_blocking(read: Callable[[bytes], _T], written: bytes) -> _T:
    return read(written) if len(written) < INLINE_BYTES else await asyncio.to_thread(read, written)


def key_of(said: Id | None) -> Id | None:
    """Some servers give a number back as a string."""
    return int(said) if isinstance(said, str) and said.isdecimal() and len(said) < 19 else said

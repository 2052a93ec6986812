"""Carrying one request's arguments, and its result, around the SDK as their authors wrote them."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from sayso import jsontext
from sayso.gate.caller import Caller

_INLINE_BYTES = 256 * 1024
_MAX_ARGUMENT_DEPTH = 64
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Relay:
    def __init__(self, caller: Caller, headers: Mapping[str, str] | None = None) -> None:
        self.caller = caller
        self.headers = headers
        """None on stdio."""
        self.is_connected = True
        self._arguments: bytes | None = None
        self._response: bytes | None = None

    @cached_property
    def placeholder(self) -> str:
        return f"sayso-{secrets.token_hex(12)}"

    async def take_arguments(self, message: bytes) -> bytes:
        """An incoming message as the SDK should see it. Only a tool call is changed."""
        if len(message) < _INLINE_BYTES:
            return self._take_arguments(message)
        return await asyncio.to_thread(self._take_arguments, message)

    async def arguments(self) -> dict[str, Any]:
        # The SDK reads some things that are not JSON, such as NaN. Such a call must not run without them.
        if self._arguments is None:
            raise jsontext.InvalidJsonError("the request is not valid JSON")
        if len(self._arguments) < _INLINE_BYTES:
            value = jsontext.loads(self._arguments, _MAX_ARGUMENT_DEPTH)
        else:
            value = await asyncio.to_thread(jsontext.loads, self._arguments, _MAX_ARGUMENT_DEPTH)
        if not isinstance(value, dict | None):
            raise jsontext.InvalidJsonError("expected an object")
        return value or {}

    async def hold_result(self, request_id: object, result: str, defaults: Mapping[str, Any]) -> bytes:
        """The response, which `restore` sends. `defaults` are members to add where the result has none."""
        if len(result) < _INLINE_BYTES:
            self._response = _response(request_id, result, defaults)
        else:
            self._response = await asyncio.to_thread(_response, request_id, result, defaults)
        return self._response

    def restore(self, frame: bytes) -> bytes:
        """What the SDK wrote, bare or as an event, with the real response in place of the placeholder's."""
        if self._response is None or self.placeholder.encode() not in frame:
            return frame
        return b"".join((frame[: frame.index(b"{")], self._response, frame[frame.rindex(b"}") + 1 :]))

    def _take_arguments(self, message: bytes) -> bytes:
        try:
            envelope: dict[str, Any] = _members(jsontext.mend(message))
            if msgspec.json.decode(envelope["method"]) != "tools/call":
                return message
            params = _members(envelope["params"])
        except (KeyError, ValueError, RecursionError):
            return message
        self._arguments = bytes(params.pop("arguments", b"{}"))
        return jsontext.encode({**envelope, "params": params})


def _response(request_id: object, result: str, defaults: Mapping[str, Any]) -> bytes:
    # In JSON a raw line break can only stand between tokens, and both framings would end the message there.
    written = result.encode().replace(b"\r", b" ").replace(b"\n", b" ").strip()
    if missing := _missing_from(written, defaults):
        rest = written[1:].lstrip()
        written = jsontext.encode(missing)[:-1] + (rest if rest == b"}" else b"," + rest)
    return b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (jsontext.encode(request_id), written)


def _missing_from(result: bytes, defaults: Mapping[str, Any]) -> Mapping[str, Any]:
    if any(b'"%b"' % name.encode() in result for name in defaults):
        # A result too deep to look into gets them all. They come first, so its own members win.
        with suppress(ValueError, RecursionError):
            present = _members(result)
            return {name: value for name, value in defaults.items() if name not in present}
    return defaults

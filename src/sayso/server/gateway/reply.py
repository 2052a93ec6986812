"""The HTTP response to one request: plain JSON, unless something has to be said before the answer."""

import asyncio
from typing import Any

from starlette.types import Send

from sayso import jsontext

_PING_SECONDS = 15
_STREAM_HEADERS = (
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
)


class Reply:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._is_streaming = False
        self._is_over = False

    async def notify(self, method: str, **params: Any) -> None:
        message = {"jsonrpc": "2.0", "method": method} | ({"params": params} if params else {})
        await self._stream(_event(jsontext.encode(message)))

    async def answer(self, message: bytes, status: int = 200) -> None:
        self._is_over = True
        if self._is_streaming:
            message = _event(message)
        else:
            headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(message))]
            await self._send({"type": "http.response.start", "status": status, "headers": headers})
        await self._send({"type": "http.response.body", "body": message})

    async def refuse(self, status: int, code: int, reason: str, request_id: int | str | None = None) -> None:
        error = {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": reason}}
        await self.answer(jsontext.encode(error), status)

    async def ping(self) -> None:
        await self._stream(b": ping\r\n\r\n")

    async def keep_open_for(self, work: asyncio.Task[None]) -> None:
        """Until the work is done or cancelled, after which there is no more to say."""
        try:
            while not (await asyncio.wait([work], timeout=_PING_SECONDS))[0]:
                await self.ping()
        finally:
            work.cancel()
        if not work.cancelled():
            work.result()
        if not self._is_over:
            await self._stream(b"", is_last=True)

    async def _stream(self, data: bytes, *, is_last: bool = False) -> None:
        if self._is_over:
            return
        if not self._is_streaming:
            self._is_streaming = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        await self._send({"type": "http.response.body", "body": data, "more_body": not is_last})


def _event(message: bytes) -> bytes:
    return b"event: message\r\ndata: %b\r\n\r\n" % message

"""Plain replies, and the event stream."""

import asyncio
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from starlette.responses import Response
from starlette.types import Send

from sayso import jsontext

_STREAM_HEADERS = (
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"connection", b"keep-alive"),
    (b"x-accel-buffering", b"no"),
)
# Legal in JSON, but a line break to clients that split on more than CR and LF.
_UNICODE_BREAKS = [(mark.encode(), f"\\u{ord(mark):04x}".encode()) for mark in "\u2028\u2029\x85"]
INERT = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, max-age=300",
}
"""Headers for bytes that somebody else has made, so that a browser runs none of them."""


def download_headers(filename: str, *, is_inline: bool = False) -> dict[str, str]:
    disposition = f"{'inline' if is_inline else 'attachment'}; filename*=UTF-8''{quote(filename, safe='')}"
    return {**INERT, "Content-Disposition": disposition}


def json_response(body: Any, status: int = 200) -> Response:
    return Response(jsontext.encode(body), status, media_type="application/json")


class EventStream:
    """Whatever is ready goes out in one write, and a quiet stream gets a comment now and then."""

    def __init__(self, send: Send, heartbeat: float) -> None:
        self._send = send
        self._heartbeat = heartbeat
        self._ready: list[bytes] = []
        self._writing = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._background: asyncio.Task[None] | None = None

    async def open(self, headers: Iterable[tuple[bytes, bytes]]) -> None:
        await self._send(
            {"type": "http.response.start", "status": 200, "headers": [*_STREAM_HEADERS, *headers]}
        )
        self._timer = asyncio.get_running_loop().call_later(self._heartbeat, self._beat)

    def add(self, name: bytes, data: Any, event_id: int | None = None) -> None:
        id_line = b"" if event_id is None else b"id: %d\n" % event_id
        self._ready.append(b"%bevent: %b\ndata: %b\n\n" % (id_line, name, jsontext.encode(data)))

    def add_data(self, line: bytes) -> None:
        """An event with no name and no id."""
        self._ready.append(b"data: %b\n\n" % line)

    def comment(self, text: str) -> None:
        """Sent without waiting for a flush, and dropped while the client is behind, so none pile up."""
        if self._background is None or self._background.done():
            self._ready.append(b": %b\n\n" % " ".join(text.split()).encode())
            self._background = asyncio.create_task(self.flush())

    async def flush(self, *, last: bool = False) -> None:
        if not (self._ready or last):
            return
        async with self._writing:
            body = b"".join(self._ready)
            self._ready.clear()
            if not body.isascii():
                for raw, escaped in _UNICODE_BREAKS:
                    body = body.replace(raw, escaped)
            if body or last:
                await self._send({"type": "http.response.body", "body": body, "more_body": not last})

    def stop_heartbeat(self) -> None:
        for pending in (self._timer, self._background):
            if pending:
                pending.cancel()

    def _beat(self) -> None:
        self.comment("keep-alive")
        self._timer = asyncio.get_running_loop().call_later(self._heartbeat, self._beat)

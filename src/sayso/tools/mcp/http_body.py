"""Reading the body of a server's response, whole or as a stream of events."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass

import aiohttp

from sayso import sse
from sayso.tools.mcp.jsonrpc import MAX_MESSAGE_BYTES, CutOffError

BROKEN = (aiohttp.ClientError, OSError)
# A server may ask for no wait at all, and then end every stream at once.
_LEAST_WAIT = 0.1


@dataclass(slots=True)
class Place:
    """Where and when a stream that broke can be taken up again."""

    event_id: str = ""
    wait: float = 1

    @property
    def headers(self) -> dict[str, str]:
        return {"last-event-id": self.event_id} if self.event_id else {}


def cut_off_by(error: Exception) -> CutOffError:
    """Not in the error's own words, which may quote an address with a secret in it."""
    return CutOffError(f"the connection broke with {type(error).__name__}")


def is_stream(response: aiohttp.ClientResponse) -> bool:
    return response.status == 200 and response.content_type == "text/event-stream"


async def messages_in(stream: aiohttp.ClientResponse, place: Place) -> AsyncGenerator[bytes, None]:
    """Until the stream ends or breaks. It moves `place` on."""
    splitter, content = sse.EventSplitter(), stream.content
    try:
        while not content.at_eof():
            events = splitter.feed(await content.readany())
            for event in events + (splitter.close() if content.at_eof() else []):
                if message := _message_in(event, place):
                    yield message
    except sse.EventTooLargeError as error:
        raise CutOffError(str(error)) from None
    except BROKEN:
        pass


async def whole_body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    try:
        async with response:
            async for data in response.content.iter_any():
                body += data
                if len(body) > MAX_MESSAGE_BYTES:
                    raise CutOffError(f"the reply is larger than {MAX_MESSAGE_BYTES} bytes")
    except BROKEN as error:
        raise cut_off_by(error) from None
    return bytes(body)


async def drain(response: aiohttp.ClientResponse) -> None:
    """A connection is used again only if its response was read to the end."""
    async with response:
        while await response.content.readany():
            pass


def _message_in(event: bytes, place: Place) -> bytes:
    """Empty for an event of another type, such as a heartbeat."""
    data, kind = [], b""
    for line in event.split(b"\n"):
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            data.append(value)
        elif name == b"event":
            kind = value
        elif name == b"id" and value:
            place.event_id = value.decode(errors="replace")
        elif name == b"retry" and value.isdigit():
            place.wait = max(int(value[:9]) / 1000, _LEAST_WAIT)
    return b"\n".join(data) if kind in (b"", b"message") else b""

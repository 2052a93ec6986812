"""One HTTP request's connection, as the SDK sees it."""

from starlette.types import Message, Receive, Send

from sayso.server.gateway.relay import Relay


class Wire:
    def __init__(
        self, relay: Relay, body: bytes, receive: Receive, send: Send, new_session_id: str | None = None
    ) -> None:
        self.is_accepted = False
        self._relay = relay
        self._unread: bytes | None = body
        self._receive, self._send = receive, send
        self._new_session_id = new_session_id
        self._held_start: Message | None = None
        self._is_streaming = False

    async def receive(self) -> Message:
        if self._unread is not None:
            body, self._unread = self._unread, None
            return {"type": "http.request", "body": body}
        # The body has been read, so all that can still come is the disconnect.
        await self._receive()
        self._relay.is_connected = False
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.is_accepted = message["status"] < 400
            if self.is_accepted and self._new_session_id:
                session = (b"mcp-session-id", self._new_session_id.encode())
                message = {**message, "headers": [*message["headers"], session]}
            if any(name == b"content-length" for name, _ in message["headers"]):
                self._held_start = message
                return
            self._is_streaming = True
        else:
            message = {**message, "body": self._relay.restore(message.get("body", b""))}
            self._is_streaming = message.get("more_body", False)
            if start := self._held_start:
                self._held_start = None
                headers = {**dict(start["headers"]), b"content-length": b"%d" % len(message["body"])}
                await self._send({**start, "headers": list(headers.items())})
        await self._send(message)

    async def finish(self) -> None:
        """End a stream properly that the SDK left because the client seemed gone."""
        if self._is_streaming:
            await self._send({"type": "http.response.body", "body": b""})

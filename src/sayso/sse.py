"""Reading server-sent events from bytes, however the network has cut them."""

MAX_EVENT_BYTES = 64 * 1024 * 1024
_BOM = b"\xef\xbb\xbf"


class EventTooLargeError(ValueError):
    """One event passed `MAX_EVENT_BYTES`."""


class EventSplitter:
    """Cuts a stream into the text of its events. Only CR, LF and CRLF end a line."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._after_cr = False
        self._at_start = True

    def feed(self, data: bytes) -> list[bytes]:
        if not data:
            return []
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not (self._unfinished or self._at_start) and data.endswith(b"\n\n"):
            return data[:-2].split(b"\n\n")
        # Searching only the new bytes keeps a long event linear in its size.
        unsearched = max(len(self._unfinished) - 1, 0)
        self._unfinished += data
        end = self._unfinished.rfind(b"\n\n", unsearched)
        if end < 0:
            if len(self._unfinished) > MAX_EVENT_BYTES:
                raise EventTooLargeError(f"an event is larger than {MAX_EVENT_BYTES} bytes")
            return []
        return self._take(end)

    def close(self) -> list[bytes]:
        """The last event, where the stream ends after a whole line but without the empty one."""
        return self._take(len(self._unfinished) - 1) if self._unfinished.endswith(b"\n") else []

    def _take(self, end: int) -> list[bytes]:
        finished = bytes(self._unfinished[:end])
        del self._unfinished[: end + 2]
        if self._at_start:
            finished, self._at_start = finished.removeprefix(_BOM), False
        return finished.split(b"\n\n")


def field(event: bytes, name: bytes = b"data:") -> bytes:
    """The value of one field of an event, with several lines joined; empty if it has none."""
    if b"\n" not in event:
        return event[len(name) :].removeprefix(b" ") if event.startswith(name) else b""
    return b"\n".join(field(line, name) for line in event.split(b"\n") if line.startswith(name))

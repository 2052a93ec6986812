"""Where the folding of the latest long threads has got to, so that a turn reads only what is new."""

import threading
from dataclasses import dataclass

from sayso import jsontext
from sayso.engine.state import RunState
from sayso.messages import Message

_MAX_THREADS = 256
_MAX_BYTES = 8 * 1024 * 1024
_BYTES_FOR_A_MESSAGE = 400
"""What its objects take beside its content."""


@dataclass(frozen=True, slots=True)
class Bookmark:
    seq: int
    state: RunState
    """Of the thread's root runs, up to and with that event."""
    size: int


class Bookmarks:
    """A journal only grows, so a bookmark is never wrong. The readers' threads share this."""

    def __init__(self) -> None:
        self._by_thread: dict[str, Bookmark] = {}
        self._size = 0
        self._lock = threading.RLock()

    def take(self, thread_id: str) -> Bookmark | None:
        with self._lock:
            if found := self._by_thread.pop(thread_id, None):
                self._size -= found.size
            return found

    def leave(self, thread_id: str, seq: int, state: RunState, former: Bookmark | None) -> None:
        """Messages that the `former` one had are not measured again."""
        if former and state.messages[: len(former.state.messages)] == former.state.messages:
            size = former.size + _size_of(state.messages[len(former.state.messages) :])
        else:
            size = _size_of(state.messages)
        if size > _MAX_BYTES // 4:
            return
        with self._lock:
            self.take(thread_id)
            self._by_thread[thread_id] = Bookmark(seq, state.copy(), size)
            self._size += size
            while len(self._by_thread) > _MAX_THREADS or self._size > _MAX_BYTES:
                self.take(next(iter(self._by_thread)))


def _size_of(messages: list[Message]) -> int:
    return len(jsontext.encode(messages)) + _BYTES_FOR_A_MESSAGE * len(messages)

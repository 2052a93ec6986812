"""Where the folding of the latest long threads has got to, so that a turn reads only what is new."""

import threading
from dataclasses import dataclass

from sayso.engine.state import RunState

_MAX_THREADS = 1000
_MAX_TOKENS = 2_000_000
_TOKENS_FOR_A_MESSAGE = 100
"""What its objects take beside its text."""


@dataclass(frozen=True, slots=True)
class Bookmark:
    seq: int
    state: RunState
    """Of the thread's root runs, up to and with that event."""

    @property
    def tokens(self) -> int:
        return self.state.estimated_tokens + _TOKENS_FOR_A_MESSAGE * len(self.state.messages)


class Bookmarks:
    """A journal only grows, so a bookmark is never wrong. The readers' threads share this."""

    def __init__(self) -> None:
        self._by_thread: dict[str, Bookmark] = {}
        self._tokens = 0
        self._lock = threading.RLock()

    def take(self, thread_id: str) -> Bookmark | None:
        with self._lock:
            if found := self._by_thread.pop(thread_id, None):
                self._tokens -= found.tokens
            return found

    def leave(self, thread_id: str, bookmark: Bookmark) -> None:
        with self._lock:
            self.take(thread_id)
            self._by_thread[thread_id] = bookmark
            self._tokens += bookmark.tokens
            while len(self._by_thread) > _MAX_THREADS or self._tokens > _MAX_TOKENS:
                self.take(next(iter(self._by_thread)))

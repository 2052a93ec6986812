"""Keeping what has been worked out of a conversation, so that a step pays only for its new messages."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from sayso.messages import Message

T = TypeVar("T")


class Memo:
    """One for each run. It holds one result for each key, and goes with the run."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[list[Message], Any]] = {}

    def fold(
        self,
        key: Hashable,
        messages: Sequence[Message],
        start: Callable[[], T],
        add: Callable[[T, Message], None],
    ) -> T:
        """`add` each message to what `start` gives. It begins anew if an earlier message has changed."""
        now = list(messages)
        # Taken out first, so that a result is never kept half done.
        result: T | None
        seen, result = self._results.pop(key, ([], None))
        # Lists compare by identity first, so this takes microseconds.
        if result is None or now[: len(seen)] != seen:
            seen, result = [], start()
        for message in now[len(seen) :]:
            add(result, message)
        self._results[key] = (now, result)
        return result

"""Hearing that the server around Sayso is told to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType


@contextmanager
def listening_in(hear: Callable[[], object]) -> Iterator[None]:
    """uvicorn waits for every open response before it ends the lifespan, and an event stream has no end."""
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handlers.enter_context(_before_its_handler(number, hear))
        yield


@contextmanager
def _before_its_handler(number: signal.Signals, hear: Callable[[], object]) -> Iterator[None]:
    theirs = signal.getsignal(number)
    if not callable(theirs) or theirs is signal.default_int_handler:
        yield
        return

    def handle(received: int, frame: FrameType | None) -> None:
        hear()
        theirs(received, frame)

    signal.signal(number, handle)
    try:
        yield
    finally:
        if signal.getsignal(number) is handle:
            signal.signal(number, theirs)

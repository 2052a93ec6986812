"""Where functions that block run: neither on the event loop, nor on the threads that the store needs."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

MAX_THREADS = 32


class Threads:
    """Not an executor, whose threads would keep the process from ending for as long as a tool hangs."""

    def __init__(self) -> None:
        self._free = asyncio.Semaphore(MAX_THREADS)

    async def run(self, work: Callable[[], Any]) -> Any:
        """Cancelling this cannot stop the thread, which keeps its place until it ends."""
        loop, outcome = asyncio.get_running_loop(), Future[Any]()
        outcome.set_running_or_notify_cancel()

        def carry_out() -> None:
            try:
                outcome.set_result(work())
            except StopIteration as error:
                # No asyncio future can hold it.
                outcome.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                outcome.set_exception(error)
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._free.release)

        await self._free.acquire()
        try:
            context = contextvars.copy_context()
            threading.Thread(target=context.run, args=[carry_out], name="tool", daemon=True).start()
        except RuntimeError:
            self._free.release()
            raise
        return await asyncio.wrap_future(outcome)

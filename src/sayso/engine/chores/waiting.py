"""Waiting for news, and for a store that is down."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from sayso.errors import StoreUnavailableError
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log

T = TypeVar("T")

_RETRY_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60


async def keep_looking(
    look: Callable[[], Awaitable[float | None]], news: asyncio.Event, complaint: str
) -> None:
    """Without end: at once, at any news, and after the seconds that the last look gave, if it gave any."""
    pause = _RETRY_SECONDS
    while True:
        news.clear()
        try:
            await until_set(news, await look())
            pause = _RETRY_SECONDS
        except StoreUnavailableError:
            # Requests report that fault meanwhile.
            await asyncio.sleep(_RETRY_SECONDS)
        except Exception as error:
            log.error(complaint, err=error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


async def until_set(event: asyncio.Event, seconds: float | None) -> None:
    """Or until the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def commit_eventually(store: Store, work: Callable[[Transaction], T]) -> T:
    """A commit that was reported as failed may have landed, so `work` must do no harm a second time."""
    while True:
        with suppress(StoreUnavailableError):
            return await store.transact(work)
        await asyncio.sleep(_RETRY_SECONDS)

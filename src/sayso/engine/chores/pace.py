"""Keeping background work out of the way of runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from sayso.errors import SaysoError
from sayso.telemetry.logs import log

_QUIET_SECONDS = 0.5
_GATHERING_SECONDS = 0.1
_BUSY_SHARE = 0.1
_MAX_REST_SECONDS = 5
_MAX_BACKOFF_SECONDS = 60


class Pace:
    def __init__(self) -> None:
        self._stirred_at = 0.0

    def stir(self) -> None:
        """A run has done something."""
        self._stirred_at = time.monotonic()

    async def keep_up(self, wanted: asyncio.Event, step: Callable[[], Awaitable[bool]]) -> None:
        """Whenever it is wanted, repeat the step until it finds nothing to do."""
        failures = 0
        while await wanted.wait():
            await asyncio.sleep(min(2**failures - 1 + _GATHERING_SECONDS, _MAX_BACKOFF_SECONDS))
            wanted.clear()
            try:
                while await self._with_rest(step):
                    failures = 0
                failures = 0
            except Exception as error:
                if not failures:
                    cause = str(error) if isinstance(error, SaysoError) else error
                    log.warning("the search index is behind, and will be tried again", err=cause)
                failures = min(failures + 1, 10)
                wanted.set()

    async def _with_rest(self, step: Callable[[], Awaitable[bool]]) -> bool:
        """While runs are going on, the work takes only a share of the time."""
        began = time.monotonic()
        has_worked = await step()
        now = time.monotonic()
        rested_at = now + min((now - began) * (1 / _BUSY_SHARE - 1), _MAX_REST_SECONDS)
        while (rest := min(rested_at, self._stirred_at + _QUIET_SECONDS) - time.monotonic()) > 0.001:  # noqa: ASYNC110
            await asyncio.sleep(rest)
        return has_worked

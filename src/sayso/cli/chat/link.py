"""Outlasting a lost connection or a restart of the server."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

from sayso.cli.chat.screen import Screen
from sayso.cli.client import Client, UnavailableError
from sayso.cli.output import Json

T = TypeVar("T")

_PATIENCE_SECONDS = 300
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2


class Link:
    def __init__(self, client: Client, screen: Screen) -> None:
        self._client = client
        self._screen = screen

    def insist(self, request: Callable[[Client], T]) -> T:
        """`request` must be safe to repeat."""
        outage = _Outage(self._screen)
        while True:
            try:
                return request(self._client)
            except UnavailableError as error:
                outage.wait(error)

    def events(self, path: str, after: int) -> Generator[Json]:
        """Each stored event once, however often the connection is lost. Text may come again."""
        outage = _Outage(self._screen)
        while True:
            try:
                with closing(self._client.events(path, after)) as events:
                    for event in events:
                        outage = _Outage(self._screen)
                        if event:
                            after = event.get("seq", after)
                            yield event
            except UnavailableError as error:
                outage.wait(error)


class _Outage:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._since: float | None = None
        self._pause = _FIRST_PAUSE_SECONDS

    def wait(self, error: UnavailableError) -> None:
        if self._since is None:
            self._since = time.monotonic()
            self._screen.note("  The server does not answer. Trying again…")
        elif time.monotonic() - self._since > _PATIENCE_SECONDS:
            raise error
        time.sleep(self._pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)

"""Carrying a request to a server."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol

import aiohttp
from yarl import URL

from sayso.client.errors import UnreachableError
from sayso.config.auth_settings import check_key
from sayso.config.fields import check_url
from sayso.errors import ConfigError


@dataclass(frozen=True)
class Reply:
    status: int
    chunks: AsyncIterator[bytes]


class Transport(Protocol):
    def open(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes | None
    ) -> AbstractAsyncContextManager[Reply]:
        """`target` is a path with its query, encoded. Raises `UnreachableError`."""

    def has_stopped(self) -> bool:
        """Whether the server is known to move no run any more, though it may still answer."""

    async def close(self) -> None: ...


class HttpTransport:
    """It uses no proxy and follows no redirect, so its key goes to one address only."""

    def __init__(self, url: str, key: str, timeout: float) -> None:
        try:
            self._url = str(URL(check_url(url))).rstrip("/").removesuffix("/api/v1")
        except ValueError as error:
            raise ConfigError(f"the client's url {error}.") from None
        try:
            self._authorization = {"Authorization": f"Bearer {check_key(key)}"}
        except ValueError as error:
            raise ConfigError(f"the client's key {error}. Pass one, or set SAYSO_KEY.") from None
        self._timeout = aiohttp.ClientTimeout(sock_connect=timeout, sock_read=timeout)
        self._session: aiohttp.ClientSession | None = None

    @asynccontextmanager
    async def open(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes | None
    ) -> AsyncIterator[Reply]:
        if self._session is None:
            # With a limit, streams that wait for a decision would hold up the request that makes it.
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0), headers=self._authorization, timeout=self._timeout
            )
        url = URL(self._url + target, encoded=True)
        try:
            async with self._session.request(
                method, url, headers=headers, data=body, allow_redirects=False
            ) as response:
                yield Reply(response.status, response.content.iter_any())
        except aiohttp.ClientError as error:
            cause = str(error) or type(error).__name__
            raise UnreachableError(
                f"no answer from {self._url} ({cause}). Is Sayso running there?"
            ) from error

    def has_stopped(self) -> bool:
        return False

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

"""The HTTP client under the SDKs: it decides where a request goes, and bounds what comes back."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2

from sayso.outbound import USER_AGENT
from sayso.providers.errors import MAX_ERROR_BYTES, too_long
from sayso.providers.hosted.exchange import current_exchange
from sayso.telemetry import traces

CONNECT_SECONDS = 10
_MAX_REPLY_BYTES = 128 * 1024 * 1024
_LOOPBACK = ("all://localhost", "all://127.0.0.1", "all://[::1]")


class ProviderHttp(httpx2.AsyncClient):
    def __init__(self, base_url: str, *, sdk_version: str = "", key_header: str = "") -> None:
        """An SDK is given only `origin`. The path of `base_url` replaces the version segment that it adds.

        With `key_header`, the key goes there instead of being a bearer token.
        """
        super().__init__(
            # Silence is timed by the caller, and each run holds one connection, so the runs are the bound.
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
            mounts=dict.fromkeys(_LOOPBACK),
        )
        self._base = httpx2.URL(base_url)
        self._sdk_version = sdk_version
        self._key_header = key_header
        self.origin = f"{self._base.scheme}://{self._base.netloc.decode()}"

    async def send(self, request: httpx2.Request, *, stream: bool = False, **_: Any) -> httpx2.Response:
        exchange = current_exchange.get()
        exchange.origin, exchange.status = self.origin, None
        headers = httpx2.Headers(request.headers)
        headers.pop("content-length", None)
        if self._key_header and (bearer := headers.pop("authorization", None)):
            headers[self._key_header] = bearer.removeprefix("Bearer ")
        # Without compression, the bound on the bytes received is also one on memory.
        headers.update({"accept-encoding": "identity", "user-agent": USER_AGENT})
        headers.update(traces.outgoing_headers())
        outgoing = httpx2.Request(
            request.method,
            self._address_of(request.url),
            headers=headers,
            content=exchange.final_body(await request.aread()),
            extensions={"timeout": self.timeout.as_dict()},
        )
        # A redirect would take the key and the prompt to an address that nobody configured.
        response = await super().send(outgoing, stream=True, follow_redirects=False)
        exchange.responses.push_async_callback(response.aclose)
        exchange.status, exchange.headers = response.status_code, response.headers
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, is_error=not response.is_success)
        if not response.is_success:
            exchange.error_body = await response.aread()
        elif not stream:
            await response.aread()
        return response

    def _address_of(self, wanted: httpx2.URL) -> httpx2.URL:
        path = self._base.path.rstrip("/") + wanted.path.removeprefix(self._sdk_version)
        query = str(self._base.params.merge(wanted.params.remove("beta")))
        return self._base.copy_with(path=path, query=query.encode() or None)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, inner: httpx2.AsyncByteStream, *, is_error: bool) -> None:
        self._inner = inner
        self._is_error = is_error

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for piece in self._inner:
            size += len(piece)
            if size > _MAX_REPLY_BYTES:
                raise too_long(_MAX_REPLY_BYTES, "bytes")
            yield piece
            if self._is_error and size > MAX_ERROR_BYTES:
                return

    async def aclose(self) -> None:
        await self._inner.aclose()

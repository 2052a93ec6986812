"""Requests beside the SDK's session, with the same headers, cookies, token, proxy and certificates."""

import ssl
from collections.abc import AsyncGenerator
from contextlib import aclosing

import aiohttp
import httpx2
from yarl import URL

_CONNECT_SECONDS = 10
# Node and uvicorn close a quiet connection after 5 s. A call that is sent just then has no known outcome.
_KEEP_ALIVE_SECONDS = 4
# What the session's client accepts. aiohttp's own limit is less than some cookies and policies need.
_MAX_HEADER_BYTES = 100 * 1024
_OF_ONE_REQUEST = ("content-length", "mcp-method", "mcp-name", "traceparent", "tracestate", "baggage")

_AuthFlow = AsyncGenerator[httpx2.Request, httpx2.Response]


class NoTokenError(Exception):
    """The server has not taken the request, for want of a token that it accepts."""


class Link:
    def __init__(
        self, client: httpx2.AsyncClient, url: httpx2.URL, trust: ssl.SSLContext, proxy: str | None
    ) -> None:
        self._session_client, self._session_url = client, url
        # yarl would respell the escapes, which a signed address does not survive.
        self._url = URL(str(url), encoded=True).with_user(None)
        self._headers: dict[str, str] = {}
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS, ssl=trust),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
        )

    @property
    def has_session(self) -> bool:
        return "mcp-session-id" in self._headers

    def imitate(self, request: httpx2.Request) -> None:
        """Take on the headers of a request that the session has made."""
        self._headers = {name: one for name, one in request.headers.items() if name not in _OF_ONE_REQUEST}
        if self._session_client.auth:
            self._headers.pop("authorization", None)
        self._take_cookies()

    async def send(self, method: str, body: bytes | None, headers: dict[str, str]) -> aiohttp.ClientResponse:
        if (auth := self._session_client.auth) is None:
            return await self._send(method, body, headers)
        # The SDK's flow renews a token before it expires, and ends after a few refusals.
        async with aclosing(auth.async_auth_flow(httpx2.Request(method, self._session_url))) as flow:
            signed = await _next_attempt(flow, None)
            while signed:
                token = signed.headers.get("authorization")
                response = await self._send(
                    method, body, headers | ({"authorization": token} if token else {})
                )
                if response.status not in (401, 403):
                    break
                try:
                    signed = await _next_attempt(flow, _as_httpx(response, signed))
                finally:
                    # A refusal that is none of the flow's business goes to the caller unread.
                    if signed:
                        response.release()
            return response

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, method: str, body: bytes | None, headers: dict[str, str]) -> aiohttp.ClientResponse:
        response = await self._client.request(
            method, self._url, data=body, headers=self._headers | headers, allow_redirects=False
        )
        if "set-cookie" in response.headers:
            request = httpx2.Request(method, self._session_url)
            self._session_client.cookies.extract_cookies(_as_httpx(response, request))
            self._take_cookies()
        return response

    def _take_cookies(self) -> None:
        self._headers.pop("cookie", None)
        if cookie := self._session_client.build_request("POST", self._session_url).headers.get("cookie"):
            self._headers["cookie"] = cookie


async def _next_attempt(flow: _AuthFlow, refusal: httpx2.Response | None) -> httpx2.Request | None:
    try:
        return await (anext(flow) if refusal is None else flow.asend(refusal))
    except StopAsyncIteration:
        return None
    except Exception as error:
        # Its message may quote a secret.
        raise NoTokenError(getattr(error, "reason", None) or type(error).__name__) from None


def _as_httpx(response: aiohttp.ClientResponse, request: httpx2.Request) -> httpx2.Response:
    wanted = [one for one in response.raw_headers if one[0].lower() in (b"set-cookie", b"www-authenticate")]
    return httpx2.Response(response.status, headers=wanted, request=request)

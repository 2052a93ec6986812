"""Sending a request once, and knowing whether it can have arrived."""

import asyncio
import ssl
from dataclasses import dataclass

import aiohttp
from yarl import URL

from sayso.outbound import USER_AGENT, proxy_for
from sayso.tools.base import NoReplyError, NotSentError
from sayso.tools.connections import CONNECT_SECONDS, KEEP_ALIVE_SECONDS, MAX_HEADER_BYTES, NEVER_CONNECTED

MAX_BODY_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    media_type: str
    charset: str | None
    body: bytes
    is_whole: bool


class Client:
    """It keeps no cookies, which would pass from one caller to the next."""

    def __init__(self, trust: ssl.SSLContext) -> None:
        self._reading = _session(
            aiohttp.TCPConnector(limit=0, ssl=trust, keepalive_timeout=KEEP_ALIVE_SECONDS)
        )
        # A kept connection may be closed just as it is used, which would leave a write's outcome unknown.
        self._writing = _session(aiohttp.TCPConnector(limit=0, ssl=trust, force_close=True), _never_again)

    @classmethod
    async def open(cls) -> "Client":
        return cls(await asyncio.to_thread(ssl.create_default_context))

    async def send(
        self,
        method: str,
        url: URL,
        headers: dict[str, str],
        body: bytes | None,
        *,
        proxy: str | None,
        only_reads: bool,
    ) -> Reply:
        session = self._reading if only_reads else self._writing
        try:
            async with session.request(
                method, url, headers=headers, data=body, allow_redirects=False, proxy=proxy
            ) as response:
                received = bytearray()
                while len(received) <= MAX_BODY_BYTES and (data := await response.content.readany()):
                    received += data
                is_whole = len(received) <= MAX_BODY_BYTES
                return Reply(
                    response.status, response.content_type, response.charset, bytes(received), is_whole
                )
        except NEVER_CONNECTED as error:
            raise NotSentError(f"{url.host} cannot be reached ({type(error).__name__})") from None
        except (aiohttp.ClientError, OSError) as error:
            raise _cut_off(error) from None

    async def close(self) -> None:
        await asyncio.gather(self._reading.close(), self._writing.close())


def proxy_to(address: str) -> str | None:
    url = URL(address)
    return proxy_for(url.scheme, url.host or "", url.explicit_port)


def _session(
    connector: aiohttp.TCPConnector, *middlewares: aiohttp.ClientMiddlewareType
) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        headers={"User-Agent": USER_AGENT, "Accept": "application/json, */*;q=0.5"},
        timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        middlewares=middlewares,
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
    )


async def _never_again(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp sends a PUT or a DELETE a second time when it sees one of these errors."""
    try:
        return await send(request)
    except NEVER_CONNECTED:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _cut_off(error) from None


def _cut_off(error: Exception) -> NoReplyError:
    # The error's own message may quote the URL, and with it a secret.
    return NoReplyError(f"the connection broke before the whole reply had come ({type(error).__name__})")

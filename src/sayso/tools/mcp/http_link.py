"""Reaching a server over HTTP: its address, headers, cookies, token, proxy and certificates."""

import asyncio
import base64
import os
import ssl
import sys
from collections.abc import Mapping
from functools import cache
from http.client import HTTPMessage, HTTPResponse
from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast
from urllib.parse import quote, urlsplit
from urllib.request import Request

import aiohttp
from yarl import URL

from sayso.config.mcp_settings import ClientCredentials, HttpServer
from sayso.outbound import USER_AGENT, proxy_for
from sayso.tools.connections import CONNECT_SECONDS, KEEP_ALIVE_SECONDS, MAX_HEADER_BYTES

if TYPE_CHECKING:
    from sayso.tools.mcp.oauth import SignIn

_LEFT_AS_WRITTEN = "!$%&'()*+,/:;=?@[\\]^|"
_OF_THE_PROTOCOL = {
    "accept": "application/json, text/event-stream",
    "accept-encoding": "identity",
    "content-type": "application/json",
}


class Endpoint:
    """What all sessions with one server share."""

    def __init__(self, server: HttpServer) -> None:
        self.server = server
        self._sign_in: SignIn | None = None
        self._signing_in = asyncio.Lock()

    async def open(self, own_headers: Mapping[str, str]) -> "Link":
        if oauth := self.server.oauth:
            async with self._signing_in:
                self._sign_in = self._sign_in or await asyncio.to_thread(_sign_in, self.server.url, oauth)
        url = URL(self.server.url)
        headers = {"user-agent": USER_AGENT}
        headers |= {name.lower(): value for name, value in own_headers.items()} | _OF_THE_PROTOCOL
        if oauth:
            headers.pop("authorization", None)
        elif url.user or url.password:
            pair = f"{url.user or ''}:{url.password or ''}"
            headers["authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        proxy = proxy_for(url.scheme, url.host or "", url.explicit_port)
        needs_tls = url.scheme == "https" or (proxy or "").startswith("https:")
        trust = await asyncio.to_thread(_trust) if needs_tls else True
        return Link(_as_written(self.server.url), headers, self._sign_in, proxy, trust)


class Link:
    """One session's connections and cookies."""

    def __init__(
        self,
        url: URL,
        headers: dict[str, str],
        sign_in: "SignIn | None",
        proxy: str | None,
        trust: ssl.SSLContext | bool,
    ) -> None:
        self.headers = headers
        """Of every request, with their names in lower case."""
        self._url, self._sign_in = url, sign_in
        self._cookies = CookieJar()
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS, ssl=trust),
            # The gate limits how long a call takes, and a quiet stream of notifications is no fault.
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            # Its own jar would add quotes to a value, or take them away.
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )

    async def send(self, method: str, body: bytes | None, headers: dict[str, str]) -> aiohttp.ClientResponse:
        if self._sign_in is None:
            return await self._send(method, body, headers)
        return await self._sign_in.send(method, lambda token: self._send(method, body, headers | token))

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, method: str, body: bytes | None, headers: dict[str, str]) -> aiohttp.ClientResponse:
        if self._client.closed:
            raise aiohttp.ClientConnectionError
        response = await self._client.request(
            method,
            self._url,
            data=body,
            headers=self._cookie() | self.headers | headers,
            allow_redirects=False,
        )
        if "set-cookie" in response.headers:
            self._keep_cookies(response.headers.getall("set-cookie"))
        return response

    def _cookie(self) -> dict[str, str]:
        if not self._cookies:
            return {}
        self._cookies.add_cookie_header(request := Request(str(self._url)))
        return {"cookie": cookie} if (cookie := request.get_header("Cookie")) else {}

    def _keep_cookies(self, lines: list[str]) -> None:
        said = HTTPMessage()
        for line in lines:
            said["Set-Cookie"] = line
        response = cast(HTTPResponse, SimpleNamespace(info=lambda: said))
        self._cookies.extract_cookies(response, Request(str(self._url)))


def _as_written(address: str) -> URL:
    """yarl would respell the escapes, which a signed address does not survive."""
    parts = urlsplit(address)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return URL(f"{URL(address).origin()}{quote(target, _LEFT_AS_WRITTEN)}", encoded=True)


def _sign_in(url: str, oauth: ClientCredentials) -> "SignIn":
    from sayso.tools.mcp.oauth import SignIn

    return SignIn(url, oauth)


@cache
def _trust() -> ssl.SSLContext:
    """It reads the system's certificates from disk, and takes a megabyte, so all sessions share one."""
    if file := os.environ.get("SSL_CERT_FILE"):
        return ssl.create_default_context(cafile=file)
    if folder := os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context(capath=folder)
    known = ssl.get_default_verify_paths()
    if sys.platform != "darwin" and (known.cafile or known.capath):
        return ssl.create_default_context()
    # It finds them where OpenSSL does not look, as in the keychain.
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

"""What the clients on aiohttp share."""

import aiohttp
from yarl import URL

from sayso.outbound import USER_AGENT, proxy_for
from sayso.providers.errors import MAX_ERROR_BYTES, decoded, network_fault


class Route:
    """How to reach one path of an OpenAI-compatible API."""

    def __init__(self, base_url: str, path: str, api_key: str | None) -> None:
        base = URL(base_url)
        self.url = base.with_path(f"{base.path.rstrip('/')}{path}", keep_query=True)
        self.proxy = proxy_for(base.scheme, base.host or "", base.explicit_port)
        self.headers = {"User-Agent": USER_AGENT}
        if api_key and not base.user:
            self.headers["Authorization"] = f"Bearer {api_key.strip()}"


async def error_body(response: aiohttp.ClientResponse) -> object:
    try:
        return decoded(await read_up_to(response.content, MAX_ERROR_BYTES))
    except (aiohttp.ClientError, OSError):
        return None


async def read_up_to(content: aiohttp.StreamReader, limit: int) -> bytes:
    """It stops with the piece that reaches the limit."""
    data = bytearray()
    while len(data) < limit and (piece := await content.readany()):
        data += piece
    return bytes(data)


def cause_of(error: Exception) -> str:
    """The library's own text can hold the request's headers."""
    cause = getattr(error, "certificate_error", None) or getattr(error, "os_error", error)
    return network_fault(cause) or type(error).__name__

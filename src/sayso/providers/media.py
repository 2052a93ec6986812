"""Single requests to an OpenAI-compatible endpoint for images or audio."""

from dataclasses import dataclass
from typing import Any

import aiohttp

from sayso import jsontext
from sayso.config.endpoint_settings import Endpoint
from sayso.providers.errors import message_in
from sayso.providers.scrubbing import without_keys
from sayso.providers.transport import Route, cause_of, error_body, read_up_to
from sayso.telemetry import traces

_CONNECT_SECONDS = 10
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
# A proxy in between has stopped waiting, which says nothing of what the service did.
_GATEWAY_TIMEOUTS = (504, 524)


class EndpointError(Exception):
    """The endpoint refused, or its reply is of no use."""


class UnreachableError(EndpointError):
    """Nothing was sent."""


class UnansweredError(EndpointError):
    """The request was sent, and no whole reply came."""


@dataclass(frozen=True, slots=True)
class Received:
    media_type: str
    data: bytes


class MediaEndpoint:
    """It never sends a request twice. The caller sets the time limit."""

    def __init__(self, settings: Endpoint, key: str, path: str) -> None:
        """`key` is where the file has it."""
        self._key = key
        self._route = Route(settings.base_url, path, settings.api_key)

    async def post(self, body: dict[str, Any] | aiohttp.FormData, max_bytes: int) -> Received:
        try:
            return await self._exchange(body, max_bytes)
        except _NOT_CONNECTED as error:
            cause = f"{self._route.url.origin()} cannot be reached ({cause_of(error)})"
            raise UnreachableError(f"{cause}. Check {self._key}.baseUrl and the network") from None
        except (aiohttp.ClientError, OSError) as error:
            raise UnansweredError(
                f"the endpoint in {self._key} gave no whole reply ({cause_of(error)})"
            ) from None

    async def _exchange(self, body: dict[str, Any] | aiohttp.FormData, max_bytes: int) -> Received:
        payload = aiohttp.JsonPayload(body, dumps=jsontext.dumps) if isinstance(body, dict) else body
        # On a connection of its own: one from a pool may have died unseen, and the outcome would be unknown.
        async with aiohttp.request(
            "POST",
            self._route.url,
            data=payload,
            headers=self._route.headers | traces.outgoing_headers(),
            allow_redirects=False,
            proxy=self._route.proxy,
            timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS),
        ) as response:
            if (status := response.status) != 200:
                said = without_keys(jsontext.mend_text(message_in(await error_body(response)))).rstrip(".")
                kind = UnansweredError if status in _GATEWAY_TIMEOUTS else EndpointError
                raise kind(f"the endpoint in {self._key} answered HTTP {status}" + (said and f": {said}"))
            if len(data := await read_up_to(response.content, max_bytes + 1)) > max_bytes:
                raise EndpointError(f"the reply of the endpoint in {self._key} is over {max_bytes} bytes")
            return Received(response.content_type, data)


def with_options(body: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """An option adds a field, or with null removes one. It changes none: a person may have approved it."""
    return {name: value for name, value in (options | body).items() if options.get(name, value) is not None}

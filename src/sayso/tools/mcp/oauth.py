"""Client credentials, by the MCP SDK's flow. Importing this and making a `SignIn` both block."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import partial

import aiohttp
import httpx2
from mcp.client.oauth import ClientCredentialsAuth, OAuthError

from sayso.config.mcp_settings import ClientCredentials
from sayso.tools.mcp.jsonrpc import NoTokenError

_Flow = AsyncGenerator[httpx2.Request, httpx2.Response]


class SignIn:
    def __init__(self, url: str, oauth: ClientCredentials) -> None:
        self._url = httpx2.URL(url)
        # Left to itself, the flow would read certificates and import its client's library on the event loop.
        make_client = partial(httpx2.AsyncClient, verify=httpx2.create_ssl_context())
        make_client()
        self._auth = ClientCredentialsAuth(
            url,
            issuer=oauth.issuer,
            client_id=oauth.client_id,
            client_secret=oauth.client_secret,
            scopes=oauth.scopes,
            # The file names both addresses itself, and inside a cluster they are often plain HTTP.
            allow_insecure_http=True,
            http_client_factory=make_client,
        )

    async def send(
        self, method: str, send_with: Callable[[dict[str, str]], Awaitable[aiohttp.ClientResponse]]
    ) -> aiohttp.ClientResponse:
        """The flow renews a token before it expires, and ends after a few refusals."""
        async with aclosing(self._auth.async_auth_flow(httpx2.Request(method, self._url))) as flow:
            signed = await _next_attempt(flow, None)
            while signed:
                token = signed.headers.get("authorization")
                response = await send_with({"authorization": token} if token else {})
                if response.status not in (401, 403):
                    break
                challenges = [one for one in response.raw_headers if one[0].lower() == b"www-authenticate"]
                refusal = httpx2.Response(response.status, headers=challenges, request=signed)
                try:
                    signed = await _next_attempt(flow, refusal)
                finally:
                    # A refusal that is none of the flow's business goes to the caller unread.
                    if signed:
                        response.release()
            return response


async def _next_attempt(flow: _Flow, refusal: httpx2.Response | None) -> httpx2.Request | None:
    try:
        return await (anext(flow) if refusal is None else flow.asend(refusal))
    except StopAsyncIteration:
        return None
    except OAuthError as error:
        raise NoTokenError(error.reason, str(error)) from None
    except Exception as error:
        # Its message may quote a secret.
        raise NoTokenError(type(error).__name__, f"signing in failed ({type(error).__name__})") from None

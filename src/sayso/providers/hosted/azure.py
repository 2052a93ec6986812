"""Azure OpenAI: the Responses API, with a key or an Entra ID token."""

import asyncio

from httpx2 import URL
from pydantic_ai.models.openai import OpenAIResponsesModel

from sayso.errors import ConfigError
from sayso.providers.errors import NO_CREDENTIALS, ModelError
from sayso.providers.hosted.exchange import current_exchange
from sayso.providers.hosted.http import ProviderHttp
from sayso.providers.hosted.openai import OpenAI

_SCOPE = "https://cognitiveservices.azure.com/.default"


class Azure(OpenAI):
    name = "azure"

    def connect(self, base_url: str, api_key: str | None) -> OpenAIResponsesModel:
        base = URL(base_url)
        versioned = str(base.copy_with(path=f"{base.path.rstrip('/').removesuffix('/v1')}/v1"))
        if api_key:
            return self.connect_with(ProviderHttp(versioned, key_header="api-key"), api_key)
        entra = _Entra()
        self.resources.push_async_callback(entra.close)
        return self.connect_with(ProviderHttp(versioned), entra.token)


class _Entra:
    """Uses the blocking credentials on a thread, because the asynchronous ones also read files."""

    def __init__(self) -> None:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider

        try:
            self._credential = DefaultAzureCredential()
        except ValueError as error:
            raise ConfigError(f"The AZURE_* variables do not describe a credential: {error}") from None
        self._cached_token = get_bearer_token_provider(self._credential, _SCOPE)
        self._one_at_a_time = asyncio.Lock()

    async def token(self) -> str:
        try:
            async with self._one_at_a_time:
                token = await asyncio.to_thread(self._cached_token)
        except Exception:
            raise ModelError(
                "No Entra ID token could be had from the default credential chain; the log says why. "
                "Give the server an identity, or set AZURE_OPENAI_API_KEY.",
                name=NO_CREDENTIALS,
            ) from None
        current_exchange.get().token = token
        return token

    async def close(self) -> None:
        await asyncio.to_thread(self._credential.close)

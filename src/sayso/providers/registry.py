"""From a model's settings to a provider that can be asked."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path

from sayso.config.fields import check_url
from sayso.config.model_settings import ModelSettings
from sayso.config.settings import NO_MODEL
from sayso.errors import ConfigError
from sayso.events import Audience
from sayso.messages import Reply
from sayso.providers.base import Model, ModelRequest
from sayso.providers.chat_completions.model import ChatCompletionsModel
from sayso.providers.client import Candidate
from sayso.providers.errors import NO_CREDENTIALS, ModelError
from sayso.providers.scripted import ScriptedModel

REQUIRED_KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "google": "GOOGLE_GENERATIVE_AI_API_KEY",
}
_OPTIONAL_KEYS = {
    "openai-compatible": "OPENAI_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
}
_URL_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "openai-compatible": "OPENAI_BASE_URL",
    "ollama": "OLLAMA_BASE_URL",
}
_DEFAULT_URLS = {
    "anthropic": "https://api.anthropic.com/v1",
    "openai": "https://api.openai.com/v1",
    "openai-compatible": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com/v1beta",
    "ollama": "http://localhost:11434/v1",
}


def missing_key(settings: ModelSettings, environ: Mapping[str, str]) -> str | None:
    """The name of the variable that this model needs and the environment lacks."""
    variable = REQUIRED_KEYS.get(settings.provider)
    return variable if variable and not environ.get(variable, "").strip() else None


def base_url_of(settings: ModelSettings, environ: Mapping[str, str]) -> str:
    """Empty where the provider finds its own address."""
    url = settings.base_url
    variable = _URL_VARIABLES.get(settings.provider, "")
    if not url and (url := environ.get(variable, "").strip()):
        try:
            check_url(url)
        except ValueError as error:
            raise ConfigError(f"{variable} {error}.") from None
    url = (url or _DEFAULT_URLS.get(settings.provider, "")).rstrip("/")
    return _DEFAULT_URLS["anthropic"] if url == "https://api.anthropic.com" else url


async def open_model(
    settings: ModelSettings, environ: Mapping[str, str], config_dir: Path, resources: AsyncExitStack
) -> Candidate:
    model: Model
    if variable := missing_key(settings, environ):
        model = _UnusableModel(f"{variable} is not set. Set it and restart.")
    elif str(settings.provider) == NO_MODEL:
        model = _UnusableModel("This server is only a gateway. To run an agent, add model and systemPrompt.")
    elif settings.provider == "scripted":
        model = await asyncio.to_thread(ScriptedModel, config_dir / (settings.script or ""))
        settings = settings.model_copy(update={"name": settings.name or settings.script})
    elif settings.provider == "local":
        from sayso.providers.local.model import open_local_model

        settings, model = await open_local_model(settings, environ, config_dir)
    elif settings.provider in ("ollama", "openai-compatible"):
        model = ChatCompletionsModel(settings, base_url_of(settings, environ), _key_of(settings, environ))
    else:
        from sayso.providers.hosted import open_hosted_model

        model = await open_hosted_model(settings, base_url_of(settings, environ), _key_of(settings, environ))
    resources.push_async_callback(model.close)
    return Candidate(settings, model)


def _key_of(settings: ModelSettings, environ: Mapping[str, str]) -> str | None:
    variable = (REQUIRED_KEYS | _OPTIONAL_KEYS).get(settings.provider, "")
    key = environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{variable} holds a character that no key has. Copy the key again.")
    return key or None


class _UnusableModel:
    """A missing key must not stop the server from starting, so it fails each run instead."""

    def __init__(self, cause: str) -> None:
        self._cause = cause

    async def reply(self, request: ModelRequest, audience: Audience) -> Reply:
        raise ModelError(self._cause, name=NO_CREDENTIALS)

    async def close(self) -> None:
        pass

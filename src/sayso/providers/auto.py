"""`provider: auto`: take the best model that can be had, and say which and why."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from sayso.config.model_settings import ModelSettings
from sayso.errors import SaysoError, StartupError
from sayso.providers.client import Candidate
from sayso.providers.local.model import check_installed
from sayso.providers.local.source import DEFAULT_MODEL, source_of
from sayso.providers.registry import REQUIRED_KEYS, base_url_of, open_model
from sayso.providers.transport import read_up_to
from sayso.telemetry.redaction import redact

HOSTED_MODELS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.2-sol", "google": "gemini-3.8-flash"}

_OLLAMA_SECONDS = 5
_MAX_OLLAMA_BYTES = 4 * 1024 * 1024
_HOW_TO_GET_ONE = "For a real model, put one of these right and start again."


async def open_best_model(
    settings: ModelSettings,
    environ: Mapping[str, str],
    config_dir: Path,
    resources: AsyncExitStack,
    announce: Callable[[str], None],
) -> Candidate:
    passed_over: list[str] = []

    def settings_for(provider: str, name: str = "") -> ModelSettings:
        script = settings.script if provider == "scripted" else None
        return settings.model_copy(update={"provider": provider, "name": name, "script": script})

    async def open_as(provider: str, name: str = "") -> Candidate:
        return await open_model(settings_for(provider, name), environ, config_dir, resources)

    def reasons() -> str:
        return redact("".join(f"\n  - {reason}" for reason in passed_over))

    def picked(candidate: Candidate, why: str) -> Candidate:
        chosen = f"Model: {candidate.settings.name} ({candidate.settings.provider}), {why}."
        announce(f"{chosen} Passed over:{reasons()}" if passed_over else chosen)
        return candidate

    keys = {provider: REQUIRED_KEYS[provider] for provider in HOSTED_MODELS}
    with_key = [provider for provider, key in keys.items() if environ.get(key, "").strip()]
    if not with_key:
        passed_over.append(f"Hosted models: no key is set. Set one of {', '.join(keys.values())}.")
    for provider in with_key:
        try:
            return picked(await open_as(provider, HOSTED_MODELS[provider]), f"as {keys[provider]} is set")
        except SaysoError as error:
            passed_over.append(f"{keys[provider]} is set, but: {error}")

    try:
        name = await _ollama_model(base_url_of(settings_for("ollama"), environ))
        return picked(await open_as("ollama", name), "as Ollama is running and this model can call tools")
    except SaysoError as error:
        passed_over.append(f"Ollama: {error}")

    try:
        await check_installed()
        name = source_of(settings, environ).name
        size = " (2.5 GB, downloaded once)" if name == DEFAULT_MODEL else ""
        announce(f"No hosted model or Ollama can be used, so Sayso tries {name}{size} on this machine.")
        return picked(await open_as("local"), "run on this machine by llama.cpp")
    except SaysoError as error:
        passed_over.append(f"Local model: {error}")

    if not settings.script:
        raise StartupError(f"The provider auto found no model:{reasons()}\n{_HOW_TO_GET_ONE}")
    candidate = await open_as("scripted")
    announce(
        f"NO MODEL could be had, so the replies come from the script {settings.script} (provider scripted). "
        f"Tools and approvals are real.{reasons()}\n{_HOW_TO_GET_ONE}"
    )
    return candidate


class _Installed(msgspec.Struct):
    name: str
    remote_host: str = ""


class _Tags(msgspec.Struct):
    models: list[_Installed] | None


class _Shown(msgspec.Struct):
    capabilities: list[str] | None = None


async def _ollama_model(base_url: str) -> str:
    """The first model that can call tools. Ollama lists the newest first."""
    base = URL(base_url)
    api = base.with_path(f"{base.path.rstrip('/').removesuffix('/v1')}/api")
    fix = "Start Ollama, or set OLLAMA_BASE_URL."
    try:
        async with asyncio.timeout(_OLLAMA_SECONDS), aiohttp.ClientSession() as session:
            tags = msgspec.json.decode(await _ask(session, "GET", api / "tags"), type=_Tags)
            # Its cloud models send the conversation away, which nobody expects of a running Ollama.
            for name in (one.name for one in tags.models or () if not one.remote_host):
                if await _calls_tools(session, api, name):
                    return name
    except TimeoutError:
        raise StartupError(f"{base.origin()} gave no answer within {_OLLAMA_SECONDS}s. {fix}") from None
    except (aiohttp.ClientConnectionError, OSError):
        raise StartupError(f"nothing answers at {base.origin()}. {fix}") from None
    except (aiohttp.ClientError, ValueError, RecursionError):
        raise StartupError(f"what answers at {base.origin()} is not Ollama. {fix}") from None
    raise StartupError("it has no model that can call tools. Get one, such as with `ollama pull qwen3`.")


async def _calls_tools(session: aiohttp.ClientSession, api: URL, name: str) -> bool:
    try:
        shown = await _ask(session, "POST", api / "show", {"model": name})
    except aiohttp.ClientResponseError:
        # One damaged model must not hide the others.
        return False
    return "tools" in (msgspec.json.decode(shown, type=_Shown).capabilities or ())


async def _ask(session: aiohttp.ClientSession, method: str, url: URL, body: Any = None) -> bytes:
    async with session.request(method, url, json=body, allow_redirects=False) as response:
        response.raise_for_status()
        return await read_up_to(response.content, _MAX_OLLAMA_BYTES)

"""Anthropic's Messages API."""

import re
from collections.abc import Sequence
from typing import Any

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from sayso.messages import File
from sayso.providers.base import ModelRequest
from sayso.providers.hosted import claude
from sayso.providers.hosted.dialect import Dialect, LibraryLink, LibraryPart, Tuning
from sayso.providers.hosted.files import web_link
from sayso.providers.hosted.http import ProviderHttp
from sayso.providers.hosted.structured import has_free_keys

_REDACTED = "redacted_thinking"
# Tools come before the instructions in the prompt, so the first marker covers them too.
_CACHED = ("anthropic_cache_instructions", "anthropic_cache_messages")


class Anthropic(Dialect):
    name = "anthropic"
    legal_id = re.compile(r"[a-zA-Z0-9_-]+")
    inline_types = ("image/", "application/pdf")
    takes_by_url = "images and PDF files on the web"

    def connect(self, base_url: str, api_key: str | None) -> AnthropicModel:
        http = ProviderHttp(base_url, sdk_version="/v1", key_header="x-api-key")
        self.resources.push_async_callback(http.aclose)
        client = AsyncAnthropic(
            api_key=api_key,
            base_url=http.origin,
            http_client=http,
            max_retries=0,
            # Left at its default, the SDK refuses to ask for a long reply without a stream.
            timeout=http.timeout,
            open_telemetry=False,
            # The SDK's own, later version refuses temperature and top_p on every model.
            default_headers={"anthropic-version": "2023-06-01"},
        )
        # The SDK imports this on first use, which would be on the event loop.
        _ = client.beta.messages
        return AnthropicModel(self.settings.name, provider=AnthropicProvider(anthropic_client=client))

    def tune(self, request: ModelRequest, tuning: Tuning) -> None:
        if request.is_step:
            tuning.patch = dict(self.options)
            tuning.settings |= dict.fromkeys(_CACHED, True)
            if betas := tuning.patch.pop("betas", None):
                tuning.settings["anthropic_betas"] = betas if isinstance(betas, list) else [betas]
        if isinstance(thinking := tuning.patch.get("thinking"), dict):
            # The library then leaves out the sampling settings that thinking rules out.
            tuning.settings["extra_body"] = {"thinking": thinking}
        if tuning.settings.pop("tool_choice", None):
            tuning.offers_tools = False
            tuning.patch["tool_choice"] = None
        claude.fit_settings(tuning.settings, self.settings.name, self.profile, thinking)

    def keep(self, part: LibraryPart) -> dict[str, Any]:
        return claude.keep_thinking(part, _REDACTED)

    def restore(self, parts: Sequence[tuple[LibraryPart, dict[str, str]]]) -> None:
        claude.restore_thinking(parts, _REDACTED)

    def link(self, file: File, url: str) -> LibraryLink | None:
        return web_link(file, url)

    def takes_schema(self, request: ModelRequest) -> bool:
        return super().takes_schema(request) and not has_free_keys(request.output_schema or {})

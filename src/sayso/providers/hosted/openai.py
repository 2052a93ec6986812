"""OpenAI's Responses API, with nothing stored on its side."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from openai import AsyncOpenAI
from pydantic_ai import messages as library
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider

from sayso.messages import File
from sayso.providers.base import ModelRequest
from sayso.providers.hosted.dialect import DOCUMENT_TYPES, Dialect, LibraryLink, LibraryPart, Tuning
from sayso.providers.hosted.files import web_link
from sayso.providers.hosted.http import ProviderHttp

_ENCRYPTED = "reasoningEncryptedContent"


class OpenAI(Dialect):
    name = "openai"
    inline_types = ("image/", *DOCUMENT_TYPES)
    takes_by_url = "images and PDF files on the web"

    def connect(self, base_url: str, api_key: str | None) -> OpenAIResponsesModel:
        return self.connect_with(ProviderHttp(base_url), api_key)

    def connect_with(
        self, http: ProviderHttp, api_key: str | Callable[[], Awaitable[str]] | None
    ) -> OpenAIResponsesModel:
        self.resources.push_async_callback(http.aclose)
        client = AsyncOpenAI(base_url=http.origin, http_client=http, max_retries=0, api_key=api_key)
        # Schemas go as they were written, and a model of any name gets its reasoning back.
        profile = OpenAIModelProfile(
            json_schema_transformer=None, openai_supports_encrypted_reasoning_content=True
        )
        provider = OpenAIProvider(openai_client=client)
        return OpenAIResponsesModel(self.settings.name, provider=provider, profile=profile)

    def tune(self, request: ModelRequest, tuning: Tuning) -> None:
        options = self.options if request.is_step else {}
        include = list(options["include"]) if isinstance(options.get("include"), list) else []
        # A model that does not reason refuses to be asked for its reasoning.
        if request.is_step and (self.profile.get("openai_supports_reasoning") or "reasoning" in options):
            include = list(dict.fromkeys([*map(str, include), "reasoning.encrypted_content"]))
        tuning.patch = options | {"include": include or None}
        tuning.settings |= {"openai_store": False, "cache": request.is_step}
        match options:
            case {"reasoning": {"effort": str(effort)}}:
                # The library then knows whether the model takes sampling settings.
                tuning.settings["openai_reasoning_effort"] = effort

    def keep(self, part: LibraryPart) -> dict[str, Any]:
        if isinstance(part, library.ThinkingPart):
            return {"itemId": part.id, _ENCRYPTED: part.signature}
        return {"itemId": part.id, "phase": (part.provider_details or {}).get("phase")}

    def restore(self, parts: Sequence[tuple[LibraryPart, dict[str, str]]]) -> None:
        # One item makes a part of each summary, and any one of them may hold its content.
        encrypted = {
            kept["itemId"]: kept[_ENCRYPTED] for _, kept in parts if kept.keys() >= {"itemId", _ENCRYPTED}
        }
        for part, kept in parts:
            # An id without the reasoning before it would refer to an item that was never stored.
            part.id = kept.get("itemId") if encrypted else None
            if isinstance(part, library.ThinkingPart):
                part.signature = encrypted.get(part.id or "")
            elif "phase" in kept:
                part.provider_details = {"phase": kept["phase"]}

    def link(self, file: File, url: str) -> LibraryLink | None:
        return web_link(file, url)

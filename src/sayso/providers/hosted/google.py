"""Google's Gemini API."""

from collections.abc import Sequence
from typing import Any

from google.genai import Client
from google.genai.types import HttpOptions
from pydantic_ai import messages as library
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from sayso.messages import File
from sayso.providers.base import ModelRequest
from sayso.providers.hosted.dialect import Dialect, LibraryLink, LibraryPart, Tuning
from sayso.providers.hosted.exchange import nested_under
from sayso.providers.hosted.files import uploaded
from sayso.providers.hosted.http import ProviderHttp

_TOP_LEVEL_OPTIONS = {"safetySettings", "cachedContent", "serviceTier", "store"}


class Google(Dialect):
    name = "google"
    inline_types = ("image/", "audio/", "video/", "application/pdf")
    takes_by_url = "https addresses"

    def connect(self, base_url: str, api_key: str | None) -> GoogleModel:
        http = ProviderHttp(base_url, sdk_version="/v1beta")
        self.resources.push_async_callback(http.aclose)
        options = HttpOptions(base_url=http.origin, api_version="v1beta", httpx_async_client=http)
        client = Client(vertexai=False, api_key=api_key, http_options=options)
        self.resources.callback(client.close)
        return GoogleModel(self.settings.name, provider=GoogleProvider(client=client))

    def tune(self, request: ModelRequest, tuning: Tuning) -> None:
        if request.is_step:
            tuning.patch = nested_under("generationConfig", self.options, _TOP_LEVEL_OPTIONS)

    def keep(self, part: LibraryPart) -> dict[str, Any]:
        return {"thoughtSignature": (part.provider_details or {}).get("thought_signature")}

    def restore(self, parts: Sequence[tuple[LibraryPart, dict[str, str]]]) -> None:
        for part, kept in parts:
            signature = File.clean_base64(kept.get("thoughtSignature", ""))
            if isinstance(part, library.ThinkingPart) and not part.content:
                # The library leaves an empty thought out, and gives this to the part that follows.
                part.signature = signature
            elif signature:
                part.provider_details = {"thought_signature": signature}

    def link(self, file: File, url: str) -> LibraryLink | None:
        return uploaded(file, url, self) if url.startswith("https://") else None

    def takes_schema(self, request: ModelRequest) -> bool:
        can_combine = self.profile.get("google_supports_tool_combination") or not request.offer.tools
        return super().takes_schema(request) and bool(can_combine)

    def amend(self, body: dict[str, Any]) -> None:
        """The SDK respells a signature in URL-safe base64. It goes back as it came."""
        for content in body.get("contents", ()):
            for part in content.get("parts", ()):
                if signature := part.get("thoughtSignature"):
                    part["thoughtSignature"] = signature.replace("-", "+").replace("_", "/")

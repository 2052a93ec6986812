"""What holds for Claude both at Anthropic and on Bedrock."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic_ai import messages as library

from sayso.providers.hosted.dialect import LibraryPart

_UNKNOWN_MODEL_TOKENS = 4096
# The library knows the maximum only from version 4.5 on.
_OLDER_MAXIMA = {
    r"claude-(sonnet-4|4-sonnet|3-7-sonnet)": 64_000,
    r"claude-(opus-4|4-opus)": 32_000,
    r"claude-3-5-": 8192,
}


def fit_settings(settings: dict[str, Any], name: str, profile: dict[str, Any], thinking: object) -> None:
    if "temperature" in settings:
        settings["temperature"] = min(settings["temperature"], 1)
        settings.pop("top_p", None)
    older = (tokens for pattern, tokens in _OLDER_MAXIMA.items() if re.search(pattern, name))
    maximum = profile.get("anthropic_max_output_tokens") or next(older, _UNKNOWN_MODEL_TOKENS)
    limit = settings.setdefault("max_tokens", maximum)
    match thinking:
        case {"budget_tokens": int(budget)} if budget >= limit:
            # The limit counts thinking too, and one that leaves no room for an answer is refused.
            settings["max_tokens"] = budget + limit


def keep_thinking(part: LibraryPart, redacted_id: str) -> dict[str, Any]:
    if not isinstance(part, library.ThinkingPart):
        return {}
    return {"redactedData" if part.id == redacted_id else "signature": part.signature}


def restore_thinking(parts: Sequence[tuple[LibraryPart, dict[str, str]]], redacted_id: str) -> None:
    for part, kept in parts:
        if isinstance(part, library.ThinkingPart):
            part.signature = kept.get("signature")
            if not part.signature and "redactedData" in kept:
                part.id, part.signature = redacted_id, kept["redactedData"]

"""The secrets that this process knows, and their removal from any text that leaves it."""

import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

REDACTED = "[redacted]"
# Below this length a value would also match ordinary words, and garble the text around it.
MIN_SECRET_CHARS = 8

_spellings: tuple[str, ...] = ()


def register_secrets(secrets: Iterable[str]) -> None:
    global _spellings
    known = set(_spellings)
    for secret in secrets:
        if len(secret) >= MIN_SECRET_CHARS:
            in_json = (json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False))
            known |= {secret, *in_json, quote(secret, safe="", errors="surrogateescape")}
    # Longest first, so that a secret which contains another goes as a whole.
    _spellings = tuple(sorted(known, key=len, reverse=True))


def redact_value(value: Any) -> Any:
    """Parsed JSON, with secrets taken out of its strings."""
    if isinstance(value, dict):
        return {redact(key): redact_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_value(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def redacted_start(text: str, max_chars: int) -> str:
    """Cutting first would leave part of a secret. This reads only what can reach the result."""
    longest = len(_spellings[0]) if _spellings else 0
    return redact(text[: max_chars + (max_chars // len(REDACTED) + 2) * longest])[:max_chars]


def redact(text: str) -> str:
    for spelling in _spellings:
        text = text.replace(spelling, REDACTED)
    return text

"""The secrets that this process knows, and their removal from any text that leaves it."""

import hmac
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote

REDACTED = "[redacted]"
# Below this length a value would also match ordinary words, and garble the text around it.
MIN_SECRET_CHARS = 8

# It counts as white space, and no document's text has it.
_SEAM = "\x1e"

_spellings: tuple[str, ...] = ()
_configured: frozenset[str] = frozenset()


def register_secrets(secrets: Iterable[str]) -> None:
    global _spellings
    known = set(_spellings)
    for secret in secrets:
        if len(secret) >= MIN_SECRET_CHARS:
            in_json = (json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False))
            known |= {secret, *in_json, quote(secret, safe="", errors="surrogateescape")}
    # Longest first, so that a secret which contains another goes as a whole.
    _spellings = tuple(sorted(known, key=len, reverse=True))


def register_configured_secrets(secrets: Iterable[str]) -> None:
    """Those of the file and the environment, as against those that Sayso makes up."""
    global _configured
    _configured |= {secret for secret in secrets if len(secret) >= MIN_SECRET_CHARS}
    register_secrets(_configured)


def mark_of_configured_secrets(key: bytes) -> str:
    """It changes when they do. Without the key, nobody can try guesses against it."""
    return hmac.new(key, json.dumps(["secrets", *sorted(_configured)]).encode(), "sha256").hexdigest()[:16]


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


def redact_across(texts: Sequence[str]) -> list[str]:
    """For the parts of one document, where a secret may run on into the next line or part. Lines stay."""
    whole = _SEAM.join(text.replace(_SEAM, " ") for text in texts)
    for spelling in _spellings:
        whole = _as_laid_out(spelling).sub(_breaks_only, whole)
    return whole.split(_SEAM) if texts else []


@cache
def _as_laid_out(spelling: str) -> re.Pattern[str]:
    if len(spelling.strip()) < MIN_SECRET_CHARS:
        return re.compile(re.escape(spelling))
    words = unicodedata.normalize("NFC", spelling).split()
    return re.compile(r"\s++".join(f"[\n{_SEAM}]*+".join(map(re.escape, word)) for word in words))


def _breaks_only(secret: re.Match[str]) -> str:
    return REDACTED + re.sub(f"[^\n{_SEAM}]+", "", secret[0])


def redact(text: str) -> str:
    for spelling in _spellings:
        text = text.replace(spelling, REDACTED)
    return text

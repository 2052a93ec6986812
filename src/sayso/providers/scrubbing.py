"""Taking quotations of the prompt, and keys, out of a provider's error message."""

import re
from collections.abc import Iterator

from sayso import jsontext
from sayso.messages import File, ToolCall, ToolMessage
from sayso.providers.base import ModelRequest
from sayso.telemetry.redaction import REDACTED, redacted_start

_MAX_CHARS = 600
# Ordinary prose rarely shares a run of this length with a prompt by chance.
_QUOTATION_CHARS = 20
_MIN_WHOLE_TEXT_CHARS = 8
# Providers quote a wrong key with its middle starred out, which no list of known secrets would match.
_KEY_LIKE = re.compile(r"\b(sk-|AIza|Bearer )[\w*.-]{6,}|\S*\*{4,}\S*")
# Shorter quotations are told from prose by their quotes, or by a digit or an @ in them.
_VALUE_LIKE = re.compile(r"""(?<=['"`])[^'"`]{4,}(?=['"`])|(?=[\w.+-]*[\d@])\w[\w.+@-]{4,}\w""")


def without_keys(message: str) -> str:
    return _KEY_LIKE.sub(REDACTED, redacted_start(message, _MAX_CHARS))


def scrub(message: str, request: ModelRequest) -> str:
    """Slow on a long prompt, so it belongs on a thread."""
    message = without_keys(message)
    texts = [spelling for text in _prompt_texts(request) for spelling in {text, jsontext.dumps(text)[1:-1]}]
    for text in texts:
        if _MIN_WHOLE_TEXT_CHARS <= len(text) < _QUOTATION_CHARS:
            message = message.replace(text, REDACTED)
    prompt = "\0".join(texts)
    message = _VALUE_LIKE.sub(lambda found: REDACTED if found[0] in prompt else found[0], message)
    characters = list(message)
    for start in range(len(message) - _QUOTATION_CHARS + 1):
        if message[start : start + _QUOTATION_CHARS] in prompt:
            characters[start : start + _QUOTATION_CHARS] = "\0" * _QUOTATION_CHARS
    return re.sub("\0+", REDACTED, "".join(characters))


def _prompt_texts(request: ModelRequest) -> Iterator[str]:
    yield request.system or ""
    for message in request.messages:
        if isinstance(message, ToolMessage):
            yield from (answer.result.model_text for answer in message.answers)
            continue
        for part in message.parts:
            if isinstance(part, ToolCall):
                yield jsontext.dumps(part.input)
            elif isinstance(part, File):
                yield part.url or (part.base64 or "")[:_MAX_CHARS]
            else:
                yield part.text

"""The parts of a Chat Completions chunk that matter. Any may be missing or null."""

import json
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct

from sayso.providers.errors import ModelError


class Function(Struct, gc=False):
    name: str | None = None
    arguments: Any = None


class CallFragment(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: Any = None


class Delta(Struct, gc=False):
    content: str | list[Any] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[CallFragment] | None = None


class Choice(Struct, gc=False):
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class PromptDetails(Struct, gc=False):
    cached_tokens: int | None = None


class CompletionDetails(Struct, gc=False):
    reasoning_tokens: int | None = None


class TokenCounts(Struct, gc=False):
    completion_tokens_details: CompletionDetails | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: PromptDetails | None = None


class Chunk(Struct, gc=False):
    choices: list[Choice] | None = None
    usage: TokenCounts | None = None
    error: Any = None


_decode = msgspec.json.Decoder(Chunk, float_hook=Decimal).decode


def read_chunk(data: bytes) -> Chunk:
    try:
        return _decode(data)
    except (ValueError, RecursionError):
        pass
    # Half of a surrogate pair is no JSON to msgspec, but the next chunk may bring the other half.
    try:
        lenient = json.loads(data.decode("utf-8", "replace"), parse_float=Decimal, strict=False)
        return msgspec.convert(lenient, Chunk, strict=False)
    except (ValueError, RecursionError, ArithmeticError):
        raise ModelError(
            "The model provider sent something that is not a Chat Completions reply. Check model.baseUrl.",
            name="AI_JSONParseError",
        ) from None

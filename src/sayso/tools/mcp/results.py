"""An MCP tool's result, as a model can read it."""

from decimal import Decimal
from typing import Any

import msgspec

from sayso import jsontext
from sayso.messages import File, ToolResult

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# The least that a provider accepts.
_MAX_IMAGE_CHARS = 5 * 1024 * 1024
_MAX_IMAGES = 8


class _Written(msgspec.Struct, rename="camel"):
    content: Any = None
    structured_content: msgspec.Raw = msgspec.Raw(b"null")
    tool_result: msgspec.Raw = msgspec.Raw(b"null")
    is_error: Any = False


_decode = msgspec.json.Decoder(_Written, float_hook=Decimal).decode


def read_result(written: str) -> ToolResult:
    result = _decode(written)
    items = result.content if isinstance(result.content, list) else [result.content] * bool(result.content)
    images: list[File] = []
    content = "\n".join(_text_of(item, images) for item in items)
    if not content:
        stand_ins = (bytes(raw).decode() for raw in (result.structured_content, result.tool_result))
        content = next((text for text in stand_ins if text != "null"), "")
    return ToolResult("error" if result.is_error is True else "succeeded", content, files=tuple(images))


def _text_of(item: Any, images: list[File]) -> str:
    """Bytes never become text: an image goes to `images`, and a note takes its place."""
    match item:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": "image" | "audio", "data": str(data)}:
            return _note(item.get("mimeType"), data, "", images)
        case {"type": "resource", "resource": {"blob": str(data)} as resource}:
            return _note(resource.get("mimeType"), data, f" at {resource.get('uri')}", images)
    return jsontext.dumps(item)


def _note(media_type: Any, data: str, place: str, images: list[File]) -> str:
    described = f"{media_type or 'data'} of {len(data.rstrip('=')) * 3 // 4} bytes{place}"
    fits = media_type in _IMAGE_TYPES and len(data) <= _MAX_IMAGE_CHARS and len(images) < _MAX_IMAGES
    if fits and (clean := File.clean_base64(data)):
        images.append(File(media_type, base64=clean))
        return f"[{described}]"
    return f"[{described}, left out]"

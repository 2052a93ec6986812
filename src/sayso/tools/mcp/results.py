"""An MCP tool's result, as a model can read it."""

from typing import Any

from sayso import jsontext, rawjson
from sayso.messages import File, ToolResult

_RESULT_KEYS = {"content", "structuredContent", "toolResult", "isError"}
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# The least that a provider accepts.
_MAX_IMAGE_CHARS = 5 * 1024 * 1024
_MAX_IMAGES = 8


def read_result(written: bytes) -> ToolResult:
    """`structuredContent` is never built, so neither its size nor its depth matters here."""
    given = {name: bytes(raw) for name, raw in rawjson.members(written).items()}
    if _RESULT_KEYS.isdisjoint(given):
        raise ValueError("not a tool result")
    fields = {name: raw for name, raw in given.items() if raw != b"null"}
    listed = jsontext.loads(fields.get("content", b"[]"))
    images: list[File] = []
    content = "\n".join(_text_of(item, images) for item in (listed if isinstance(listed, list) else [listed]))
    structured = fields.get("structuredContent")
    return ToolResult(
        "error" if fields.get("isError") == b"true" else "succeeded",
        content or (structured or fields.get("toolResult", b"")).decode(),
        files=tuple(images),
        written=written.decode(),
        structured=structured,
    )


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

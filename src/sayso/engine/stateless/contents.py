"""Files and tool outputs in a client's history, in each of the forms that they may take."""

import base64
import mimetypes
import re
from typing import Any
from urllib.parse import unquote_to_bytes

import msgspec

from sayso import jsontext
from sayso.engine.stateless import wire
from sayso.errors import RunError
from sayso.messages import File, ToolResult

_UNKNOWN_TYPE = "application/octet-stream"
_SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"RIFF....WAVE": "audio/wav",
    rb"ID3|\xff[\xfb\xf3\xf2]": "audio/mpeg",
    rb"%PDF": "application/pdf",
}
_USUAL_TYPES = {"image": "image/jpeg", "audio": "audio/mpeg", "video": "video/mp4", "text": "text/plain"}
# Built from Python's own table, because the module's shared one reads system files on first use.
_TYPES_BY_EXTENSION = mimetypes.MimeTypes()


def bad_history(name: str, message: str) -> RunError:
    return RunError("stream_error", message, {"name": name})


def read_file(part: wire.Image | wire.FileItem) -> File:
    is_image = "image" in str(part.__struct_config__.tag)
    source: Any
    match part:
        case wire.Image():
            source = part.image
        case wire.File() | wire.FileData():
            source = part.data
        case wire.FileUrl():
            source = {"type": "url", "url": part.url}
        case wire.FileId():
            source = {"*": part.file_id} if isinstance(part.file_id, str) else part.file_id
        case wire.FileReference():
            source = part.provider_reference
    file = _from_source(source, getattr(part, "media_type", None) or ("image" if is_image else ""))
    return msgspec.structs.replace(
        file,
        media_type=_full_media_type(file),
        filename=getattr(part, "filename", None),
        provider_options=part.provider_options,
    )


def read_output(output: wire.Output) -> ToolResult:
    match output:
        case wire.TextOutput():
            return ToolResult("succeeded", output.value)
        case wire.ErrorTextOutput():
            return ToolResult("error", output.value)
        case wire.JsonOutput():
            return ToolResult("succeeded", jsontext.dumps(output.value))
        case wire.ErrorJsonOutput():
            return ToolResult("error", jsontext.dumps(output.value))
        case wire.DeniedOutput():
            return ToolResult("denied", "", explanation=output.reason)
    text = "\n".join(item.text for item in output.value if isinstance(item, wire.Text))
    files = (read_file(item) for item in output.value if not isinstance(item, wire.Text | wire.CustomItem))
    return ToolResult("succeeded", text, files=tuple(files))


def _from_source(source: str | dict[str, Any], media_type: str) -> File:
    match source:
        case {"type": "text", "text": str(text)}:
            return File(media_type or "text", base64=base64.b64encode(text.encode()).decode())
        case {"type": "reference", "reference": dict(file_ids)}:
            return File(media_type, file_ids=file_ids)
        case {"type": "data", "data": str(text)} | {"type": "url", "url": str(text)} | str(text):
            return _from_string(text, media_type)
    assert isinstance(source, dict)
    return File(media_type, file_ids=source)


def _from_string(text: str, media_type: str) -> File:
    if text[:5].lower() == "data:":
        header, _, text = text[5:].partition(",")
        media_type = header.partition(";")[0] or media_type
        if not header.lower().endswith(";base64"):
            text = base64.b64encode(unquote_to_bytes(text)).decode()
    elif re.match(r"[a-zA-Z][a-zA-Z0-9+.-]{0,30}:", text):
        return File(media_type, url=text)
    if (clean := File.clean_base64(text)) is None:
        raise bad_history("AI_InvalidDataContentError", "A file's data is neither a URL nor base64.")
    return File(media_type, base64=clean)


def _full_media_type(file: File) -> str:
    kind, _, subtype = file.media_type.lower().partition(";")[0].strip().partition("/")
    if subtype not in ("", "*"):
        return f"{kind}/{subtype}"
    start = base64.b64decode((file.base64 or "")[:16])
    sniffed = next((name for mark, name in _SIGNATURES.items() if re.match(mark, start, re.DOTALL)), None)
    named = _TYPES_BY_EXTENSION.guess_type((file.url or "").partition("?")[0])[0]
    return sniffed or (named if named and named.startswith(kind) else _USUAL_TYPES.get(kind, _UNKNOWN_TYPE))

"""Telling what an uploaded file is from its bytes, and making it fit to keep."""

import codecs
import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sayso.errors import RefusedError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 50_000_000
_MODEL_EDGE = 1568
_MODEL_BYTES = 3 * 1024 * 1024
_JPEG_QUALITY = 92
_IMAGE_STARTS = {
    b"\x89PNG\r\n\x1a\n": "PNG",
    b"\xff\xd8\xff": "JPEG",
    b"GIF87a": "GIF",
    b"GIF89a": "GIF",
}
_METADATA = ("exif", "xmp", "XML:com.adobe.xmp", "photoshop", "Raw profile type exif")
_TEXT_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_BINARY_CHARS = frozenset(map(chr, (*range(7), *range(14, 26), *range(28, 32))))


@dataclass(frozen=True, slots=True)
class Upload:
    media_type: str
    data: bytes
    for_model: bytes | None = None
    """A smaller copy of the same type."""
    width: int | None = None
    height: int | None = None


def read_upload(data: bytes) -> Upload:
    """Slow for a large image, so not for the event loop."""
    if not data:
        raise RefusedError("invalid", "invalid_request", "The file is empty.")
    is_webp = data.startswith(b"RIFF") and data[8:12] == b"WEBP"
    if kind := "WEBP" if is_webp else next((v for k, v in _IMAGE_STARTS.items() if data.startswith(k)), None):
        return _read_image(data, kind)
    if data.startswith(b"%PDF-"):
        return Upload("application/pdf", data)
    # SVG and HTML are text here too, so that no browser ever runs them.
    return Upload("text/plain", _as_text(data).encode())


def _as_text(data: bytes) -> str:
    marked = [encoding for mark, encoding in _TEXT_MARKS.items() if data.startswith(mark)]
    for encoding in marked or ("utf-8-sig", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if _BINARY_CHARS.isdisjoint(text):
            return text.replace("\r\n", "\n")
    raise _unsupported("The file is none of PNG, JPEG, WebP, GIF, PDF and text.")


def _read_image(data: bytes, kind: str) -> Upload:
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data), formats=[kind]) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            opened.load()
            has_metadata = any(name in opened.info for name in _METADATA)
            # The metadata says which way is up, and also where the picture was taken.
            image = ImageOps.exif_transpose(opened)
    except Image.DecompressionBombError:
        raise RefusedError("too_large", "too_large", "The image has over 50 megapixels. Shrink it.") from None
    except (OSError, ValueError, SyntaxError):
        raise _unsupported(f"The file begins like a {kind} image, but cannot be read as one.") from None
    width, height = image.size
    kept = copy = _encode(image, kind) if has_metadata else data
    edge = _MODEL_EDGE
    while max(image.size) > _MODEL_EDGE or len(copy) > _MODEL_BYTES:
        image.thumbnail((edge, edge))
        copy, edge = _encode(image, kind), edge * 2 // 3
    return Upload(f"image/{kind.lower()}", kept, None if copy is kept else copy, width, height)


def _encode(image: "Image", kind: str) -> bytes:
    image.info = {name: image.info[name] for name in ("transparency", "icc_profile") if name in image.info}
    image.save(encoded := io.BytesIO(), kind, quality=_JPEG_QUALITY)
    return encoded.getvalue()


def _unsupported(message: str) -> RefusedError:
    return RefusedError("invalid", "unsupported_type", message)

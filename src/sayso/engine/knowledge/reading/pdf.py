"""PDF, parted at its pages."""

import logging
import unicodedata
from contextlib import suppress
from io import BytesIO

from pypdf import PageObject, PdfReader

from sayso.engine.knowledge.reading.formats import Contents, UnreadableError
from sayso.engine.knowledge.reading.outline import Outline

MAX_PAGES = 5000
_PAGES_NAMED = 10
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}

logging.getLogger("pypdf").disabled = True


def read(data: bytes) -> Contents:
    if b"%PDF-" not in data[:1024]:
        raise UnreadableError("It is not a PDF, although its name says so. Export it again.")
    document, outline = PdfReader(BytesIO(data)), Outline()
    # Many are encrypted only to forbid printing, and open without a password.
    if document.is_encrypted and not document.decrypt(""):
        raise UnreadableError("It needs a password. Save a copy without one.")
    if len(document.pages) > MAX_PAGES:
        raise UnreadableError(f"It has more than {MAX_PAGES:,} pages. Split it into several files.")
    with suppress(Exception):
        outline.add_title(str((document.metadata and document.metadata.title) or ""))
    missing = []
    for number, page in enumerate(document.pages, 1):
        if (text := _text_of(page)) is None:
            missing.append(str(number))
        else:
            outline.add_text(text.translate(_LIGATURES), f"Page {number}")
    if not missing:
        return outline.finish()
    pages = ", ".join(missing[:_PAGES_NAMED]) + ", …" * (len(missing) > _PAGES_NAMED)
    return outline.finish(
        f"No text could be read on page{'s' * (len(missing) > 1)} {pages}. "
        "If that is a scan, run it through text recognition (OCR). Otherwise, export it again."
    )


def _text_of(page: PageObject) -> str | None:
    """None for a page that is damaged or only a picture. A blank one lacks nothing."""
    try:
        text = page.extract_text()
        return text if text.strip() or not page.images else None
    except MemoryError:
        raise
    except Exception:
        return None

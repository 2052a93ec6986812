"""Plain text, whose passages are known by their lines."""

import re

from sayso.config.files import decode
from sayso.engine.knowledge.reading.formats import Contents, UnreadableError
from sayso.engine.knowledge.reading.outline import Outline

_CONTROL = re.compile("[\x01-\x06\x0e-\x19]")
_COLOUR = re.compile(r"\x1b\[[\d;:]*[mK]")
# The NULs with which exports pad their fields, and no-break spaces.
_SPACE = re.compile("\0+|[\xa0\u202f]")


def read(data: bytes) -> Contents:
    outline = Outline()
    outline.add_text(text_of(data))
    return outline.finish(by_lines=True)


def text_of(data: bytes, declared: str | None = None) -> str:
    try:
        text = data.decode(declared) if declared else decode(data)[0]
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"Line {line} is in an unknown encoding. Save the file as UTF-8.") from None
    except LookupError:
        raise UnreadableError(f"Its encoding, {declared}, is unknown. Save the file as UTF-8.") from None
    if "\0" in text and _CONTROL.search(text):
        raise UnreadableError("It is not text, although its name says so. Save it as text, in UTF-8.")
    text = _SPACE.sub(" ", _COLOUR.sub("", text))
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")

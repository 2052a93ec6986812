"""Which files can be read, and what comes of one."""

from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from sayso.errors import missing_extra

Format = Literal["markdown", "text", "html", "pdf"]

VERSION = 2
"""Raise it when the same file would give other passages, so that every file is read again."""
MAX_CHARS = 3_000_000
MAX_PASSAGES = 10_000
TITLE = 0
"""The level of a part that names the whole file."""
FORMATS: dict[str, Format] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
}
UNKNOWN_FORMAT = f"Only Markdown, text, HTML and PDF are read: {', '.join(FORMATS)}."
NO_PDF_READER = str(missing_extra("pdf", "A PDF"))


class UnreadableError(Exception):
    """The message gives the cause and the fix, without the file's name."""


class Part(Struct, frozen=True, array_like=True):
    text: str
    level: int | None = None
    """Of a heading."""
    location: str | None = None


class Contents(Struct, frozen=True):
    """What the reading process gives. It is uncut, and may hold secrets."""

    parts: list[Part] = []
    by_lines: bool = False
    """Its passages are known by their lines."""
    fault: str | None = None
    damage: str | None = None
    """What a parser that failed has said, which may quote the file."""


class Passage(Struct, frozen=True, array_like=True):
    location: str | None
    heading: str
    """The headings above it, which count in a search."""
    text: str


class Reading(Struct, frozen=True):
    """Without secrets."""

    title: str | None = None
    passages: list[Passage] = []
    fault: str | None = None
    """With passages, it tells of a part that is missing."""


def format_of(name: str) -> Format | None:
    return FORMATS.get(PurePosixPath(name).suffix.lower())


def reads_pdf() -> bool:
    return find_spec("pypdf") is not None


def too_long() -> UnreadableError:
    return UnreadableError(
        f"It has more than {MAX_CHARS:,} characters or {MAX_PASSAGES:,} passages. Split it up."
    )

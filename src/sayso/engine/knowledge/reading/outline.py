"""Collecting a file's text and headings. Nothing is cut here, since this process knows no secrets."""

import re
import unicodedata

from sayso.engine.knowledge.reading.formats import MAX_CHARS, MAX_PASSAGES, TITLE, Contents, Part, too_long

# A passage has at most six headings of its own.
_MAX_PARTS = 7 * MAX_PASSAGES
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\x7f\xad\ud800-\udfff\ufeff]")


class Outline:
    def __init__(self) -> None:
        self._parts: list[Part] = []
        self._chars = 0

    def add_title(self, text: str) -> None:
        self.add_heading(TITLE, text)

    def add_heading(self, level: int, text: str) -> None:
        self._add(Part(clean(text).strip(), level))

    def add_text(self, text: str, location: str | None = None) -> None:
        self._add(Part(clean(text), location=location))

    def finish(self, fault: str | None = None, *, by_lines: bool = False) -> Contents:
        return Contents(self._parts, by_lines, fault)

    def _add(self, part: Part) -> None:
        if part.text.strip():
            self._parts.append(part)
            self._chars += len(part.text)
        if self._chars > MAX_CHARS or len(self._parts) > _MAX_PARTS:
            raise too_long()


def clean(text: str) -> str:
    lines = _NOT_TEXT.sub("", text).split("\n")
    return unicodedata.normalize("NFC", "\n".join(line.rstrip(" \t") for line in lines))

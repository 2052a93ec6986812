"""Cutting a file's contents into passages, each under its headings, once the secrets are out of them."""

from collections.abc import Iterator

from sayso.engine.knowledge.reading.formats import (
    MAX_PASSAGES,
    TITLE,
    Contents,
    Passage,
    Reading,
    UnreadableError,
    too_long,
)
from sayso.telemetry.redaction import redact, redact_across

PASSAGE_CHARS = 1200
_MAX_LABEL_CHARS = 120
_MAX_CAUSE_CHARS = 200
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


def cut(contents: Contents) -> Reading:
    if contents.damage is not None:
        cause = ascii(redact_across([contents.damage])[0])[1:-1][:_MAX_CAUSE_CHARS]
        return Reading(fault=f"It is damaged ({cause.rstrip('.')}). Export it again.")
    cutter, texts = _Cutter(), redact_across([part.text for part in contents.parts])
    try:
        for part, text in zip(contents.parts, texts, strict=True):
            if part.level is not None:
                cutter.add_heading(part.level, text)
            elif contents.by_lines:
                cutter.add_lines(text)
            else:
                cutter.add_text(text, part.location)
        cutter.keep_bare_heading()
    except UnreadableError as error:
        return Reading(fault=str(error))
    if not (cutter.passages or contents.fault):
        return Reading(fault="It has no text.")
    return Reading(cutter.title, cutter.passages, contents.fault and redact(contents.fault))


class _Cutter:
    def __init__(self) -> None:
        self.title: str | None = None
        self.passages: list[Passage] = []
        self._headings: dict[int, str] = {}
        self._is_bare = False

    def add_heading(self, level: int, text: str) -> None:
        if not (label := " ".join(text[: 10 * _MAX_LABEL_CHARS].split())[:_MAX_LABEL_CHARS]):
            return
        if level in (TITLE, 1):
            self.title = self.title or label
        if level == TITLE:
            return
        if level <= max(self._headings, default=0):
            self.keep_bare_heading()
        self._headings = {above: one for above, one in self._headings.items() if above < level}
        self._headings[level], self._is_bare = label, True

    def add_text(self, text: str, location: str | None = None) -> None:
        heading = " › ".join(self._headings.values())
        for _, piece in _pieces_of(text):
            self._add(Passage(location or heading or None, heading, piece))

    def add_lines(self, text: str) -> None:
        line, counted_to = 1, 0
        for offset, piece in _pieces_of(text):
            line, counted_to = line + text.count("\n", counted_to, offset), offset
            last = line + piece.count("\n")
            self._add(Passage(f"Lines {line}-{last}" if last > line else f"Line {line}", "", piece))

    def keep_bare_heading(self) -> None:
        """With nothing under it, its words would be in no passage."""
        if self._is_bare:
            self.add_text(self._headings[max(self._headings)])

    def _add(self, passage: Passage) -> None:
        self.passages.append(passage)
        self._is_bare = False
        if len(self.passages) > MAX_PASSAGES:
            raise too_long()


def _pieces_of(text: str) -> Iterator[tuple[int, str]]:
    """Each with its offset. A cut falls on the strongest break in the second half of a piece."""
    start = 0
    while start < len(text):
        end = start + PASSAGE_CHARS
        if end < len(text):
            breaks = ((text.rfind(mark, start + PASSAGE_CHARS // 2, end), mark) for mark in _BREAKS)
            end = next((place + len(mark) for place, mark in breaks if place >= 0), end)
        piece = text[start:end].lstrip("\n")
        if piece.strip():
            yield min(end, len(text)) - len(piece), piece.rstrip()
        start = end

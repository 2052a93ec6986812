"""HTML, as the text that a reader sees, parted at its headings."""

import re
from html.parser import HTMLParser

from sayso.engine.knowledge.reading.formats import Contents
from sayso.engine.knowledge.reading.outline import Outline
from sayso.engine.knowledge.reading.plain import text_of

_DECLARED = re.compile(rb"<meta[^>]{0,200}charset=[\"']?([\w-]{1,40})(?![\w-])", re.IGNORECASE)
# These are told apart without a declaration.
_USUAL = re.compile(rb"utf-?\d+|iso-8859-1|windows-1252|(us-)?ascii|latin-?1", re.IGNORECASE)
_UNSEEN = {"script", "style", "template", "noscript", "svg", "nav", "iframe", "select"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = {
    **dict.fromkeys(("p", "pre", "blockquote", "table", "ul", "ol", "dl", "figure", "hr", "address"), "\n\n"),
    **dict.fromkeys(("section", "article", "aside", "header", "footer", "main", "details", "form"), "\n\n"),
    **dict.fromkeys(("div", "br", "li", "tr", "dt", "dd", "caption", "figcaption", "summary"), "\n"),
}


def read(data: bytes) -> Contents:
    page = _Page()
    page.feed(text_of(data, _declared_in(data)))
    page.close()
    page.end_part()
    return page.outline.finish()


def _declared_in(data: bytes) -> str | None:
    """An editor that saves a page anew leaves its declaration as it was, so the bytes count for more."""
    found = _DECLARED.search(data[:4096])
    is_utf8 = not data.isascii() and data.decode(errors="ignore").encode() == data
    return found[1].decode() if found and not is_utf8 and not _USUAL.fullmatch(found[1]) else None


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.outline = Outline()
        self._pieces: list[str] = []
        self._part: str | None = None
        """The title's or a heading's tag. None in running text."""
        self._unseen: list[str] = []
        self._gap = ""
        """What is to stand before the next word."""
        self._keeps_spaces = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            self._unseen += [tag] if tag == self._unseen[0] else []
        elif tag in _UNSEEN:
            self._unseen.append(tag)
        elif tag == "title" or tag in _HEADINGS:
            self.end_part()
            self._part = tag
        elif tag in ("td", "th"):
            self._gap = self._gap if "\n" in self._gap else " | "
        else:
            self._break_at(tag)
            self._keeps_spaces |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            if tag == self._unseen[0]:
                self._unseen.pop()
        elif tag == "title" or tag in _HEADINGS:
            self.end_part()
        else:
            self._break_at(tag)
            self._keeps_spaces &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if words := data if self._keeps_spaces else " ".join(data.split()):
            self._pieces += [self._gap or " " * (data[0] != words[0]), words]
            self._gap = " " * (data[-1] != words[-1])
        elif data:
            self._gap = self._gap or " "

    def end_part(self) -> None:
        text = "".join(self._pieces[1:])
        if self._part == "title":
            self.outline.add_title(text)
        elif self._part:
            self.outline.add_heading(_HEADINGS[self._part], text.rstrip("¶"))
        else:
            self.outline.add_text(text)
        self._pieces, self._part = [], None

    def _break_at(self, tag: str) -> None:
        # A heading that is never closed would swallow what follows it.
        if self._part and _BREAKS.get(tag) == "\n\n" and self._pieces:
            self.end_part()
        if tag in _BREAKS and self._gap != "\n\n":
            self._gap = _BREAKS[tag]

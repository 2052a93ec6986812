"""The README and the manual, taken apart as a Markdown renderer would."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property

from markdown_it import MarkdownIt

from docs.reference import PAGES
from tests.support.needs import ROOT


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    shape: str
    """What follows the language on the fence."""
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def exchanges(self):
        """Each piece of shell, with what a `console` block shows after it."""
        if self.language != "console":
            return [(self.text, "")]
        before, *pieces = re.split(r"^\$ ((?:.*\\\n)*.*\n)", self.text, flags=re.MULTILINE)
        assert not before, f"{self} does not start with a command"
        return list(zip(pieces[::2], pieces[1::2], strict=True))


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT)).removeprefix("docs/")
        self._tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text())
        self._inline = [child for token in self._tokens for child in token.children or ()]

    def __str__(self):
        return self.name

    def blocks(self, *languages):
        """Indented ones too, which have no language."""
        found = [
            Block(self.name, token.map[0] + 1, *token.info.partition(" ")[::2], token.content)
            for token in self._tokens
            if token.type in ("fence", "code_block")
        ]
        return [block for block in found if not languages or block.language in languages]

    @property
    def spans(self):
        """The code within its sentences and tables."""
        return [child.content for child in self._inline if child.type == "code_inline"]

    @property
    def links(self):
        return [link for child in self._inline if (link := child.attrs.get("href") or child.attrs.get("src"))]

    @cached_property
    def anchors(self):
        """As GitHub makes them of headings."""
        slugs = Counter(
            re.sub(r"[^\w\- ]", "", "".join(child.content for child in text.children).lower()).replace(
                " ", "-"
            )
            for opening, text in zip(self._tokens, self._tokens[1:], strict=False)
            if opening.type == "heading_open"
        )
        return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


page_at = cache(Page)
MANUAL = [page_at(path) for path in (ROOT / "README.md", *PAGES)]


def page_named(name):
    return page_at(ROOT / "docs" / name)


def blocks(*languages):
    return [block for page in MANUAL for block in page.blocks(*languages)]

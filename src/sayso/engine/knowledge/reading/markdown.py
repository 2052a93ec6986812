"""Markdown, parted at its headings. The text stays Markdown."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt

from sayso.engine.knowledge.reading.formats import MAX_CHARS, Contents, too_long
from sayso.engine.knowledge.reading.outline import Outline
from sayso.engine.knowledge.reading.plain import text_of

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w-]+:)(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE = re.compile(r"^title:[ \t]*(?![>|\s])(.+)$", re.MULTILINE)
_BLOCKS = MarkdownIt().enable("table").disable("inline")
_WORDS = MarkdownIt()


def read(data: bytes) -> Contents:
    text, outline = text_of(data), Outline()
    if len(text) > MAX_CHARS:
        raise too_long()
    if front := _FRONT_MATTER.match(text):
        if title := _TITLE.search(front[1]):
            outline.add_title(title[1].strip().strip("\"'"))
        text = text[front.end() :]
    lines, done = text.split("\n"), 0
    for token, content in pairwise(_BLOCKS.parse(text)):
        if token.type == "heading_open" and token.level == 0 and token.map:
            outline.add_text("\n".join(lines[done : token.map[0]]))
            outline.add_heading(int(token.tag[1]), _without_marks(content.content))
            done = token.map[1]
    outline.add_text("\n".join(lines[done:]))
    return outline.finish()


def _without_marks(heading: str) -> str:
    parts = _WORDS.parseInline(heading.replace("\n", " "))[0].children or []
    return "".join(part.content for part in parts if part.type in ("text", "code_inline"))

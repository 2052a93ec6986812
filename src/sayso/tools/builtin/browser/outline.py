"""A page's accessibility tree as lines for a model, and what each element in it is known by."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Node = dict[str, Any] | str

MAX_DEPTH = 150
_MAX_LINES = 20_000
_LINE_CHARS = 500
_NAMED_CHARS = 200
# textwrap would work through the whole text, and through one without spaces by the square of its length.
_PIECE = re.compile(rf"\S(?:.{{0,{_LINE_CHARS - 2}}}\S)?(?!\S)|\S{{1,{_LINE_CHARS}}}")
_STATES = ("checked", "disabled", "expanded", "invalid", "level", "pressed", "required", "selected")
_FIELDS = ("textbox", "searchbox", "combobox", "spinbutton", "slider")
# One "Delete" is told from the next only by what stands beside it.
_SURROUNDINGS = ("row", "listitem", "dialog", "alertdialog")


@dataclass(frozen=True, slots=True)
class Element:
    """If any of this changes, it is no longer what a model saw or a person approved."""

    key: str
    """Playwright's ref. It is used again in each new document, so it is never given out."""
    role: str
    name: str
    link: str | None
    within: str | None
    options: tuple[str, ...]

    @property
    def label(self) -> str:
        link = f" to {cut(self.link)}" if self.link else ""
        return _named(self.role, self.name) + link + (f" in {self.within}" if self.within else "")


@dataclass(frozen=True, slots=True)
class Line:
    shown: str
    words: str
    """What a reader of the page sees of it."""


@dataclass
class Outline:
    lines: list[Line] = field(default_factory=list)

    def part(self, offset: int, chars: int) -> list[Line]:
        taken: list[Line] = []
        for line in self.lines[offset:]:
            chars -= len(line.shown) + 1
            if chars < 0 and taken:
                break
            taken.append(line)
        return taken


def elements_in(nodes: list[Node], within: str | None = None) -> Iterator[Element]:
    for node in nodes:
        if isinstance(node, str):
            continue
        role, children = node["role"], node.get("children", [])
        if "ref" in node:
            name = node.get("name") or (node.get("placeholder", "") if role in _FIELDS else _words(node))
            options = tuple(_options_in(children)) if role in ("combobox", "listbox") else ()
            yield Element(node["ref"], role, name, node.get("url"), within, options)
        words = role in _SURROUNDINGS and _words(node, around=True)
        yield from elements_in(children, _named(role, words) if words else within)


def outline_of(nodes: list[Node], ref_of: Callable[[str], str]) -> Outline:
    outline = Outline()
    for line in _lines(nodes, ref_of, 0):
        if len(outline.lines) == _MAX_LINES:
            outline.lines.append(Line(f"(The page goes on beyond {_MAX_LINES} lines.)", ""))
            break
        outline.lines.append(line)
    return outline


def _lines(nodes: list[Node], ref_of: Callable[[str], str], depth: int) -> Iterator[Line]:
    indent = " " * min(depth, 20)
    for given in nodes:
        node: dict[str, Any] = {"role": "text", "text": given} if isinstance(given, str) else given
        role, name, children = node["role"], node.get("name", ""), node.get("children", [])
        text = node.get("text", "")
        if role == "generic" and not (name or text or node.get("cursor")):
            yield from _lines(children, ref_of, depth)
            continue
        head = [_named(role, name, _LINE_CHARS)]
        head += (
            f"[{one}]" if node[one] is True else f"[{one}={node[one]}]" for one in _STATES if node.get(one)
        )
        head += (f"[{one}={cut(node[one])}]" for one in ("url", "placeholder") if node.get(one))
        head += [f"[ref={ref_of(node['ref'])}]"] if "ref" in node else []
        pieces = (found[0] for found in _PIECE.finditer(text))
        first = next(pieces, "")
        words = "" if role in _FIELDS else first or ("" if children else name)
        yield Line(f"{indent}- {' '.join(head)}{f': {first}' if first else ''}", words)
        yield from (Line(f"{indent}  {piece}", piece) for piece in pieces)
        yield from _lines(children, ref_of, depth + 1)


def _words(node: Node, *, around: bool = False) -> str:
    """The start of a node's text, without what is typed. `around` leaves out buttons, which hovering adds."""
    if isinstance(node, str):
        return node[: _NAMED_CHARS + 1]
    if node["role"] in _FIELDS or (around and node["role"] == "button"):
        return ""
    words: str = node.get("text", "")
    for child in node.get("children", ()):
        if len(words) > _NAMED_CHARS:
            break
        words = f"{words} {_words(child, around=around)}".strip()
    return (words or node.get("name", ""))[: _NAMED_CHARS + 1]


def _options_in(nodes: list[Node]) -> Iterator[str]:
    for node in nodes:
        if not isinstance(node, str):
            is_option = node["role"] == "option"
            yield from [node.get("name", "")] if is_option else _options_in(node.get("children", []))


def _named(role: str, name: str, limit: int = _NAMED_CHARS) -> str:
    return f"{role} {json.dumps(cut(name, limit), ensure_ascii=False)}" if name else role


def cut(text: str, limit: int = _NAMED_CHARS) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"


def well_formed(text: str) -> str:
    """A page's script can make half a surrogate pair, which no JSON here may hold."""
    return text.encode(errors="replace").decode()

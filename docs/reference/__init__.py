"""The manual's reference tables, made from the code.

A page marks a table with `<!-- generated: NAME -->` and `<!-- end -->`. The function `render` in this
folder's module NAME gives its text. Words after the name are that function's arguments.
"""

import re
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path

PAGES = sorted(Path(__file__).parents[1].rglob("*.md"))
_BLOCK = re.compile(r"^<!-- generated: (\w+)(.*?) -->\n(?s:.*?)^<!-- end -->$", re.MULTILINE)


def refreshed(page: str) -> str:
    def block(found: re.Match[str]) -> str:
        text = import_module(f"{__name__}.{found[1]}").render(*found[2].split())
        return f"<!-- generated: {found[1]}{found[2]} -->\n{text.strip()}\n<!-- end -->"

    return _BLOCK.sub(block, page)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(head), "|" + "---|" * len(head), *map(line, rows)])

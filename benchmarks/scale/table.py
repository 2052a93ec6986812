"""A measurement's figures as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Table:
    title: str
    headings: Sequence[str]
    notes: list[str] = field(default_factory=list)
    is_met: bool = True
    _rows: list[Sequence[str]] = field(default_factory=list)

    def add(self, *cells: str, is_met: bool) -> None:
        self._rows.append([*cells, "met" if is_met else "**missed**"])
        self.is_met &= is_met

    def __str__(self) -> str:
        headings = [*self.headings, "Result"]
        rows = (f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *self._rows))
        return "\n".join([f"## {self.title}", "", *rows, "", *(f"- {note}" for note in self.notes)])

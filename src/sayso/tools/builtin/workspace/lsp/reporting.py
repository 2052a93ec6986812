"""From a server's answers to an `Inspection` of bounded size. It blocks."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import get_args
from urllib.parse import unquote

from sayso.tools.base import ToolError
from sayso.tools.builtin.workspace.confinement import Confined
from sayso.tools.builtin.workspace.lsp.client import Findings
from sayso.tools.builtin.workspace.lsp.inspection import Inspection, Severity, SourcePlace, SourceProblem
from sayso.tools.builtin.workspace.lsp.protocol import Diagnostic, Hover, Location, Markup, from_utf16
from sayso.tools.builtin.workspace.lsp.sources import Source, read_source

_MAX_PLACES = 20
_MAX_DIAGNOSTICS = 50
_TYPE_CHARS = 4000
_MESSAGE_CHARS = 600
_LINE_CHARS = 300
_RULE = re.compile("-{3,}")
_SEVERITIES: dict[int | None, Severity] = dict(enumerate(get_args(Severity), 1))


@dataclass
class Reporter:
    """For one inspection."""

    source: Source
    confined: Confined
    root: str
    """The workspace as the server sees it."""
    is_protected: Callable[[str], bool]
    _notes: list[str] = field(default_factory=list)

    def report(self, found: Findings, language: str, symbol: str, line: int, column: int) -> Inspection:
        return Inspection(
            *(self.source.path, line, column, symbol, language),
            type=_type_in(found.hover),
            definitions=self._places(found.definitions, "definitions"),
            implementations=self._places(found.implementations, "implementations"),
            diagnostics=self._problems(found.diagnostics, line),
            notes=(*self._notes, *(f"The server refused {refusal}" for refusal in found.refusals)),
        )

    def _places(self, locations: list[Location] | None, noun: str) -> tuple[SourcePlace, ...] | None:
        if locations is None:
            return None
        lines = dict.fromkeys(
            (one.target_uri or one.uri, max(span.start.line, 0))
            for one in locations
            if (span := one.target_selection_range or one.range)
        )
        self._note_excess(len(lines), _MAX_PLACES, noun)
        return tuple(self._place(uri, index) for uri, index in list(lines)[:_MAX_PLACES])

    def _place(self, uri: str, index: int) -> SourcePlace:
        file = posixpath.normpath(unquote(uri.removeprefix("file://"))) if uri.startswith("file:///") else uri
        if file.startswith(f"{self.root}/"):
            # A link may lead out, or to a protected file.
            with suppress(ToolError):
                named = file.removeprefix(f"{self.root}/")
                path = self.confined.resolve(named)
                is_shown = path == self.source.path or not any(map(self.is_protected, {named, path}))
                return SourcePlace(path, True, index + 1, self._line_of(path, index) if is_shown else None)
        return SourcePlace(_cut(file, _LINE_CHARS), False, index + 1)

    def _line_of(self, path: str, index: int) -> str | None:
        with suppress(ToolError):
            source = self.source if path == self.source.path else read_source(self.confined, path)
            return _cut(source.line(index).strip(), _LINE_CHARS)
        return None

    def _problems(self, diagnostics: list[Diagnostic] | None, line: int) -> tuple[SourceProblem, ...] | None:
        if diagnostics is None:
            return None
        self._note_excess(len(diagnostics), _MAX_DIAGNOSTICS, "diagnostics")
        ranked = sorted(
            diagnostics,
            key=lambda one: (one.range.start.line != line - 1, one.severity or 1, one.range.start.line),
        )
        return tuple(map(self._problem, ranked[:_MAX_DIAGNOSTICS]))

    def _problem(self, diagnostic: Diagnostic) -> SourceProblem:
        start = diagnostic.range.start
        return SourceProblem(
            max(start.line, 0) + 1,
            from_utf16(self.source.line(start.line), max(start.character, 0)) + 1,
            _SEVERITIES.get(diagnostic.severity, "error"),
            _cut(_text_of(diagnostic.message), _MESSAGE_CHARS),
            None if diagnostic.code is None else _cut(str(diagnostic.code), _LINE_CHARS),
        )

    def _note_excess(self, count: int, limit: int, noun: str) -> None:
        if count > limit:
            self._notes.append(f"Only {limit} of {count} {noun} are listed.")


def _type_in(hover: Hover | None) -> str | None:
    if hover is None:
        return None
    parts = hover.contents if isinstance(hover.contents, list) else [hover.contents]
    # Some servers send Markdown whatever they are asked for.
    lines = [line for part in parts for line in _text_of(part).splitlines() if not line.startswith("```")]
    return (
        _cut("\n".join("" if _RULE.fullmatch(line) else line for line in lines).strip(), _TYPE_CHARS) or None
    )


def _text_of(content: str | Markup) -> str:
    return content if isinstance(content, str) else content.value


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"

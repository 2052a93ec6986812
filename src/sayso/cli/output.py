"""Results on stdout: tables and labelled lines for people, JSON for programs."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from sayso import jsontext
from sayso.cli.terminal import preview
from sayso.visible import revealed

Json = dict[str, Any]
Columns = Mapping[str, Callable[[Json], str | None]]
_PREVIEW_CHARS = 60


def print_json(value: object) -> None:
    print(json_text(value))


def json_text(value: object) -> str:
    """In ASCII, so that it reads the same to a program and hides nothing on a terminal."""
    return jsontext.in_ascii(msgspec.json.format(jsontext.dumps(value), indent=2))


def json_line(value: object) -> str:
    return jsontext.in_ascii(jsontext.dumps(value))


def print_list(items: Sequence[Json], columns: Columns, as_json: bool, if_empty: str) -> None:
    if as_json:
        print_json(items)
    elif items:
        print_table([list(columns), *([cell(item) or "-" for cell in columns.values()] for item in items)])
    else:
        print(if_empty, file=sys.stderr)


def print_table(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """No cell is cut or folded, so that an id can always be copied."""
    cells = [[revealed(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_fields(fields: Iterable[tuple[str, str | None]]) -> None:
    print_table((f"{label}:", value) for label, value in fields if value is not None)


def arguments_preview(record: Json) -> str | None:
    return None if record["args"] is None else preview(jsontext.dumps(record["args"]), _PREVIEW_CHARS)


def to_the_second(timestamp: str) -> str:
    return f"{timestamp[:19]}Z"


def duration(seconds: float) -> str:
    """As the file would spell it."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size and seconds % size == 0:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.10g}s"

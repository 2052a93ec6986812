"""Activity records as JSON Lines or CSV."""

import csv
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from sayso.cli.output import Json, json_line
from sayso.engine.activity_table import COLUMNS, cells_of
from sayso.errors import SaysoError
from sayso.visible import revealed


def export_records(records: Iterable[Json], file_format: str, file: Path | None) -> None:
    """A file appears only when it is whole, and replaces nothing."""
    if file is None:
        _write(records, file_format, sys.stdout)
        return
    try:
        if file.exists():
            raise FileExistsError
        # Without the byte order mark, a spreadsheet reads accents in the local code page.
        encoding = "utf-8-sig" if file_format == "csv" else "utf-8"
        with tempfile.NamedTemporaryFile("w", encoding=encoding, newline="", dir=file.parent) as draft:
            count = _write(records, file_format, draft)
            draft.flush()
            os.link(draft.name, file)
    except FileExistsError:
        raise SaysoError(f"{file} exists already. Give the export another name.") from None
    except OSError as error:
        raise SaysoError(f"cannot write {file}: {error.strerror}. Name another place.") from None
    print(revealed(f"Wrote {count} record{'s' * (count != 1)} to {file}."), file=sys.stderr)


def _write(records: Iterable[Json], file_format: str, stream: IO[str]) -> int:
    table, count = csv.writer(stream), 0
    if file_format == "csv":
        table.writerow(COLUMNS)
    for record in records:
        if file_format == "csv":
            table.writerow(cells_of(record))
        else:
            stream.write(f"{json_line(record)}\n")
        count += 1
    return count

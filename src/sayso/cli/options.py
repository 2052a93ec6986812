"""The options and arguments that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Annotated, Any

import typer

from sayso import jsontext
from sayso.errors import SaysoError

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="The agent's YAML file. Default: CONFIG_PATH, else sayso.yaml.",
        readable=False,
    ),
]
UrlOption = Annotated[
    str | None,
    typer.Option("--url", metavar="URL", help="The server. Default: SAYSO_URL, else the local one."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
LimitOption = Annotated[int, typer.Option("--limit", min=1, metavar="N", help="List at most this many.")]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="As the list shows it.")]


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    """A file to read, for which `-` means stdin."""
    is_piped = str(path) == "-"
    try:
        with open(0 if is_piped else path, "rb", closefd=not is_piped) as file:
            yield file
    except OSError as error:
        raise SaysoError(f"cannot read {path}: {error.strerror}.") from None


def parse_arguments(text: str, called: str) -> dict[str, Any]:
    """A tool's arguments, with every digit kept."""
    advice = """Write one JSON object in single quotes, like '{"order": 7}'."""
    try:
        arguments = jsontext.loads(text)
    except jsontext.InvalidJsonError as error:
        raise SaysoError(f"{called} is not valid JSON: {error}. {advice}") from None
    if not isinstance(arguments, dict):
        raise SaysoError(f"{called} is not a JSON object. {advice}")
    return arguments

"""The options and arguments that several commands share."""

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

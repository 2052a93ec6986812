"""The options that narrow down the activity log, declared once for all the commands that read it."""

import inspect
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Annotated, Any, Literal

import typer

from sayso.errors import SaysoError

Filters = dict[str, str]
"""Those that were given, under their names in `/api/v1/activity`, with times in ISO 8601."""
Command = Callable[..., None]

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_TIME_HELP = "A time such as 2027-01-31T09:00 (UTC), or an age such as 2h."
_TIMES = ("since", "until")
_OPTIONS: dict[str, Any] = {
    "type": Annotated[
        Literal["tool_call", "policy_decision", "approval", "server", "auth", "thread", "schedule", "trigger"]
        | None,
        typer.Option("--type", help="Only this type."),
    ],
    "status": Annotated[str | None, typer.Option("--status", metavar="STATUS", help="Only this status.")],
    "tool": Annotated[str | None, typer.Option("--tool", metavar="NAME", help="Only this tool.")],
    "server": Annotated[str | None, typer.Option("--server", metavar="NAME", help="Only this MCP server.")],
    "runId": Annotated[str | None, typer.Option("--run", metavar="ID", help="Only this run.")],
    "user": Annotated[str | None, typer.Option("--user", metavar="NAME", help="Only this user.")],
    **{
        name: Annotated[str | None, typer.Option(f"--{name}", metavar="TIME", help=_TIME_HELP)]
        for name in _TIMES
    },
}


def with_filters(*, but: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Turns a command's parameter `filters` into the options. Typer has no groups of options."""
    options = {name: annotation for name, annotation in _OPTIONS.items() if name not in but}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def filtered(**given: Any) -> None:
            texts = {name: text for name in options if (text := given.pop(name))}
            times = {name: _time_of(name, texts[name]) for name in _TIMES if name in texts}
            command(filters=texts | times, **given)

        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, keyword, default=None, annotation=options[name]) for name in options]
        parameters = [
            parameter
            for own in inspect.signature(command).parameters.values()
            for parameter in (added if own.name == "filters" else [own.replace(kind=keyword)])
        ]
        filtered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return filtered

    return decorate


def _time_of(option: str, text: str) -> str:
    try:
        if text[-1] in _UNIT_SECONDS:
            age = timedelta(seconds=float(text[:-1]) * _UNIT_SECONDS[text[-1]])
            return (datetime.now(UTC) - age).isoformat()
        return datetime.fromisoformat(text).isoformat()
    except (ValueError, OverflowError):
        raise SaysoError(f"--{option} {text!r} is not understood. {_TIME_HELP}") from None

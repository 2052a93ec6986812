"""The commands, and their arguments and options, from their help texts."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from typer.main import get_command

from docs.reference import table
from sayso import cli


def render(part: str) -> str:
    return {"list": _commands_table, "options": _options_table}[part]()


def _commands_table() -> str:
    return table(("Command", "Does"), ((f"`{_usage(name, one)}`", one.help) for name, one in all_commands()))


def _options_table() -> str:
    """An option that means the same to several commands has one row."""
    takers: dict[tuple[str, str], list[str]] = {}
    for name, command in all_commands():
        for parameter in command.params:
            if parameter.param_type_name == "option":
                takers.setdefault((_spelling(parameter), _meaning(parameter)), []).append(name)
    rows = ((f"`{option}`", _listed(names), meaning) for (option, meaning), names in sorted(takers.items()))
    return table(("Option", "Of", "Meaning"), rows)


@cache
def all_commands() -> list[tuple[str, Any]]:
    def leaves(group: Any) -> Iterator[tuple[str, Any]]:
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from ((f"{name} {inner}", leaf) for inner, leaf in leaves(command))
            else:
                yield name, command

    cli.add_groups()
    return list(leaves(get_command(cli.app)))


def _usage(name: str, command: Any) -> str:
    shown = (one for one in command.params if one.required or one.param_type_name == "argument")
    return " ".join([name, *map(_spelling, shown)])


def _spelling(parameter: Any) -> str:
    choices = "|".join(sorted(parameter.type_descriptor.choices or ()))
    value = choices or parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    return parameter.opts[0] if parameter.is_flag else f"{parameter.opts[0]} {value}"


def _meaning(option: Any) -> str:
    return f"{option.help} Default: {option.default}." if option.default else option.help


def _listed(names: list[str]) -> str:
    """A group stands for its commands where all of them are meant."""
    others = {name.split()[0] for name, _ in all_commands() if name not in names}
    shortened = (name if name.split()[0] in others else name.split()[0] for name in names)
    return ", ".join(f"`{name}`" for name in dict.fromkeys(shortened))

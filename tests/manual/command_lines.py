"""Finding a program's calls in a piece of shell, and asking Sayso's parser about its own."""

import re
import shlex
from functools import cache

from typer.main import get_command

from sayso import cli

_BREAKS = set("();|&<>\n")
_PLACEHOLDER = re.compile(r"[A-Z_]+(\.\.\.)?|.*[$…].*")


def calls_of(program, shell):
    """The arguments of each. A synopsis counts with all that it has in brackets."""
    shell = re.sub(r"(^|\s)#.*", "", shell.replace("\\\n", " "))
    if not re.search(rf"\b{program}\b", shell):
        return []
    # In a synopsis, a bar without spaces parts choices.
    shell = re.sub(r"(?<=\w)\|(?=\w)", "¦", shell)
    # What a substitution calls is a call too, also within quotes.
    inner = [call for text in re.findall(r"\$\(([^()]*)\)", shell) for call in calls_of(program, text)]
    lexer = shlex.shlex(shell, posix=True, punctuation_chars="".join(_BREAKS))
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    commands = [[]]
    for word in lexer:
        if word and set(word) <= _BREAKS:
            commands.append([])
        elif commands[-1] or not re.match(r"\w+=", word):
            commands[-1].append(word if word.startswith("{") else re.sub(r"^\[+|\]+(\.\.\.)?$", "", word))
    return inner + [words[1:] for words in commands if words and words[0].rpartition("/")[2] == program]


@cache
def _sayso():
    cli.add_groups()
    return get_command(cli.app)


def parse(words, *, is_whole):
    """Raises what the command line would. One that is only mentioned may stop short of what it needs."""
    command = _sayso()
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        name, *words = words
        assert name in command.commands, f"there is no command {name}"
        command = command.commands[name]

    context = command.context_class(command, help_option_names=["-h", "--help"])
    if not is_whole and words and words[-1].startswith("-") and _takes_a_value(command, words[-1]):
        words = [*words, "VALUE"]
    values, extra, _ = command.make_parser(context).parse_args(list(words))
    assert not extra, f"too many arguments: {extra}"
    for parameter in command.params:
        value = values.get(parameter.name)
        if isinstance(value, str) and not _PLACEHOLDER.fullmatch(value):
            for choice in value.split("¦"):
                parameter.process_value(context, choice)
        assert value is not None or not (is_whole and parameter.required), f"{parameter.name} is missing"


def _takes_a_value(command, option):
    return any(option in one.opts and not one.is_flag for one in command.params)

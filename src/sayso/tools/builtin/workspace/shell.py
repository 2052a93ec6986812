"""The shell that runs a command, and which commands are certain to be just one."""

import os
import re

_SHELL = "/bin/bash" if os.access("/bin/bash", os.X_OK) else "/bin/sh"
_PLAIN = r"[\w@%+=:,./*?\[\]~^-]"
_QUOTED = r"""'[^'\x00-\x1f]*+'|"[^"$`\\\x00-\x1f]*+"|\\[ -~]"""
_SIMPLE = re.compile(rf" *+([\w./][\w./+@-]*+)(?:[ \t](?>(?:[ \t]|{_PLAIN}|{_QUOTED})*))?")
# The shell runs what is in their arguments, even between quotes: `test -v 'a[$(touch m)]'` does.
_EVALUATING = frozenset(
    {".", "alias", "bind", "builtin", "command", "compgen", "complete", "coproc", "declare", "enable", "eval"}
    | {"exec", "export", "fc", "getopts", "jobs", "let", "local", "mapfile", "printf", "read", "readarray"}
    | {"readonly", "source", "test", "time", "trap", "typeset", "unset", "wait"}
)


def argv_of(command: str) -> list[str]:
    return [_SHELL, "-c", "--", command]


def is_simple(command: str) -> bool:
    """One program with literal arguments or globs. Whatever is not known to be that is not."""
    match = _SIMPLE.fullmatch(command)
    return match is not None and match[1] not in _EVALUATING

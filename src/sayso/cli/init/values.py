"""Turning a client's value into one for Sayso's file, with the same meaning and no secret in it."""

import re
from collections.abc import Callable
from pathlib import Path

from sayso.cli.init.client_file import ClientFile
from sayso.cli.init.secrets import Span
from sayso.cli.init.variables import Variables, words_of

_CLIENT_VARIABLE = re.compile(r"\$\{([^${}]+)\}")
_WITH_DEFAULT = re.compile(r"(env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-(.*))?", re.DOTALL)
_ASKED = re.compile(r"(input|config|command|file):(.+)")
VARIABLE_NAME = re.compile(r"[A-Za-z0-9_]+")
_LIKE_A_REFERENCE = re.compile(rf"\$\{{{VARIABLE_NAME.pattern}\}}")
# No value can hold NUL, so until a value is written out, a name between two of them is a reference.
_MARK = "\0"
_READ_BY_SAYSO = re.compile(
    r"HOST|PORT|LOG_LEVEL|CONFIG_PATH|TZ|.*_(MS|BYTES|PROXY)"
    r"|(SAYSO|TOOL|READINESS|OTEL|SSL|XDG|ANTHROPIC|OPENAI|GOOGLE|OLLAMA|AWS|AZURE|HF)_.*"
)


class Translator:
    """For the values of one server."""

    def __init__(self, server: str, client: ClientFile, variables: Variables, notes: list[str]) -> None:
        self._server = server
        self._client = client
        self._variables = variables
        self._notes = notes

    def value(
        self, text: str, label: str, find_secrets: Callable[[str], list[Span]], *, expands: bool = True
    ) -> str:
        """`label` goes into the names of its variables."""
        marked = _CLIENT_VARIABLE.sub(self._meaning, text) if expands else text
        secrets, offset, pieces = find_secrets(marked), 0, marked.split(_MARK)
        written = []
        for index, piece in enumerate(pieces):
            own = [(max(start - offset, 0), min(end - offset, len(piece))) for start, end in secrets]
            offset += len(piece) + len(_MARK)
            if index % 2:
                written.append(f"${{{piece}}}")
            else:
                is_alone = len(pieces) == 1
                spans = [(a, b) for a, b in own if a < b and (is_alone or words_of(piece[a:b]))]
                written.append(self._text(piece, spans, label, index + 1 < len(pieces)))
        return "".join(written)

    def path(self, text: str) -> Path:
        """For a file that is read now."""
        pieces = _CLIENT_VARIABLE.sub(self._meaning, text).split(_MARK)
        found = (self._variables.values[one] if index % 2 else one for index, one in enumerate(pieces))
        return self._client.workspace / "".join(found)

    def _text(self, text: str, secrets: list[Span], label: str, precedes_reference: bool) -> str:
        written, position = "", 0
        for start, end in secrets:
            # A dollar sign before a reference would escape it.
            plain = text[position:start].rstrip("$")
            written += _escaped(plain) + self._reference_to(text[position + len(plain) : end], label)
            position = end
        rest = text[position:]
        if precedes_reference and rest.endswith("$"):
            return written + self._reference_to(rest, label)
        return written + _escaped(rest)

    def _reference_to(self, value: str, label: str) -> str:
        return f"${{{self._variables.keep(value, self._server, label)}}}"

    def _meaning(self, found: re.Match[str]) -> str:
        whole, inner = found[0], found[1]
        if not self._client.expands_bare_names:
            self._notes.append("A ${…} in it stays text, as it is for Claude Desktop.")
            return whole
        if (known := self._predefined(inner)) is not None:
            return known
        if asked := _ASKED.fullmatch(inner):
            return _marked(self._to_fill_in(asked[1], asked[2]))
        if named := _WITH_DEFAULT.fullmatch(inner):
            prefix, name, default = named.groups()
            if name in self._variables.values and name not in self._variables.added:
                self._notes.append(f"It reads {name} from the environment or .env.")
                return _marked(name)
            if default is not None:
                return self._with_default(name, default)
            if prefix or name.isupper():
                # What the clients make of one that is not set.
                self._variables.added.setdefault(
                    name, "" if prefix or _READ_BY_SAYSO.fullmatch(name) else whole
                )
                self._notes.append(f"Set {name}, in .env or in the environment.")
                return _marked(name)
        # It is not quoted, since it may be part of a password.
        self._notes.append("A ${…} in it is no variable that Sayso knows, and stays text.")
        return whole

    def _predefined(self, name: str) -> str | None:
        workspace = self._client.workspace
        return {
            **dict.fromkeys(
                ("workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR"), str(workspace)
            ),
            "workspaceFolderBasename": workspace.name,
            "userHome": _marked("HOME") if "HOME" in self._variables.values else str(Path.home()),
            **dict.fromkeys(("pathSeparator", "/"), "/"),
        }.get(name)

    def _with_default(self, name: str, default: str) -> str:
        # In `.env`, a server's `${PORT:-8080}` would move Sayso itself.
        if _READ_BY_SAYSO.fullmatch(name) or self._variables.added.setdefault(name, default) != default:
            self._notes.append(f"{name} is not set, so its default was taken for good.")
            return default
        return _marked(name)

    def _to_fill_in(self, kind: str, key: str) -> str:
        asked = self._client.inputs.get(key, {}) if kind == "input" else {}
        name = f"MCP_{kind}_{words_of(key)}".upper() + "_SECRET" * (asked.get("password") is True)
        if name not in self._variables.values:
            default = asked.get("default")
            self._variables.added[name] = default if isinstance(default, str) and _MARK not in default else ""
        if not self._variables.values[name]:
            self._notes.append(f"Set {name} in .env. It stands for ${{{kind}:{key}}}.")
        return name


def _marked(name: str) -> str:
    return f"{_MARK}{name}{_MARK}"


def _escaped(text: str) -> str:
    return _LIKE_A_REFERENCE.sub(r"$\g<0>", text)

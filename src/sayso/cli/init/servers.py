"""A client's server as an entry of `mcpTools`, with a word on all that does not carry over."""

import io
import json
import re
import shlex
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

from dotenv import dotenv_values
from pydantic import ValidationError

from sayso.cli.init import secrets
from sayso.cli.init.client_file import ADDRESS_KEYS, ClientFile
from sayso.cli.init.values import VARIABLE_NAME, Translator
from sayso.cli.init.variables import Variables, words_of
from sayso.config.expansion import Expansion
from sayso.config.files import UnreadableFileError, read_text
from sayso.config.mcp_settings import HttpServer, StdioServer
from sayso.jsontext import mend_text

_STDIO, _HTTP = ("", "stdio", "local"), ("", "http", "streamablehttp", "remote", "sse")
_AUTO_APPROVING = ("autoApprove", "alwaysAllow", "autoApproved", "trust")
_SIGNING_IN = ("oauth", "auth", "headersHelper")
_MAX_PREFIX_CHARS = 24
_MAX_VALUE_CHARS = 16_384
_MAX_VALUES = 500


@dataclass
class Imported:
    name: str
    entry: dict[str, Any] | None = None
    obstacle: str | None = None
    """Why it is left out. Its entry, if it has one, is then written as a comment."""
    rules: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _UnusableError(Exception):
    """The message gives the cause, and never a value."""


def import_servers(client: ClientFile, variables: Variables) -> list[Imported]:
    servers: list[Imported] = []
    names: set[str] = set()
    prefixes: set[str] = set()
    for written_name, given in client.servers:
        name = _unused(written_name.replace("$", "").replace("\0", "").strip() or "server", names)
        stem = words_of(name).lower()[:_MAX_PREFIX_CHARS] or "server"
        # A tool's name that two servers share would stop the start.
        prefix = f"{_unused(stem, prefixes)}_" if len(client.servers) > 1 else ""
        servers.append(server := Imported(name))
        added_before = dict(variables.added)
        try:
            _Importer(server, given, client, variables).fill(prefix)
        except _UnusableError as error:
            servers[-1] = Imported(name, obstacle=str(error))
            for unneeded in variables.added.keys() - added_before:
                del variables.added[unneeded]
    return servers


def _unused(name: str, taken: set[str]) -> str:
    candidates = (name, *(f"{name}{number}" for number in range(2, len(taken) + 2)))
    taken.add(chosen := next(one for one in candidates if one not in taken))
    return chosen


class _Importer:
    """Takes each key out of the client's entry as it is dealt with, so that the rest can be named."""

    def __init__(self, server: Imported, given: Any, client: ClientFile, variables: Variables) -> None:
        if not isinstance(given, dict):
            raise _UnusableError("it is not a JSON object")
        self._given = {key: value for key, value in given.items() if value not in (None, "", [], {})}
        if isinstance(nested := self._given.get("transport"), dict):
            self._given = {key: value for key, value in self._given.items() if key != "transport"} | nested
        self._server = server
        self._client = client
        self._variables = variables
        self._translator = Translator(server.name, client, variables, server.notes)

    def fill(self, prefix: str) -> None:
        server, given = self._server, self._given
        kind = self._text("type") or self._text("transport") or self._text("transportType")
        plain_kind = re.sub("[-_]", "", kind).lower()
        if "command" in given and plain_kind in _STDIO:
            connection = self._stdio()
        elif given.keys() & ADDRESS_KEYS and plain_kind in _HTTP:
            connection = self._http(plain_kind)
        elif plain_kind in (*_STDIO, *_HTTP):
            needed = "command or url" if not kind else "command" if plain_kind in _STDIO else "url"
            raise _UnusableError(f"it has no {needed}")
        else:
            raise _UnusableError(f"Sayso has no transport {kind:.40}, only stdio and Streamable HTTP")
        server.entry = {
            "name": server.name,
            **connection,
            **({"prefix": prefix} if prefix else {}),
            "optional": True,
        }
        if given.pop("sandboxEnabled", False):
            server.obstacle = "the client runs it in a sandbox, and Sayso would not"
        is_disabled, is_enabled = given.pop("disabled", False), given.pop("enabled", True)
        if is_disabled not in (False, "false") or is_enabled not in (True, "true"):
            server.obstacle = "it is disabled"
        server.obstacle = server.obstacle or self._fault_in(server.entry)
        condition = f"server == {json.dumps(server.name, ensure_ascii=False)}"
        for tool in filter(None, (*self._list("disabledTools"), *self._list("excludeTools"))):
            server.rules.append(
                {"tool": prefix + tool.replace("${", "*"), "when": condition, "action": "deny"}
            )
        self._name_the_rest()
        server.notes[:] = dict.fromkeys(server.notes)

    def _stdio(self) -> dict[str, Any]:
        value = self._translator.value
        command, *arguments = self._command_line()
        folder = self._text("cwd")
        if self._client.is_elsewhere and not folder.startswith(("/", "${")):
            folder = str(self._client.workspace / folder)
        env = self._env_file() | {
            name: value(text, name, partial(secrets.in_named_value, name))
            for name, text in self._map("env").items()
        }
        entry = {
            "transport": "stdio",
            "command": value(command, "command secret", partial(secrets.in_argument, "")),
            "args": [
                value(text, "argument secret", partial(secrets.in_argument, previous))
                for previous, text in pairwise(["", *arguments])
            ],
            "cwd": value(folder, "folder", lambda _: []),
            "env": env,
        }
        return {key: one for key, one in entry.items() if one}

    def _command_line(self) -> list[str]:
        command, arguments = self._text("command").strip(), self._list("args")
        # Some clients take a whole line as the command. A path with spaces has a slash before the first.
        if re.match(r"[\w.-]+ +\S", command):
            try:
                return [*shlex.split(command), *arguments]
            except ValueError:
                raise _UnusableError("its command leaves a quote open") from None
        return [command, *arguments]

    def _env_file(self) -> dict[str, str]:
        if not (written := self._text("envFile")):
            return {}
        path = self._translator.path(written)
        try:
            found = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
        except UnreadableFileError as error:
            self._server.notes.append(
                f"Its envFile {path} cannot be read: {error}. Add its variables to env."
            )
            return {}
        named = _as_map(found, "envFile")
        if path.resolve() == self._variables.path.resolve() and all(map(VARIABLE_NAME.fullmatch, named)):
            return {name: f"${{{name}}}" for name in named}
        self._server.notes.append(f"The variables of {path} were copied, and do not follow that file.")
        return {
            name: self._translator.value(text, name, partial(secrets.in_named_value, name), expands=False)
            for name, text in named.items()
        }

    def _http(self, kind: str) -> dict[str, Any]:
        value = self._translator.value
        url = self._text(next(key for key in ADDRESS_KEYS if key in self._given)).strip()
        if kind == "sse" or (not kind and re.search(r"/sse/?(\?|$)", url)):
            self._server.obstacle = (
                "it speaks the older SSE transport. If it has a Streamable HTTP url, use that"
            )
        headers = {
            name: value(self._no_template(name, text), name, partial(secrets.in_named_value, name))
            for name, text in self._map("headers").items()
        }
        entry = {"transport": "http", "url": value(url, "url secret", secrets.in_url), "headers": headers}
        return {key: one for key, one in entry.items() if one}

    def _no_template(self, name: str, text: str) -> str:
        if "{{" in text:
            self._server.notes.append(f"The header {name} has {{{{ in it, so it goes only with tool calls.")
        return re.sub(r"(\\*)\{\{", lambda found: '{{"\\\\"}}' * len(found[1]) + r"\{{", text)

    def _fault_in(self, entry: dict[str, Any]) -> str | None:
        settings = StdioServer if entry["transport"] == "stdio" else HttpServer
        try:
            settings.model_validate(Expansion(self._variables.values).expand(entry))
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error", "has no value")
            return f"its {'.'.join(str(step) for step in first['loc'][:2])} {cause}"
        return None

    def _name_the_rest(self) -> None:
        notes, rest = self._server.notes, [key for key, value in self._given.items() if value is not False]
        if self._server.rules:
            notes.append("Rules deny the tools that were switched off.")
        notes += [f"{key} grants nothing here: its tools ask." for key in rest if key in _AUTO_APPROVING]
        notes += [
            f"{key} is not taken. Give it headers, or oauth with client credentials."
            for key in rest
            if key in _SIGNING_IN
        ]
        if others := [key for key in rest if key not in (*_AUTO_APPROVING, *_SIGNING_IN)]:
            notes.append(f"Not taken: {', '.join(others)}.")

    def _text(self, key: str) -> str:
        return _as_text(self._given.pop(key, ""), key)

    def _list(self, key: str) -> list[str]:
        if not isinstance(items := self._given.pop(key, []), list) or len(items) > _MAX_VALUES:
            raise _UnusableError(f"its {key} is not a list of up to {_MAX_VALUES} values")
        return [_as_text(item, f"{key}[{index}]") for index, item in enumerate(items)]

    def _map(self, key: str) -> dict[str, str]:
        return _as_map(self._given.pop(key, {}), key)


def _as_map(items: Any, place: str) -> dict[str, str]:
    if not isinstance(items, dict) or len(items) > _MAX_VALUES:
        raise _UnusableError(f"its {place} is not an object of up to {_MAX_VALUES} values")
    # To VS Code, null means that the variable is not set.
    named = ((_as_text(name, place), item) for name, item in items.items() if item is not None)
    return {name: _as_text(item, f"{place}.{name}") for name, item in named}


def _as_text(value: Any, place: str) -> str:
    text = json.dumps(value) if isinstance(value, bool) else value
    if not isinstance(text, str) or "\0" in text:
        raise _UnusableError(f"its {place} is not text")
    if len(text) > _MAX_VALUE_CHARS:
        raise _UnusableError(f"its {place} is longer than {_MAX_VALUE_CHARS:,} characters")
    return mend_text(text)

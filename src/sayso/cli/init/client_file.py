"""Finding the MCP servers in a desktop client's JSON file, which may have comments and trailing commas."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sayso.cli.options import opened
from sayso.config.files import decode
from sayso.errors import SaysoError
from sayso.jsontext import mend_text

# Claude Code keeps each project's history in the same file.
_MAX_BYTES = 16 * 1024 * 1024
_MAX_SERVERS = 200
_STRING = r'("(?>(?:[^"\\\n]++|\\.)*)"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")
ADDRESS_KEYS = ("url", "serverUrl", "httpUrl")


@dataclass(frozen=True)
class ClientFile:
    servers: list[tuple[str, Any]]
    """Numbers in them are text, as they were written."""
    inputs: dict[str, dict[str, Any]]
    """What VS Code would ask for, by id."""
    workspace: Path
    is_elsewhere: bool
    """It belongs to a project in another folder than Sayso's file."""
    expands_bare_names: bool
    """Claude Desktop takes `${NAME}` as text."""
    notes: list[str] = field(default_factory=list)


class _Object(dict[str, Any]):
    """It remembers the members that a later one of the same name has replaced."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def read(source: Path, folder: Path) -> ClientFile:
    """`folder` is where Sayso's file goes."""
    root, folder = _parsed(source), folder.resolve()
    sections = [_member(root, key) for key in ("mcpServers", "servers", "mcp.servers")]
    sections.append(_member(_member(root, "mcp"), "servers"))
    if any(isinstance(one, dict) and one.keys() & {"command", *ADDRESS_KEYS} for one in root.values()):
        sections = sections if any(sections) else [root]
    notes, here = [], _Object([])
    for project, settings in _member(root, "projects").items():
        if Path(project) == folder and isinstance(settings, _Object):
            here = settings
        elif own := _member(settings, "mcpServers"):
            notes.append(f"Left out {', '.join(own)} of the project {project}. Run this there to take them.")
    servers = _as_in_project([pair for section in sections for pair in section.pairs], here)
    if not servers:
        raise SaysoError(" ".join([f"{source} has no server under mcpServers or servers.", *notes]))
    if len(servers) > _MAX_SERVERS:
        raise SaysoError(f"{source} has over {_MAX_SERVERS} servers. Import a file with fewer.")
    listed = root.get("inputs") or _member(root, "mcp").get("inputs")
    inputs = {
        str(one.get("id")): one
        for one in (listed if isinstance(listed, list) else ())
        if isinstance(one, dict)
    }
    workspace = _project_of(source) or folder
    is_desktop = source.name.startswith("claude_desktop_config")
    return ClientFile(servers, inputs, workspace, workspace != folder, not is_desktop, notes)


def _as_in_project(general: list[tuple[str, Any]], project: _Object) -> list[tuple[str, Any]]:
    """A project of Claude Code's replaces servers by its own, and switches some off."""
    own, listed = _member(project, "mcpServers"), project.get("disabledMcpServers")
    disabled = listed if isinstance(listed, list) else []
    return [
        (
            mend_text(name),
            entry | {"disabled": True} if name in disabled and isinstance(entry, dict) else entry,
        )
        for name, entry in (*(pair for pair in general if pair[0] not in own), *own.pairs)
    ]


def _member(parent: Any, key: str) -> _Object:
    found = parent.get(key) if isinstance(parent, dict) else None
    return found if isinstance(found, _Object) else _Object([])


def _project_of(source: Path) -> Path | None:
    folder = source.absolute().parent.resolve()
    if (
        folder.name in (".vscode", ".cursor")
        and source.name != "-"
        and folder.parent != Path.home().resolve()
    ):
        return folder.parent
    return folder if source.name == ".mcp.json" else None


def _parsed(source: Path) -> _Object:
    with opened(source) as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise SaysoError(
            f"{source} is larger than {_MAX_BYTES // 2**20} MiB. Copy its servers into a new file."
        )
    try:
        text = re.sub(r"\r\n?", "\n", decode(data)[0]).lstrip("\ufeff").removesuffix("\x1a")
        for pattern in (_COMMENT, _TRAILING_COMMA):
            # Blanks keep the lines and columns of an error true.
            text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
        root = json.loads(text, object_pairs_hook=_Object, parse_int=str, parse_float=str, parse_constant=str)
    except UnicodeDecodeError:
        raise SaysoError(f"{source} is in an unknown encoding. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise SaysoError(f"{source} is not valid JSON: {place}: {error.msg.removesuffix(' at')}.") from None
    except RecursionError:
        raise SaysoError(f"{source} nests too deeply to be a client's file.") from None
    return root if isinstance(root, _Object) else _Object([])

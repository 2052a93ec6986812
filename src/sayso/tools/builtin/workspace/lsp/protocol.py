"""As much of the Language Server Protocol's vocabulary as an inspection needs."""

from typing import Any

import msgspec

from sayso import __version__

CREATED, CHANGED, DELETED = 1, 2, 3


class _Shape(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Position(_Shape, frozen=True):
    """Both count from 0, and `character` counts UTF-16 code units."""

    line: int
    character: int


class Range(_Shape, frozen=True):
    start: Position


class Location(_Shape, frozen=True):
    """A location, or a link to one."""

    uri: str = ""
    range: Range | None = None
    target_uri: str = ""
    target_selection_range: Range | None = None


class Markup(_Shape, frozen=True):
    value: str


class Hover(_Shape, frozen=True):
    contents: str | Markup | list[str | Markup]


class Diagnostic(_Shape, frozen=True):
    range: Range
    message: str | Markup
    severity: int | None = None
    code: str | int | None = None


class Pulled(_Shape, frozen=True):
    items: list[Diagnostic] = []


class Pushed(_Shape, frozen=True):
    uri: str
    diagnostics: list[Diagnostic]
    version: int | None = None


class Initialized(_Shape, frozen=True):
    capabilities: dict[str, Any]


def initialize_params(root_uri: str) -> dict[str, Any]:
    return {
        # A server would watch this process, which it cannot see from its sandbox.
        "processId": None,
        "clientInfo": {"name": "sayso", "version": __version__},
        "rootUri": root_uri,
        "workspaceFolders": [{"uri": root_uri, "name": "workspace"}],
        "capabilities": {
            "general": {"positionEncodings": ["utf-16"]},
            "workspace": {
                "configuration": True,
                "workspaceFolders": True,
                "didChangeWatchedFiles": {"dynamicRegistration": True},
            },
            "textDocument": {
                "synchronization": {},
                "hover": {"contentFormat": ["plaintext", "markdown"]},
                "definition": {"linkSupport": True},
                "implementation": {"linkSupport": True},
                "publishDiagnostics": {"versionSupport": True},
                "diagnostic": {},
            },
        },
    }


def to_utf16(line: str, index: int) -> int:
    return len(line[:index].encode("utf-16-le")) // 2


def from_utf16(line: str, units: int) -> int:
    return len(line[:units].encode("utf-16-le")[: units * 2].decode("utf-16-le", "ignore"))

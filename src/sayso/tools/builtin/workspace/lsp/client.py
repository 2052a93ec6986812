"""The conversation with one running language server."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from sayso.tools.builtin.workspace.lsp import protocol
from sayso.tools.builtin.workspace.lsp.connection import BrokenServerError, Connection, RefusedError, decode
from sayso.tools.builtin.workspace.lsp.protocol import Diagnostic, Hover, Location, Position
from sayso.tools.builtin.workspace.sandbox import Sandboxed

Stamps = Mapping[str, tuple[int, ...]]
"""For each file, something that changes when it does."""

_FIRST_PUSH_SECONDS = 5
_NEXT_PUSH_SECONDS = 0.3
# Some servers first clear a file's diagnostics, and only then look at it.
_PUSH_AFTER_EMPTY_SECONDS = 1
_MAX_PUSHES = 5
_ASK_AGAIN_CODES = (-32801, -32802)  # The content was modified; the server cancelled.
_ATTEMPTS = 5
_ACKNOWLEDGED = (
    *("client/registerCapability", "client/unregisterCapability", "window/showMessageRequest"),
    *("window/workDoneProgress/create", "workspace/diagnostic/refresh"),
)


@dataclass(slots=True)
class Findings:
    """None stands for what the server did not tell."""

    hover: Hover | None = None
    definitions: list[Location] | None = None
    implementations: list[Location] | None = None
    diagnostics: list[Diagnostic] | None = None
    refusals: list[str] = field(default_factory=list)


class _Asked(msgspec.Struct):
    items: list[msgspec.Raw]


class Client:
    """For one inspection at a time. A file is open only meanwhile, so the disk stays the truth."""

    def __init__(self, program: Sandboxed, root: str, language: str) -> None:
        self._root, self._language = Path(root), language
        self._capabilities: dict[str, Any] | None = None
        self._stamps: Stamps | None = None
        self._open_uri, self._version = "", 0
        self._pushed: list[Diagnostic] | None = None
        self._push_came = asyncio.Event()
        self.connection = Connection(program, self._hear)

    async def inspect(self, path: str, text: str, position: Position, stamps: Stamps) -> Findings:
        if self._capabilities is None:
            await self._initialize()
        await self._tell_changes(stamps)
        self._open_uri, self._version, self._pushed = self._uri_of(path), self._version + 1, None
        self._push_came.clear()
        document = {"uri": self._open_uri}
        opened = document | {"languageId": self._language, "version": self._version, "text": text}
        self.connection.notify("textDocument/didOpen", {"textDocument": opened})

        found, at = Findings(), {"textDocument": document, "position": position}
        found.hover = await self._ask("hover", at, Hover | None, found)
        found.definitions = await self._ask_for_locations("definition", at, found)
        found.implementations = await self._ask_for_locations("implementation", at, found)
        pulled = await self._ask("diagnostic", {"textDocument": document}, protocol.Pulled | None, found)
        found.diagnostics = pulled.items if pulled else await self._last_push()

        self._open_uri = ""
        self.connection.notify("textDocument/didClose", {"textDocument": document})
        return found

    async def _initialize(self) -> None:
        params = protocol.initialize_params(self._root.as_uri())
        try:
            answer = await self.connection.request("initialize", params, protocol.Initialized)
        except RefusedError as error:
            raise BrokenServerError(f"refused to start, saying: {error}") from None
        self._capabilities = answer.capabilities
        self.connection.notify("initialized", {})
        # Some servers analyse nothing until they have had their settings.
        self.connection.notify("workspace/didChangeConfiguration", {"settings": {}})

    async def _tell_changes(self, now: Stamps) -> None:
        before, self._stamps = self._stamps, now
        if before is not None and (changes := await asyncio.to_thread(self._changes, before, now)):
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    def _changes(self, before: Stamps, now: Stamps) -> list[dict[str, Any]]:
        kinds = {path: protocol.DELETED for path in before if path not in now}
        for path, stamp in now.items():
            if before.get(path) != stamp:
                kinds[path] = protocol.CHANGED if path in before else protocol.CREATED
        return [{"uri": self._uri_of(path), "type": kind} for path, kind in kinds.items()]

    def _offers(self, feature: str) -> bool:
        # An empty object of options means yes.
        return (self._capabilities or {}).get(f"{feature}Provider") not in (None, False)

    async def _ask(self, feature: str, params: Any, shape: Any, found: Findings) -> Any:
        for attempt in range(1, _ATTEMPTS + 1) if self._offers(feature) else ():
            try:
                return await self.connection.request(f"textDocument/{feature}", params, shape)
            except RefusedError as error:
                if error.code not in _ASK_AGAIN_CODES or attempt == _ATTEMPTS:
                    found.refusals.append(f"{feature}: {error}")
                    break
            await asyncio.sleep(0.1 * attempt)
        return None

    async def _ask_for_locations(self, feature: str, at: Any, found: Findings) -> list[Location] | None:
        refusals = len(found.refusals)
        answer = await self._ask(feature, at, Location | list[Location] | None, found)
        if not self._offers(feature) or len(found.refusals) > refusals:
            return None
        return [answer] if isinstance(answer, Location) else answer or []

    async def _last_push(self) -> list[Diagnostic] | None:
        """The protocol has no word for "that was all", so a silence has to stand for it."""
        patience: float = _FIRST_PUSH_SECONDS
        with suppress(TimeoutError):
            for _ in range(_MAX_PUSHES):
                await asyncio.wait_for(self._push_came.wait(), patience)
                self._push_came.clear()
                patience = _NEXT_PUSH_SECONDS if self._pushed else _PUSH_AFTER_EMPTY_SECONDS
        return self._pushed

    def _hear(self, method: str, params: msgspec.Raw) -> Any:
        match method:
            case "textDocument/publishDiagnostics":
                pushed: protocol.Pushed = decode(params, protocol.Pushed)
                if unquote(pushed.uri) == unquote(self._open_uri) and pushed.version in (None, self._version):
                    self._pushed = pushed.diagnostics
                    self._push_came.set()
            case "workspace/configuration":
                return [None] * len(decode(params, _Asked).items)
            case "workspace/workspaceFolders":
                return [{"uri": self._root.as_uri(), "name": "workspace"}]
            case "workspace/applyEdit":
                return {"applied": False, "failureReason": "The workspace is read-only."}
            case _ if method not in _ACKNOWLEDGED:
                raise LookupError(method)
        return None

    def _uri_of(self, path: str) -> str:
        return (self._root / path).as_uri()

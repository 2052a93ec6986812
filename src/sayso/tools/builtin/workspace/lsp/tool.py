"""`lsp_inspect`: what a language server knows about one symbol."""

import asyncio
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from sayso.previews import Preview
from sayso.tools.base import CallContext, Scrutiny, Site, ToolError
from sayso.tools.builtin.base import BuiltIn, Output
from sayso.tools.builtin.workspace.confinement import Confined, moved
from sayso.tools.builtin.workspace.files.base import READS, AtPath, scrutiny_at
from sayso.tools.builtin.workspace.folders import Folders
from sayso.tools.builtin.workspace.lsp.client import Findings
from sayso.tools.builtin.workspace.lsp.connection import BrokenServerError
from sayso.tools.builtin.workspace.lsp.inspection import Inspection, in_words
from sayso.tools.builtin.workspace.lsp.pool import Pool
from sayso.tools.builtin.workspace.lsp.protocol import Position, to_utf16
from sayso.tools.builtin.workspace.lsp.reporting import Reporter
from sayso.tools.builtin.workspace.lsp.sources import Source, index_of, read_source, stamps_of
from sayso.tools.builtin.workspace.sandbox import Sandbox

_INSTEAD = "Use grep and read_file instead."


class _Arguments(AtPath, frozen=True):
    line: Annotated[int, Meta(ge=1, description="The first is 1.")]
    symbol: Annotated[str, Meta(min_length=1, max_length=200, description="A name as that line spells it.")]


class LspInspect(BuiltIn[_Arguments]):
    name = "lsp_inspect"
    takes, gives = _Arguments, Inspection
    traits = READS

    def __init__(self, folders: Folders, sandbox: Sandbox, pool: Pool) -> None:
        self._folders, self._sandbox, self._pool = folders, sandbox, pool
        self._is_protected = folders.protection.covers
        self._languages = {
            f".{extension.lstrip('*.').lower()}": language
            for language, server in folders.settings.language_servers.items()
            for extension in server.extensions
        }
        self.description = (
            "Ask a language server about a symbol: its type, its definition and its implementations, with "
            f"the errors and warnings of its file. For files that end in {', '.join(self._languages)}."
        )

    async def locate(self, arguments: _Arguments, site: Site) -> str:
        return await asyncio.to_thread(lambda: Confined(self._folders.prepare(site)).resolve(arguments.path))

    def scrutinise(self, arguments: _Arguments, resource: str | None) -> Scrutiny:
        return scrutiny_at(arguments, resource, self._folders.protection)

    async def preview(self, arguments: _Arguments, site: Site) -> Preview | None:
        """It does not look for the symbol: that would tell what is in the file before anybody agreed."""
        path = await self.locate(arguments, site)
        await asyncio.to_thread(lambda: Confined(self._folders.prepare(site)).open(path).close())
        self._language_of(path)
        await self._sandbox.require()
        return None

    async def run(self, arguments: _Arguments, context: CallContext) -> Output:
        if (path := await self.locate(arguments, context.site)) != context.resource:
            raise moved(arguments.path)
        confined = Confined(self._folders.path_of(context.site))
        source = await asyncio.to_thread(read_source, confined, path)
        language = self._language_of(path)
        index = await asyncio.to_thread(index_of, arguments.symbol, source, arguments.line)
        position = Position(arguments.line - 1, to_utf16(source.line(arguments.line - 1), index))

        found = await self._ask(confined.folder, language, source, position)

        reporter = Reporter(source, confined, self._sandbox.root_of(confined.folder), self._is_protected)
        about = (language, arguments.symbol, arguments.line, index + 1)
        inspection = await asyncio.to_thread(reporter.report, found, *about)
        return Output(inspection, in_words(inspection))

    def _language_of(self, path: str) -> str:
        if endings := [ending for ending in self._languages if path.lower().endswith(ending)]:
            return self._languages[max(endings, key=len)]
        raise ToolError(
            "unsupported_language",
            f"There is no language server for {path}, only for {', '.join(self._languages)}. {_INSTEAD}",
        )

    async def _ask(self, folder: Path, language: str, source: Source, position: Position) -> Findings:
        server = f"The server of workspace.languageServers.{language}"
        seconds = self._pool.limits.answer_seconds
        try:
            async with asyncio.timeout(seconds), self._pool.lend(folder, language) as client:
                stamps = await asyncio.to_thread(stamps_of, Confined(folder))
                return await client.inspect(source.path, source.text, position, stamps)
        except TimeoutError:
            raise ToolError("timeout", f"{server} gave no answer within {seconds:g} s. {_INSTEAD}") from None
        except BrokenServerError as error:
            raise ToolError("language_server_failed", f"{server} {error}. {_INSTEAD}") from None

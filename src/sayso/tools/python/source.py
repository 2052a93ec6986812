"""All the Python tools of an agent: those that the file names, and those that a program adds."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sayso.config.python_settings import PythonToolOptions, PythonToolSettings
from sayso.errors import ConfigError
from sayso.tools.base import Tool
from sayso.tools.python.importing import function_of
from sayso.tools.python.threads import Threads
from sayso.tools.python.tool import PythonTool


class PythonTools:
    faults: Sequence[str] = ()
    """None is ever left out: a function that cannot be a tool stops the start."""

    def __init__(
        self,
        entries: Sequence[PythonToolSettings],
        beside: Path,
        added: Sequence[tuple[Callable[..., Any], PythonToolOptions]] = (),
    ) -> None:
        """It imports modules, which may take seconds."""
        threads, named = Threads(), [(function_of(entry, beside), entry) for entry in entries]
        self.tools: list[Tool] = [PythonTool(*one, threads) for one in (*named, *added)]
        names = [tool.spec.name for tool in self.tools]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ConfigError(f"two Python tools are named {twice}. Give one of them another `name`.")

    async def settle(self) -> None:
        """They never change."""

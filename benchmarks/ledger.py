"""What one copy of `mcp_server.py` has really done."""

import json
import sys
from pathlib import Path

from benchmarks import mcp_server
from benchmarks.workloads import Call


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "ledger.jsonl"
        self.clear()

    @property
    def server_command(self) -> list[str]:
        return [sys.executable, "-I", "-S", mcp_server.__file__, str(self._path)]

    @property
    def calls(self) -> list[Call]:
        return [tuple(entry) for entry in self._entries() if entry != mcp_server.TOOLS_LISTED]

    @property
    def has_listed_tools(self) -> bool:
        return mcp_server.TOOLS_LISTED in self._entries()

    def clear(self) -> None:
        self._path.write_text("")

    def _entries(self) -> list:
        return [json.loads(line) for line in self._path.read_text().split("\n")[:-1]]

"""The tests' view of `shop_server.py`: how to configure it, and what it has really done."""

import json
import sys
from pathlib import Path

SERVER = str(Path(__file__).with_name("shop_server.py"))


class Shop:
    def __init__(self, folder, forks=None):
        self.path = folder / "ledger.jsonl"
        self._command = forks.command(SERVER) if forks else [sys.executable, SERVER]
        self.reset()

    def reset(self):
        self.path.write_text("")

    def config(self, **overrides):
        command, *arguments = self._command
        stdio = {"transport": "stdio", "command": command, "args": [*arguments, str(self.path)]}
        return {"name": "shop", **stdio, **overrides}

    @property
    def ledger(self):
        return [json.loads(line) for line in self.path.read_text().split("\n")[:-1]]

    def orders(self, tool):
        return [entry["order"] for entry in self.ledger if entry["tool"] == tool]

    @property
    def refunds(self):
        return self.orders("refund")

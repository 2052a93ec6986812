"""The Vercel AI SDK server in `peers/ai-sdk`."""

import json
from pathlib import Path

from benchmarks.contenders.base import PEERS_FOLDER, Agent, BenchmarkError, Contender, Launch
from benchmarks.contenders.ui_messages import UiChat

_PEER = PEERS_FOLDER / "ai-sdk"
_MODULES = _PEER / "node_modules"
_NODE = _MODULES / "node" / "bin" / "node"


class AiSdk(Contender):
    name = "AI SDK"
    conversation = UiChat
    has_jit = True

    def launch(self, agent: Agent, folder: Path) -> Launch:
        if not _NODE.exists():
            raise BenchmarkError(f"{_NODE} is missing. Install npm, and run `make bench`.")
        return Launch([str(_NODE), str(_PEER / "server.js"), agent.as_json()], {"NODE_ENV": "production"})

    def versions(self) -> str:
        packages = ("ai", "@ai-sdk/openai-compatible", "@ai-sdk/mcp", "node")
        return ", ".join(f"{name} {_installed_version(name)}" for name in packages)


def _installed_version(package: str) -> str:
    return json.loads((_MODULES / package / "package.json").read_text())["version"]

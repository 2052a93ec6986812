"""The built-in tools whose names fit the patterns. With no pattern, all of them by what the gate does."""

import asyncio
import json
import sys
import tempfile
from contextlib import AsyncExitStack
from functools import cache
from pathlib import Path

from docs.reference import table
from docs.reference.shapes import Schema, choices
from sayso.app import inspect_tools
from sayso.config.environment import read_environment
from sayso.config.loader import load_config
from sayso.tools.base import ToolSpec
from sayso.tools.builtin.read_tool_output import ReadToolOutput
from sayso.tools.patterns import matches

# Nothing is started or reached, so any program and any address will do.
_EVERYTHING = {
    "systemPrompt": "Unused.",
    "model": {"provider": "ollama", "name": "unused"},
    "workspace": {"languageServers": {"python": {"command": sys.executable, "extensions": [".py"]}}},
    "browser": {"executable": sys.executable},
    "images": {"baseUrl": "https://images.invalid/v1", "model": "unused"},
    **{key: {} for key in ("askUser", "tasks", "modes", "goals", "subagents", "background")},
    **{key: {} for key in ("memory", "knowledge", "schedules", "preview")},
}


def render(*patterns: str) -> str:
    if not patterns:
        return _overview()
    rows = []
    for pattern in patterns:
        if not (tools := [tool for tool in built_ins() if matches(pattern, tool.name)]):
            raise LookupError(f"No built-in tool fits {pattern}.")
        rows += [(f"`{tool.name}`", _purpose(tool), _arguments(tool), _verdict(tool)) for tool in tools]
    return table(("Tool", "The model reads", "Arguments", "Gate"), rows)


@cache
def built_ins() -> list[ToolSpec]:
    # Unlike `asyncio.run`, this leaves the thread's own loop in place, which the tests need.
    with (
        tempfile.TemporaryDirectory() as folder,
        asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner,
    ):
        (path := Path(folder, "sayso.yaml")).write_text(json.dumps(_EVERYTHING))
        return [*runner.run(_offered_by(path)), ReadToolOutput.spec]


async def _offered_by(path: Path) -> list[ToolSpec]:
    async with AsyncExitStack() as resources:
        tools, _ = await inspect_tools(load_config(path, {}), read_environment({}), [], resources)
        return [tool.spec for tool in tools]


def _overview() -> str:
    groups = {
        "Ask where no rule matches": lambda tool: tool.traits.asks,
        "Ask only under `mode: all`, or where a rule or a pattern says so": lambda tool: (
            not (tool.traits.asks or tool.traits.only_talks or tool.internal)
        ),
        "Ask only where a rule or a pattern says so": lambda tool: tool.traits.only_talks,
        "Are outside the policy": lambda tool: tool.internal,
        "Need a thread, so `/invoke` and `sayso run` lack them": lambda tool: tool.traits.needs_thread,
    }
    rows = [
        (label, ", ".join(sorted(f"`{tool.name}`" for tool in built_ins() if belongs(tool))))
        for label, belongs in groups.items()
    ]
    return table(("They", "Tools"), rows)


def _purpose(tool: ToolSpec) -> str:
    return tool.description.partition(". ")[0].removesuffix(".") + "."


def _verdict(tool: ToolSpec) -> str:
    return "ask" if tool.traits.asks else "allow"


def _arguments(tool: ToolSpec) -> str:
    schema = tool.input_schema.document
    return ", ".join(
        _argument(name, one, name in schema.get("required", ()))
        for name, one in schema.get("properties", {}).items()
    )


def _argument(name: str, schema: Schema, is_required: bool) -> str:
    notes = [", ".join(choices(schema))]
    if (default := schema.get("default")) not in (None, "", [], ()):
        notes.append(f"default `{default if isinstance(default, str) else json.dumps(default)}`")
    text, note = f"**`{name}`**" if is_required else f"`{name}`", "; ".join(filter(None, notes))
    return f"{text} ({note})" if note else text

"""Tools as providers accept them: legal names, and schemas without the shapes that they refuse."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from sayso import jsontext
from sayso.json_schema import map_subschemas
from sayso.messages import ToolDefinition

# The strictest of all providers: Gemini wants a letter or an underscore first.
_LEGAL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_COMBINATORS = ("allOf", "anyOf", "oneOf")


class Offer:
    """The tools of a request. Built once for each tool list, so that the prompt's prefix stays the same."""

    def __init__(self, tools: Iterable[ToolDefinition]) -> None:
        self._names = {}
        self.tools: list[ToolDefinition] = []
        for tool in tools:
            self._names[wire_name(tool.name)] = tool.name
            schema = _adapt_schema(tool.input_schema)
            self.tools.append(ToolDefinition(wire_name(tool.name), tool.description, schema))
        self.chars = len(jsontext.encode(self.tools))

    def real_name(self, name_on_wire: str) -> str:
        return self._names.get(name_on_wire, name_on_wire)


NO_TOOLS = Offer(())


@lru_cache(maxsize=4096)
def wire_name(name: str) -> str:
    """Depends on the name alone, so it is the same after a restart and whatever other tools exist."""
    if _LEGAL_NAME.fullmatch(name):
        return name
    stem = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    if not re.match(r"[a-zA-Z_]", stem):
        stem = f"_{stem}"
    return f"{stem[:51]}_{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _adapt_schema(schema: dict[str, Any]) -> dict[str, Any]:
    root = _merge_root_branches(_keep_referenced_branches(map_subschemas(schema, _adapt_node)))
    return {**root, "type": "object", "properties": root.get("properties", {}), "additionalProperties": False}


def _adapt_node(node: dict[str, Any]) -> dict[str, Any]:
    required = node.get("required", [])
    if not (isinstance(required, list) and all(isinstance(name, str) for name in required)):
        del node["required"]
    declared = node.get("type")
    types = declared if isinstance(declared, list) else [declared]
    if "array" in types and "items" not in node:
        node = {**node, "items": {}}
    if declared and "object" not in types:
        node = {key: value for key, value in node.items() if key not in ("properties", "required")}
    return node


def _keep_referenced_branches(root: dict[str, Any]) -> dict[str, Any]:
    """The root's alternatives are about to go, so a reference into them gets a copy to point at."""
    referenced = set()

    def redirect(node: dict[str, Any]) -> dict[str, Any]:
        match str(node.get("$ref")).split("/"):
            case ["#", key, *rest] if key in _COMBINATORS and key in root:
                referenced.add(key)
                return {**node, "$ref": "/".join(["#/$defs/RootBranches", key, *rest])}
        return node

    redirected: dict[str, Any] = map_subschemas(root, redirect)
    if referenced:
        copy = {key: redirected[key] for key in sorted(referenced)}
        redirected["$defs"] = {**redirected.get("$defs", {}), "RootBranches": copy}
    return redirected


def _merge_root_branches(root: dict[str, Any]) -> dict[str, Any]:
    """Providers want a plain object at the root, so it gets the properties of all its alternatives.

    That asks less than the tool does. The gate still checks arguments against the tool's own schema.
    """
    merged = {key: value for key, value in root.items() if key not in (*_COMBINATORS, "not", "enum", "$ref")}
    target = _resolve(root, root)
    branches = [] if target is root else [(target, True)]
    for key in _COMBINATORS:
        if isinstance(listed := target.get(key), list):
            branches += [(_resolve(one, root), key == "allOf") for one in listed if isinstance(one, dict)]
    for branch, always_applies in branches:
        properties = merged["properties"] = dict(merged.get("properties", {}))
        for name, schema in branch.get("properties", {}).items():
            if properties.setdefault(name, schema) != schema and not always_applies:
                properties[name] = {"anyOf": [properties[name], schema]}
        if always_applies and (required := branch.get("required")):
            merged["required"] = list(dict.fromkeys([*merged.get("required", ()), *required]))
    return merged


def _resolve(node: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    match str(node.get("$ref")).split("/"):
        case ["#", section, name] if isinstance(root.get(section), dict):
            target = root[section].get(name)
            return target if isinstance(target, dict) else node
    return node

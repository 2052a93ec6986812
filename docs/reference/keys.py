"""A table of the YAML file's keys, from its JSON Schema. The texts are the docstrings in `sayso/config`.

Each argument is a path of keys joined by dots, with no step for a list's entries or a map's own names.

    keys browser preview                These keys, each with all that is under it, by their full paths
    keys safety.approval.rules.*        Only what is under the key, named from there
    keys schedules -schedules.jobs      Without that key, and what is under it
    keys schedules -schedules.jobs.*    Without what is under that key
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from docs.reference import table
from sayso.config.schema import DEFAULT_LEAD, DURATION_PATTERN, URL_PATTERN, Node, config_schema

_SHAPES = {"provider": "model", "missingStructuredContent": "safety.outputValidation"}
"""Maps that stand in many places, by a key that tells them, with the one place where they are spelt out."""
_PATTERNS = {DURATION_PATTERN: "duration", URL_PATTERN: "URL"}
_TYPES = {"string": "text", "boolean": "boolean", "object": "map"}


@dataclass(frozen=True)
class Key:
    path: str
    name: str
    """The path with its lists and names, as in `modes.NAME.tools`."""
    nodes: list[Node]
    """One for each kind of entry that has the key."""
    is_required: bool


def render(*paths: str) -> str:
    return table(("Key", "Value", "Meaning", "Default"), (_row(name, key) for name, key in chosen(*paths)))


def chosen(*paths: str) -> Iterator[tuple[str, Key]]:
    keys = all_keys()
    if unknown := [path for path in paths if path.removeprefix("-").removesuffix(".*") not in keys]:
        raise ValueError(f"The file has no key {unknown[0]}")
    left_out = [path[1:] for path in paths if path.startswith("-")]
    for path in (one for one in paths if not one.startswith("-")):
        start = len(keys[path[:-2]].name) if path.endswith(".*") else 0
        for key in keys.values():
            if _covers(path, key) and not any(_covers(one, key) for one in left_out):
                yield key.name[start:].removeprefix("[]").removeprefix(".NAME").removeprefix("."), key


def _covers(path: str, key: Key) -> bool:
    return key.path == path or key.path.startswith(path.removesuffix(".*") + ".")


@cache
def all_keys() -> dict[str, Key]:
    schema = config_schema()
    return {key.path: key for key in _keys_under({**schema, **schema["else"]}, "", "")}


def _keys_under(node: Node, path: str, name: str) -> Iterator[Key]:
    forms = _forms(node)
    maps = [form for form in forms if "properties" in form and not _shape_of(form, path)]
    for word in dict.fromkeys(word for form in maps for word in form["properties"]):
        nodes = [form["properties"][word] for form in maps if word in form["properties"]]
        is_required = any(word in form.get("required", ()) for form in maps)
        key = Key(f"{path}.{word}".lstrip("."), f"{name}.{word}".lstrip("."), nodes, is_required)
        yield key
        yield from _keys_under(nodes[0], key.path, key.name)
    if not maps and "items" in node:
        yield from _keys_under(node["items"], path, f"{name}[]")
    if not maps and isinstance(node.get("additionalProperties"), dict):
        yield from _keys_under(node["additionalProperties"], path, f"{name}.NAME")


def _forms(node: Node) -> list[Node]:
    """Without those that only admit a variable, or another spelling."""
    if "anyOf" not in node:
        return [node]
    first, *others = node["anyOf"]
    return [*_forms(first), *(form for form in others if "pattern" not in form)]


def _shape_of(form: Node, path: str) -> str | None:
    homes = (home for word, home in _SHAPES.items() if word in form.get("properties", ()))
    return next((home for home in homes if home != path), None)


def _row(name: str, key: Key) -> tuple[str, ...]:
    meanings = dict.fromkeys(node["description"].partition(DEFAULT_LEAD)[0] for node in key.nodes)
    default = key.nodes[0]["description"].partition(DEFAULT_LEAD)[2].removesuffix(".")
    value = _value(key.nodes, key.path)
    return f"`{name}`", value, " ".join(meanings), "required" if key.is_required else default


def _value(nodes: list[Node], path: str) -> str:
    return " or ".join(dict.fromkeys(_words(form, path) for node in nodes for form in _forms(node)))


def _words(form: Node, path: str) -> str:
    if "enum" in form:
        return ", ".join(f"`{word}`" for word in form["enum"])
    if home := _shape_of(form, path):
        return f"map like `{home}`"
    if "items" in form:
        entry = _value([form["items"]], path)
        return "list" if entry in ("text", "map") else f"list of {entry}"
    if form["type"] in ("integer", "number"):
        return f"{form['type']} {_range(form)}"
    if "maxLength" in form:
        return f"text, up to {form['maxLength']} characters"
    return _PATTERNS.get(form.get("pattern", "")) or _TYPES[form["type"]]


def _range(form: Node) -> str:
    least = form.get("minimum")
    if least is None and form["type"] == "integer":
        least = form["exclusiveMinimum"] + 1
    if "maximum" in form:
        return f"from {least} to {form['maximum']}"
    return f"above {form['exclusiveMinimum']}" if least is None else f"from {least}"

"""Holding a result against its tool's output schema. Pure: it takes text and gives a reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from sayso import jsontext, rawjson

_CACHED_SCHEMAS = 512
_MAX_EXPLAINED_DEPTH = 3
_MAX_PATH_STEPS = 32


class UnusableSchemaError(Exception):
    """The schema does not compile. A remote `$ref`, or a pattern that needs backtracking, is such a case."""


@dataclass(frozen=True, slots=True)
class _Compiled:
    validator: jsonschema_rs.JsonTextValidator
    document: Any
    property_names: frozenset[str]
    is_recursive_union: bool


def guard(structured: bytes, max_bytes: int, max_depth: int) -> str | None:
    """The limit that the content passes, if any. This neither recurses nor needs the schema."""
    if len(structured) > max_bytes:
        return f"its structuredContent has {len(structured)} bytes, over maxBytes ({max_bytes})"
    if rawjson.is_deeper(structured, max_depth):
        return f"its structuredContent nests deeper than maxDepth ({max_depth})"
    return None


def violation(structured: bytes, schema: str, *, formats: bool = False) -> str | None:
    """The first place where guarded content breaks the schema. It quotes nothing but the schema."""
    compiled = _compile(schema, formats)
    if isinstance(compiled, str):
        raise UnusableSchemaError(compiled)
    try:
        if compiled.validator.is_valid(structured):
            return None
        # To say where, the library explains every branch at every level, which takes exponential time.
        if compiled.is_recursive_union and rawjson.is_deeper(structured, _MAX_EXPLAINED_DEPTH):
            return "$ breaks the schema, at a place that its recursive unions make too costly to find"
        compiled.validator.validate(structured)
    except jsonschema_rs.ValidationError as error:
        return _describe(error, compiled)
    except ValueError:
        return "its structuredContent is not valid JSON"
    return "$ breaks the schema"


@lru_cache(maxsize=_CACHED_SCHEMAS)
def _compile(schema: str, formats: bool) -> _Compiled | str:
    try:
        document = jsontext.loads(schema)
        validator = jsonschema_rs.JsonTextValidator(
            document,
            validate_formats=formats,
            pattern_options=jsonschema_rs.RegexOptions(),
            offline=True,
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return str(error).partition("\n")[0][:300]
    declared = (node.get("properties") for node in _objects_in(document))
    names = frozenset(name for properties in declared if isinstance(properties, dict) for name in properties)
    has_union = any("anyOf" in node or "oneOf" in node for node in _objects_in(document))
    return _Compiled(validator, document, names, has_union and _may_recurse(document))


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    unseen = [value]
    while unseen:
        if isinstance(node := unseen.pop(), dict):
            yield node
            unseen += node.values()
        elif isinstance(node, list):
            unseen += node


def _may_recurse(document: Any) -> bool:
    if any("$dynamicRef" in node or "$recursiveRef" in node for node in _objects_in(document)):
        return True
    leads_to: dict[str, set[str]] = {}
    for reference in _references_in(document):
        steps = [step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")]
        if steps[0] != "#" or not (target := _node_at(document, steps[1:])):
            return True
        leads_to[reference] = _references_in(target)
    try:
        TopologicalSorter(leads_to).prepare()
    except CycleError:
        return True
    return False


def _references_in(schema: Any) -> set[str]:
    return {node["$ref"] for node in _objects_in(schema) if isinstance(node.get("$ref"), str)}


def _describe(error: jsonschema_rs.ValidationError, schema: _Compiled) -> str:
    # A key that the schema does not name is part of the payload.
    path = "$" + "".join(
        f"[{step}]" if isinstance(step, int) else f".{step if step in schema.property_names else '*'}"
        for step in error.instance_path[:_MAX_PATH_STEPS]
    )
    *parents, keyword = error.schema_path or ["false"]
    if keyword == "required" and (missing := getattr(error.kind, "property", None)):
        return f"{path}.{missing} is required, and missing"
    node = _node_at(schema.document, parents)
    if keyword != "type" or "type" not in node:
        return f"{path} breaks the schema's {keyword!r}"
    reason = f"{path} is not of type {jsontext.dumps(node['type'])}"
    if error.instance is None and node.get("nullable") is True:
        return f'{reason}. `nullable` is OpenAPI, not JSON Schema: the server should add "null" to `type`'
    return reason


def _node_at(schema: Any, path: Sequence[str | int]) -> dict[str, Any]:
    try:
        for step in path:
            schema = schema[int(step)] if isinstance(schema, list) else schema[str(step)]
    except (LookupError, TypeError, ValueError):
        return {}
    return schema if isinstance(schema, dict) else {}

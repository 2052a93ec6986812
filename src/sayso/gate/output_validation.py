"""Holding a result against its tool's output schema. Pure: it takes text and gives a reason."""

from functools import lru_cache
from typing import Any

import jsonschema_rs

from sayso import jsontext, rawjson

_CACHED_SCHEMAS = 512
_MAX_STEP_CHARS = 60
_MAX_PATH_STEPS = 32


class UnusableSchemaError(Exception):
    """The schema does not compile. A remote `$ref`, or a pattern that needs backtracking, is such a case."""


def guard(structured: bytes, max_bytes: int, max_depth: int) -> str | None:
    """The limit that the content passes, if any. This neither recurses nor needs the schema."""
    if len(structured) > max_bytes:
        return f"its structuredContent has {len(structured)} bytes, over maxBytes ({max_bytes})"
    if rawjson.is_deeper(structured, max_depth):
        return f"its structuredContent nests deeper than maxDepth ({max_depth})"
    return None


def violation(structured: bytes, schema: str, *, formats: bool = False) -> str | None:
    """The first place where guarded content breaks the schema. It quotes no value of the content."""
    validator = _compile(schema, formats)
    if isinstance(validator, str):
        raise UnusableSchemaError(validator)
    try:
        validator.validate(structured)
    except jsonschema_rs.ValidationError as error:
        return _describe(error, jsontext.loads(schema))
    except ValueError:
        return "its structuredContent is not valid JSON"
    return None


@lru_cache(maxsize=_CACHED_SCHEMAS)
def _compile(schema: str, formats: bool) -> jsonschema_rs.JsonTextValidator | str:
    try:
        return jsonschema_rs.JsonTextValidator(
            jsontext.loads(schema),
            validate_formats=formats,
            pattern_options=jsonschema_rs.RegexOptions(),
            offline=True,
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return str(error).partition("\n")[0][:300]


def _describe(error: jsonschema_rs.ValidationError, schema: Any) -> str:
    steps = error.instance_path[:_MAX_PATH_STEPS]
    path = "$" + "".join(
        f"[{step}]" if isinstance(step, int) else f".{step[:_MAX_STEP_CHARS]}" for step in steps
    )
    *parents, keyword = error.schema_path or ["false"]
    if keyword == "required" and (missing := getattr(error.kind, "property", None)):
        return f"{path}.{missing} is required, and missing"
    node = _node_at(schema, parents)
    if keyword != "type" or "type" not in node:
        return f"{path} breaks the schema's {keyword!r}"
    reason = f"{path} is not of type {jsontext.dumps(node['type'])}"
    if error.instance is None and node.get("nullable") is True:
        return f'{reason}. `nullable` is OpenAPI, not JSON Schema: the server should add "null" to `type`'
    return reason


def _node_at(schema: Any, path: list[str | int]) -> dict[str, Any]:
    try:
        for step in path:
            schema = schema[step] if isinstance(schema, list) else schema[str(step)]  # type: ignore[index]
    except (LookupError, TypeError):
        return {}
    return schema if isinstance(schema, dict) else {}

"""The headers in which the stateless protocol repeats parts of a request, for proxies to route by."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from sayso import jsontext
from sayso.json_schema import map_subschemas
from sayso.tools.mcp.jsonrpc import STATELESS_VERSION, Request

ANNOTATION = "x-mcp-header"

_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")


def headers_for(request: Request) -> dict[str, str]:
    headers = {"mcp-protocol-version": STATELESS_VERSION, "mcp-method": request.method}
    if not (tool := request.tool):
        return headers
    headers["mcp-name"] = _as_header(tool.original_name)
    if tool.binding or ANNOTATION in tool.written:
        for field, value in _mirrored(tool.whole_schema.document, request.params["arguments"]):
            if value is not None and not isinstance(value, dict | list):
                text = value if isinstance(value, str) else jsontext.dumps(jsontext.with_floats(value))
                headers[f"mcp-param-{field[ANNOTATION]}".lower()] = _as_header(text)
    return headers


def fault_in(written_schema: bytes) -> str | None:
    """What is wrong with the annotations of an input schema."""
    try:
        schema = jsontext.loads(written_schema)
    except jsontext.InvalidJsonError as error:
        return f"the input schema is {error}"
    fields = [field for field, _ in _mirrored(schema, None)]
    names = [field[ANNOTATION] for field in fields]
    if len(fields) < _count_annotations(schema):
        return f"{ANNOTATION} is on something other than a property"
    if not all(isinstance(name, str) and _TOKEN.fullmatch(name) for name in names):
        return f"{ANNOTATION} is not the name of a header"
    if len({name.lower() for name in names}) < len(names):
        return f"two properties have the same {ANNOTATION}"
    if any(field.get("type") not in ("string", "integer", "boolean") for field in fields):
        return f"{ANNOTATION} is on a property that is not a string, an integer or a boolean"
    return None


def _mirrored(schema: Any, value: Any) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each annotated property that `properties` alone leads to, with its part of the value."""
    properties = schema.get("properties") if isinstance(schema, dict) else None
    for name, field in properties.items() if isinstance(properties, dict) else ():
        part = value.get(name) if isinstance(value, dict) else None
        if isinstance(field, dict) and ANNOTATION in field:
            yield field, part
        yield from _mirrored(field, part)


def _count_annotations(schema: Any) -> int:
    found = []

    def note(subschema: dict[str, Any]) -> dict[str, Any]:
        found.append(ANNOTATION in subschema)
        return subschema

    map_subschemas(schema, note)
    return sum(found)


def _as_header(text: str) -> str:
    looks_encoded = text.startswith("=?base64?") and text.endswith("?=")
    if text.isascii() and text.isprintable() and text == text.strip() and not looks_encoded:
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="

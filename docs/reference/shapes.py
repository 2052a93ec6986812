"""What the tables of routes, events and tools share: the API's description, and a schema's fields as text."""

from functools import cache
from typing import Any

from sayso.server.api.routers import describe_all

Schema = dict[str, Any]


@cache
def api() -> dict[str, Any]:
    """The OpenAPI document, which has the routes of every capability."""
    return describe_all()


def name_of(schema: Schema) -> str:
    return schema.get("$ref", "").rpartition("/")[2]


def resolved(schema: Schema) -> Schema:
    return api()["components"]["schemas"][name] if (name := name_of(schema)) else schema


def choices(schema: Schema) -> list[str]:
    """Empty unless the schema lists every value but null."""
    if "anyOf" not in schema:
        return [f"`{value}`" for value in schema.get("enum", ()) if value is not None]
    each = [choices(one) for one in schema["anyOf"] if one != {"type": "null"}]
    return [value for values in each for value in values] if all(each) else []


def field(name: str, schema: Schema) -> str:
    return f"`{name}` ({', '.join(values)})" if (values := choices(schema)) else f"`{name}`"


def fields(properties: dict[str, Schema]) -> str:
    return ", ".join(field(name, schema) for name, schema in properties.items())

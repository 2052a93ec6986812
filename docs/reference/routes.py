"""The routes of `/api/v1` by their tag, each group with the shapes that it is the first to give."""

from collections import defaultdict
from typing import Any

from docs.reference import table
from docs.reference.shapes import Schema, api, fields, name_of, resolved
from sayso.server.auth.door import API_PREFIX


def render() -> str:
    groups = defaultdict(dict)
    for path, operations in api()["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]][f"{method.upper()} {path.removeprefix(API_PREFIX)}"] = operation

    sections, told = [], set()
    for tag, routes in sorted(groups.items()):
        rows = [(f"`{route}`", _does(one), _takes(one), _gives(one)) for route, one in routes.items()]
        sections += [f"## {tag.capitalize()}", table(("Route", "Does", "Takes", "Gives"), rows)]
        given = [_item_of(schema) or schema for one in routes.values() for schema in _json_answers(one)]
        if shapes := {name_of(one): resolved(one) for one in given if name_of(one) not in {"", *told}}:
            rows = [(f"`{name}`", fields(shape["properties"])) for name, shape in shapes.items()]
            sections.append(table(("Shape", "Fields"), rows))
            told.update(shapes)
    return "\n\n".join(sections)


def _does(operation: dict[str, Any]) -> str:
    """A description may lean on the summary, which FastAPI makes of the function's name."""
    return f"**{operation['summary']}.** {operation.get('description', '')}"


def _takes(operation: dict[str, Any]) -> str:
    query = {one["name"]: one["schema"] for one in operation.get("parameters", ()) if one["in"] == "query"}
    body = resolved(_json_in(operation.get("requestBody", {}))).get("properties", {})
    return ". ".join(f"{place}: {fields(some)}" for place, some in (("Query", query), ("Body", body)) if some)


def _gives(operation: dict[str, Any]) -> str:
    answers = [
        f"a list of {_named(item)}" if (item := _item_of(schema)) else _named(schema)
        for schema in _json_answers(operation)
    ]
    if any("text/event-stream" in one.get("content", {}) for one in operation["responses"].values()):
        answers.append("a stream")
    return ", or ".join(answers)


def _named(schema: Schema) -> str:
    return f"`{name}`" if (name := name_of(schema)) else f"{schema['type']}s"


def _json_answers(operation: dict[str, Any]) -> list[Schema]:
    return list(filter(None, map(_json_in, operation["responses"].values())))


def _json_in(message: dict[str, Any]) -> Schema:
    return message.get("content", {}).get("application/json", {}).get("schema", {})


def _item_of(schema: Schema) -> Schema | None:
    return resolved(schema)["properties"]["items"]["items"] if name_of(schema).startswith("Page_") else None

"""The events of `/api/v1`, either the `stored` or the `live` ones, without the fields that all have."""

from typing import get_args

from docs.reference import table
from docs.reference.shapes import Schema, api, field, fields, name_of, resolved
from sayso.server.api.event_types import FactEvent, ServerEvent

_COMMON = ("type", *FactEvent.__struct_encode_fields__)


def render(which: str) -> str:
    is_stored = {"stored": True, "live": False}[which]
    rows = []
    for event in get_args(ServerEvent):
        if issubclass(event, FactEvent) == is_stored:
            schema = api()["components"]["schemas"][event.__name__]
            own = [_field(name, one) for name, one in schema["properties"].items() if name not in _COMMON]
            rows.append((f"`{event.__struct_config__.tag}`", schema["description"], ", ".join(own)))
    return table(("Event", "Meaning", "Fields"), rows)


def _field(name: str, schema: Schema) -> str:
    if not name_of(inner := schema.get("items", schema)):
        return field(name, schema)
    members = "{" + fields(resolved(inner)["properties"]) + "}"
    return f"`{name}` [{members}]" if "items" in schema else f"`{name}` {members}"

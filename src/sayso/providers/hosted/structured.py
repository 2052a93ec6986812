"""Structured output for a model that cannot be held to the schema, and is asked for it in words."""

import re
from typing import Any

from msgspec.structs import replace

from sayso import jsontext
from sayso.json_schema import map_subschemas
from sayso.messages import AssistantMessage, Reply, Text
from sayso.providers.errors import UNSUPPORTED, ModelError

_ABOUT_SCHEMA = re.compile(
    r"schema|grammar|text\.format|(response|output)[_ ]?(format|config)|response[_ ]?mime", re.IGNORECASE
)


def schema_instruction(schema: dict[str, Any]) -> str:
    return (
        f"Give your final answer as JSON that fits this schema, and no other text: {jsontext.dumps(schema)}"
    )


def may_be_about_schema(error: ModelError) -> bool:
    # Before anything is sent, the library refuses a schema that it knows to be beyond the model.
    if error.name == UNSUPPORTED:
        return True
    return error.status_code in (400, 422) and not error.overflow and bool(_ABOUT_SCHEMA.search(str(error)))


def has_free_keys(schema: dict[str, Any]) -> bool:
    """Whether an object in it is a map. Claude's native mode allows no unlisted key, so it would be empty."""
    found = False

    def look(node: dict[str, Any]) -> dict[str, Any]:
        nonlocal found
        is_bare = node.get("type") == "object" and "properties" not in node
        found |= bool(node.get("additionalProperties", is_bare) or node.get("patternProperties"))
        return node

    map_subschemas(schema, look)
    return found


def without_code_fence(reply: Reply) -> Reply:
    parts = (
        replace(part, text=_unfenced(part.text)) if isinstance(part, Text) else part
        for part in reply.message.parts
    )
    return replace(reply, message=AssistantMessage(tuple(parts)))


def _unfenced(text: str) -> str:
    fenced = re.fullmatch(r"```(?:json)?(.*)```", text.strip(), re.DOTALL | re.IGNORECASE)
    return fenced[1].strip() if fenced else text

"""Reading a server's request for a form. Only the protocol's flat forms are put to a person."""

from typing import Any

from sayso import jsontext
from sayso.asks import FormAsk
from sayso.json_schema import InvalidSchemaError, Schema
from sayso.telemetry.redaction import redact, redact_value, redacted_start
from sayso.tools.base import ToolSpec

MAX_FORM_BYTES = 64 * 1024
MAX_FIELDS = 50

_TEXT, _NUMBER, _COUNT = {"type": "string"}, {"type": "number"}, {"type": "integer", "minimum": 0}
_TEXTS = {"type": "array", "items": _TEXT, "minItems": 1}
_TITLED = {
    "type": "array",
    "minItems": 1,
    "items": {"type": "object", "required": ["const"], "properties": {"const": _TEXT, "title": _TEXT}},
}
_BOUNDS = dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), _NUMBER)
_KEYWORDS: dict[str, dict[str, Any]] = {
    "string": {
        "minLength": _COUNT,
        "maxLength": _COUNT,
        "pattern": _TEXT,
        "format": {"enum": ["email", "uri", "date", "date-time"]},
        "enum": _TEXTS,
        "enumNames": _TEXTS,
        "oneOf": _TITLED,
    },
    "number": _BOUNDS,
    "integer": _BOUNDS,
    "boolean": {},
    "array": {
        "minItems": _COUNT,
        "maxItems": _COUNT,
        "items": {
            "type": "object",
            "properties": {"enum": _TEXTS, "anyOf": _TITLED},
            "oneOf": [{"required": ["enum"]}, {"required": ["anyOf"]}],
        },
    },
}
_LABELS = {"title": _TEXT, "description": _TEXT}
_NOT_FLAT = {"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "not", "if", "patternProperties"}
_FIELD_SHAPES = {
    kind: Schema({"properties": _LABELS | keywords, "required": ["items"] if kind == "array" else []})
    for kind, keywords in _KEYWORDS.items()
}


class UnfitFormError(Exception):
    """The form is not shown to anybody. The message says why, for the server and for the log."""


def read_form(written: bytes, tool: ToolSpec) -> FormAsk:
    """Its schema is built anew, of the keywords that a form shows or checks, and admits no other fields."""
    if len(written) > MAX_FORM_BYTES:
        raise UnfitFormError(f"the form is larger than {MAX_FORM_BYTES} bytes")
    try:
        params = jsontext.loads(written)
    except jsontext.InvalidJsonError as error:
        raise UnfitFormError(f"the form is not valid JSON: {error}") from None
    match params:
        case {"mode": mode} if mode not in ("form", None):
            raise UnfitFormError("only the mode form is supported")
        case {"message": str(message), "requestedSchema": dict(schema)}:
            return FormAsk(tool.server, tool.name, redact(message), _flat_schema(schema))
    raise UnfitFormError("a form needs a message and a requestedSchema")


def _flat_schema(schema: dict[str, Any]) -> dict[str, Any]:
    fields, required = schema.get("properties", {}), schema.get("required") or []
    if schema.get("type") != "object" or not isinstance(fields, dict) or _NOT_FLAT & schema.keys():
        raise UnfitFormError("requestedSchema must be a plain object with properties")
    if len(fields) > MAX_FIELDS:
        raise UnfitFormError(f"the form has more than {MAX_FIELDS} fields")
    if not (isinstance(required, list) and all(isinstance(one, str) and one in fields for one in required)):
        raise UnfitFormError("required must list fields of the form")
    return {
        "type": "object",
        "properties": {redact(name): _flat_field(name, field) for name, field in fields.items()},
        "required": [redact(name) for name in fields if name in required],
        "additionalProperties": False,
    }


def _flat_field(name: str, field: Any) -> dict[str, Any]:
    called = f"field {redacted_start(name, 100)!r}"
    kind = field.get("type") if isinstance(field, dict) else None
    if not (isinstance(kind, str) and kind in _KEYWORDS) or (_NOT_FLAT & field.keys()) - {*_KEYWORDS[kind]}:
        raise UnfitFormError(f"{called} is not a string, a number, a boolean or a choice among strings")
    kept: dict[str, Any] = {
        key: field[key] for key in ("type", *_LABELS, *_KEYWORDS[kind]) if field.get(key) is not None
    }
    if problems := _FIELD_SHAPES[kind].problems(kept := redact_value(kept)):
        raise UnfitFormError(f"{called} does not follow the protocol: {problems[0]}")
    if kind == "array":
        kept |= {"items": {"type": "string", **_choices(kept["items"], "anyOf")}, "uniqueItems": True}
    elif kind == "string":
        kept |= _choices(kept, "oneOf")
    try:
        compiled = Schema(kept, formats=True)
    except InvalidSchemaError as error:
        raise UnfitFormError(f"the schema of {called} does not compile: {error}") from None
    # A default that holds a secret, or that could not be sent back, is only left out.
    default = field.get("default")
    is_usable = default is not None and redact_value(default) == default and not compiled.problems(default)
    return {**kept, "default": default} if is_usable else kept


def _choices(schema: dict[str, Any], titled: str) -> dict[str, Any]:
    if titled in schema:
        titles = {one["const"]: one.get("title", one["const"]) for one in schema[titled]}
        return {titled: [{"const": value, "title": title} for value, title in titles.items()]}
    return {"enum": schema["enum"]} if "enum" in schema else {}

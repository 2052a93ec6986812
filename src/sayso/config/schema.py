"""The JSON Schema of the YAML file as people write it, made from the settings classes.

A key's description is the docstring under its field: one sentence for users, and then `Default: words.` if no
value says what holds without the key. The schema knows keys, types and ranges. What depends on a key's
neighbours, or on a variable's value, is left to the loader.
"""

import ast
import inspect
import json
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from sayso.config.expansion import VARIABLE
from sayso.config.fields import DURATION, UNIT_SECONDS, check_url, in_capitals, seconds_of
from sayso.config.settings import TOOL_KEYS, Settings
from sayso.json_schema import map_subschemas

Node = dict[str, Any]

DEFAULT_LEAD = " Default: "
DURATION_PATTERN = f"^{DURATION.pattern}$|{VARIABLE}"
URL_PATTERN = f"^[Hh][Tt][Tt][Pp][Ss]?://|{VARIABLE}"
_ABOUT_A_KEY = ("description", "markdownDescription", "default")
# Pydantic leaves its own names on a bound that follows a validator.
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def config_schema() -> dict[str, Any]:
    """In draft 7, which editors support best."""
    generated = Settings.model_json_schema(schema_generator=_Generator)
    definitions = generated.pop("$defs")
    root = map_subschemas(_inlined(generated, definitions), _as_written)
    of_an_agent = root.pop("required")
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **root,
        "if": {
            "anyOf": [{"required": [key]} for key in TOOL_KEYS],
            "properties": dict.fromkeys(of_an_agent, False),
        },
        "else": {"required": of_an_agent},
    }


class _Generator(GenerateJsonSchema):
    def sort(self, value: Node, parent_key: str | None = None) -> Node:
        return value

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Node:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Node:
        return self.generate_inner(schema["schema"])

    def literal_schema(self, schema: core_schema.LiteralSchema) -> Node:
        return {"type": "string", "enum": schema["expected"]}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> Node:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Node:
        function = schema["function"]["function"]
        if function is seconds_of:
            return _text(DURATION_PATTERN, "Write a duration, such as 90s, 15m, 24h or 7d.")
        node = super().function_before_schema(schema)
        if function is in_capitals:
            words = ("".join(f"[{letter}{letter.lower()}]" for letter in word) for word in node["enum"])
            return {"anyOf": [node, _text(f"^({'|'.join(words)})$", _one_of(node))]}
        return node

    def function_after_schema(self, schema: core_schema.AfterValidatorFunctionSchema) -> Node:
        if schema["function"]["function"] is check_url:
            return _text(URL_PATTERN, "Write a URL that starts with http:// or https://.")
        return super().function_after_schema(schema)

    def model_schema(self, schema: core_schema.ModelSchema) -> Node:
        node = super().model_schema(schema)
        section: type[BaseModel] = schema["cls"]
        for maintainers_word in ("title", "description"):
            node.pop(maintainers_word, None)
        descriptions = _descriptions(section)
        for name, field in section.model_fields.items():
            key = node["properties"][field.alias]
            text = descriptions.get(name, "")
            if (default := _default(field, key)) is not None:
                key["default"] = default
            # Editors do not show `default` beside a description.
            if default not in (None, "", [], {}):
                text += f"{DEFAULT_LEAD}`{default if isinstance(default, str) else json.dumps(default)}`."
            key["description"] = key["markdownDescription"] = text
        return node


def _inlined(schema: Node, definitions: dict[str, Node]) -> Node:
    """Editors would show the names of classes that references bear."""

    def resolved(node: Node) -> Node:
        if reference := node.pop("$ref", None):
            return _inlined(definitions[reference.rpartition("/")[2]], definitions) | node
        return node

    inlined: Node = map_subschemas(schema, resolved)
    return inlined


def _as_written(node: Node) -> Node:
    """With `${NAME}` wherever it may stand."""
    node = {_BOUNDS.get(keyword, keyword): value for keyword, value in node.items()}
    if node.get("type") in ("integer", "number"):
        return _or(node, _text(f"^{VARIABLE}$", "Write a number without quotes, or one ${VARIABLE}."))
    if "enum" in node:
        return _or(node, _text(VARIABLE, _one_of(node)))
    if "maxLength" in node:
        return _or(node, _text(VARIABLE, f"Write at most {node['maxLength']} characters."))
    if node.get("pattern") == DURATION_PATTERN:
        return {keyword: value for keyword, value in node.items() if keyword not in _BOUNDS.values()}
    return node


def _or(node: Node, other: Node) -> Node:
    about_the_key: Node = {keyword: node.pop(keyword) for keyword in _ABOUT_A_KEY if keyword in node}
    return {**about_the_key, "anyOf": [node, other]}


def _one_of(choice: Node) -> str:
    return f"Write one of these: {', '.join(choice['enum'])}."


def _text(pattern: str, advice: str) -> Node:
    """Editors show the advice in place of the pattern."""
    return {"type": "string", "pattern": pattern, "patternErrorMessage": advice}


def _default(field: FieldInfo, key: Node) -> Any:
    """As one would write it. Nothing where one cannot, or where the keys of a section have their own."""
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    if value is None or isinstance(value, BaseModel) or (value == "" and key.get("minLength")):
        return None
    if key.get("pattern") == DURATION_PATTERN:
        unit = next(unit for unit in "hms" if value % UNIT_SECONDS[unit] == 0)
        return f"{value // UNIT_SECONDS[unit]}{unit}"
    if isinstance(value, dict):
        return {name: one.model_dump(by_alias=True, exclude_unset=True) for name, one in value.items()}
    return value


def _descriptions(section: type) -> dict[str, str]:
    """Pydantic's `use_attribute_docstrings` would parse every class's source at each start of the server."""
    if section is BaseModel:
        return {}
    found = dict(_descriptions(section.__bases__[0]))
    (definition,) = ast.parse(inspect.getsource(section)).body
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found

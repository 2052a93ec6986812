"""A function's type hints, as schemas and as the way between JSON and its values."""

import functools
import inspect
from collections.abc import Callable
from decimal import Decimal
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import SchemaError, core_schema

from sayso.json_schema import map_subschemas
from sayso.tools.base import ToolError
from sayso.tools.python.context import ToolContext

_WITHOUT_SCHEMA = (Any, str, type(None))
_MAX_PROBLEMS = 5
_MAX_DIGITS = 308


class UnusableError(Exception):
    """The message goes on from the function's name."""


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise UnusableError("is a generator. Return the whole result instead")
        self._signature, hints = _inspected(function)
        self._contexts = [name for name in self._signature.parameters if _is_context(hints.get(name))]
        fields: dict[str, Any] = {
            # Under names of our own, since a model's field cannot be called `model_config` or `_id`.
            f"argument_{index}": _field(parameter, hints)
            for index, parameter in enumerate(self._signature.parameters.values())
            if parameter.name not in self._contexts
        }
        returned = hints.get("return", Any)
        try:
            self._arguments = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
            takes = self._arguments.model_json_schema(schema_generator=_PlainSchema)
            self._result: TypeAdapter[Any] = TypeAdapter(returned)
            schema = self._result.json_schema(mode="serialization", schema_generator=_PlainSchema)
        except (PydanticUserError, SchemaError) as error:
            cause = str(error).partition("\n")[0].partition(". Set `")[0]
            raise UnusableError(
                f"has a type that JSON cannot carry ({cause}). Use plain types, or pydantic models"
            ) from None
        del takes["title"]
        self.input_schema: dict[str, Any] = map_subschemas(takes, _closed)
        self.output_schema = None if returned in _WITHOUT_SCHEMA else schema

    def values_of(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """By parameter. Raises `ToolError`, for what a type refuses beyond its schema."""
        try:
            # Not from JSON text, where pydantic would round a Decimal. The schema has checked the types.
            parsed = self._arguments.model_validate(_with_plain_numbers(arguments), strict=False)
        except ValidationError as error:
            faults = error.errors()[:_MAX_PROBLEMS]
            problems = "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in faults)
        except Exception as error:
            problems = f"checking them raised {type(error).__name__}"
        else:
            fields = self._arguments.model_fields.items()
            return {field.alias or name: getattr(parsed, name) for name, field in fields}
        raise ToolError("invalid_arguments", f"{problems}. Correct the arguments and call it again.")

    def bind(self, arguments: dict[str, Any], context: ToolContext) -> inspect.BoundArguments:
        call = self._signature.bind_partial()
        call.arguments.update(self.values_of(arguments) | dict.fromkeys(self._contexts, context))
        return call

    def json_of(self, result: Any) -> bytes:
        """A result of another type than was declared is written as it is, for the gate to judge."""
        return self._result.dump_json(result, by_alias=True, warnings=False)


class _PlainSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        """Only a number goes in, since a rule such as `args.amount > 500` cannot judge "600"."""
        written = super().decimal_schema(schema)
        return next((one for one in written.get("anyOf", ()) if one.get("type") == "number"), written)

    def uuid_schema(self, schema: core_schema.UuidSchema) -> JsonSchemaValue:
        return self._spelt_one_way(super().uuid_schema(schema), "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")

    def date_schema(self, schema: core_schema.DateSchema) -> JsonSchemaValue:
        return self._spelt_one_way(super().date_schema(schema), "^[0-9]{4}-[0-9]{2}-[0-9]{2}$")

    def _spelt_one_way(self, written: JsonSchemaValue, pattern: str) -> JsonSchemaValue:
        """Rules compare text, so `once` would take two spellings for two things."""
        return written | {"pattern": pattern} if self.mode == "validation" else written


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """A model would drop an unknown key that the approver has seen, or read one that no rule has."""
    return {"additionalProperties": False} | schema if "properties" in schema else schema


def _with_plain_numbers(value: Any) -> Any:
    """A number stays a `Decimal` only if an `int` or a `float` would lose a digit of it."""
    if isinstance(value, dict):
        return {key: _with_plain_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_plain_numbers(item) for item in value]
    if not isinstance(value, Decimal) or value.adjusted() > _MAX_DIGITS:
        return value
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else value


def _inspected(function: Callable[..., Any]) -> tuple[inspect.Signature, dict[str, Any]]:
    if isinstance(function, functools.partial):
        signature, hints = inspect.signature(function), _inspected(function.func)[1]
        # What a partial has filled in is not the model's to change.
        free = [one for one in signature.parameters.values() if one.name not in function.keywords]
        return signature.replace(parameters=free), hints
    if inspect.isclass(function) or not callable(function):
        raise UnusableError("is not a function")
    try:
        annotated = function if inspect.isroutine(inspect.unwrap(function)) else type(function).__call__
        return inspect.signature(function), get_type_hints(annotated, include_extras=True)
    except NameError as error:
        raise UnusableError(
            f"has a type hint that cannot be resolved ({error}). Import the type at the top of its module"
        ) from None
    except (TypeError, ValueError) as error:
        raise UnusableError(
            f"has no signature to read ({error}). Wrap it in a function of your own"
        ) from None


def _is_context(hint: Any) -> bool:
    return hint is ToolContext or ToolContext in get_args(hint)


def _field(parameter: Parameter, hints: dict[str, Any]) -> tuple[Any, Any]:
    name = parameter.name
    if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
        raise UnusableError(f"takes {parameter}, which no schema can describe. Name each parameter")
    if name not in hints:
        raise UnusableError(f"has no type hint for {name}. Add one, such as {name}: str")
    hint, default = hints[name], parameter.default
    notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    described = [Field(description=note) for note in notes if isinstance(note, str)]
    return Annotated[hint, *described, Field(alias=name)], ... if default is Parameter.empty else default

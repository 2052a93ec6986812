import functools
import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from threading import Lock
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from pydantic import BaseModel, ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_camel

from sayso import ConfigError, ToolContext, jsontext
from sayso.config.python_settings import PythonToolOptions
from sayso.tools.python.signature import Signature
from sayso.tools.python.threads import Threads
from sayso.tools.python.tool import PythonTool

CONTEXT = ToolContext(user="ana")


def called(function, written):
    given = Signature(function).bind(jsontext.loads(written), CONTEXT)
    return function(*given.args, **given.kwargs)


class Size(Enum):
    SMALL = "small"


class Address(BaseModel):
    model_config = ConfigDict(strict=True)
    since: date


@dataclass
class Line:
    price: Decimal


def test_values_arrive_in_the_types_of_the_hints():
    def order(size: Size, to: Address, lines: list[Line], count: int, weight: float, more: Any):
        return size, to.since, lines, count, weight, more

    written = """{"size": "small", "to": {"since": "2026-01-02"}, "lines": [{"price": 1.10}],
        "count": 7.0, "weight": 0.5, "more": 0.1}"""
    values = called(order, written)

    assert values == (Size.SMALL, date(2026, 1, 2), [Line(Decimal("1.10"))], 7, 0.5, 0.1)
    assert [type(one) for one in values[3:]] == [int, float, float]


@pytest.mark.parametrize(
    "written", ["0.1", "19.90", "1e23", "1.234567890123456e18", "0.10000000000000000001", "1e400"]
)
def test_no_digit_of_a_number_is_lost(written):
    def take(exact: Decimal, free: Any):
        return exact, Decimal(str(free))

    assert called(take, f'{{"exact": {written}, "free": {written}}}') == (Decimal(written),) * 2


def test_fractions_suit_the_types_that_know_no_decimal():
    def take(rate: Literal[0.1, 0.5], free: JsonValue):
        return json.dumps([rate, free])

    assert called(take, '{"rate": 0.1, "free": {"a": 1.5}}') == '[0.1, {"a": 1.5}]'


class Payment(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
    amount_cents: int = 0


@pytest.mark.parametrize(
    "other",
    [
        {"payment": {"amount_cents": 9999}},
        {"payment": {"dryRun": True}},
        {"order": "ABCDEF78123456781234567812345678"},
        {"day": "2026-01-02T00:00:00"},
    ],
)
def test_a_value_cannot_be_written_in_a_way_that_a_rule_would_miss(other):
    def pay(payment: Payment, order: UUID, day: date):
        pass

    schema = PythonTool(pay, PythonToolOptions(), Threads()).spec.input_schema
    usual = {
        "payment": {"amountCents": 1},
        "order": "abcdef78-1234-5678-1234-567812345678",
        "day": "2026-01-02",
    }

    assert schema.problems(usual) == [] and schema.problems(usual | other)


def test_the_schema_says_what_the_hints_say():
    def find(
        query: Annotated[str, "What to look for."],
        limit: Annotated[int, Field(ge=1)] = 5,
        order: Literal["new", "old"] = Field("new", description="Which come first."),
        price: Annotated[Decimal, Field(gt=0)] | None = None,
        about: ToolContext | None = None,
    ):
        return limit, order, about

    assert Signature(find).input_schema == {
        "type": "object",
        "additionalProperties": False,
        "required": ["query"],
        "properties": {
            "query": {"type": "string", "description": "What to look for."},
            "limit": {"type": "integer", "minimum": 1, "default": 5},
            "order": {
                "type": "string",
                "enum": ["new", "old"],
                "default": "new",
                "description": "Which come first.",
            },
            "price": {
                "anyOf": [{"type": "number", "exclusiveMinimum": 0}, {"type": "null"}],
                "default": None,
            },
        },
    }
    assert called(find, '{"query": ""}') == (5, "new", CONTEXT)


def test_any_kind_of_callable_and_any_parameter_name_will_do():
    def awkward(_id: int, /, model_config: str, *, schema: bool = False):
        return _id, model_config, schema

    @functools.wraps(awkward)
    def wrapped(*arguments, **keywords):
        return awkward(*arguments, **keywords)

    class Service:
        def __call__(self, _id: int, model_config: str):
            return _id, model_config, False

    for function in (awkward, wrapped, functools.cache(awkward), Service(), Service().__call__):
        assert called(function, '{"_id": 1, "model_config": "a"}') == (1, "a", False)


def test_what_a_partial_has_filled_in_is_not_offered():
    def query(connection: Lock, text: str, tenant: str):
        return text, tenant

    function = functools.partial(query, Lock(), tenant="acme")

    assert list(Signature(function).input_schema["properties"]) == ["text"]
    assert called(function, '{"text": "a"}') == ("a", "acme")


def untyped(order):
    pass


def open_ended(**options: str):
    pass


def generating():
    yield


def opaque(link: Threads):
    pass


def opaque_result() -> Threads:
    pass


def unresolved(order: "Order"):  # noqa: F821
    pass


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (untyped, "untyped has no type hint for order. Add one"),
        (open_ended, "Name each parameter"),
        (generating, "Return the whole result"),
        (opaque, "opaque has a type that JSON cannot carry .*Threads"),
        (opaque_result, "has a type that JSON cannot carry"),
        (unresolved, "name 'Order' is not defined"),
        (lambda: None, "Give it `name`"),
        (Line, "Line is not a function"),
        (7, "int is not a function"),
    ],
)
def test_what_cannot_be_a_tool_is_refused_with_the_fix(function, advice):
    with pytest.raises(ConfigError, match=advice):
        PythonTool(function, PythonToolOptions(), Threads())

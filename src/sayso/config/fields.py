"""The kinds of value that a key can hold, and the strict base of every section."""

import re
from types import GenericAlias
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
)
from pydantic.alias_generators import to_camel

from sayso.conditions import OF_A_CALL, Expression
from sayso.config.expansion import VariableValue, unmarked

CAPABILITIES = (
    *("workspace", "checkpoints", "ask_user", "tasks", "modes", "goals", "subagents", "background"),
    *("memory", "embeddings", "knowledge", "images", "schedules", "browser", "preview", "voice"),
)
"""The keys whose mere presence switches something on."""
BRANCH = "[branch]"
"""Starts the tag of a union's member where that tag is no word of the file."""
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|s|m|h|d)")
UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_MAX_DURATION_SECONDS = 3650 * 86400


class KeyProblemError(ValueError):
    """A key is wrong because of its neighbours."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


class Section(BaseModel):
    """The docstring under a field is for users. `schema.py` takes it to editors and the manual."""

    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", alias_generator=to_camel, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_null(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None and info.field_name in CAPABILITIES:
            raise ValueError("has no value. To switch it on with its defaults, write {}")
        if value is None:
            raise ValueError("has no value. Give it one, or remove the key")
        return value


def _number(value: Any) -> Any:
    if isinstance(value, VariableValue) and _NUMBER.fullmatch(value):
        return float(value)
    return value


def _integer(value: Any) -> Any:
    number = _number(value)
    return int(number) if isinstance(number, float) and number.is_integer() else number


def seconds_of(value: Any) -> float:
    match = DURATION.fullmatch(value) if isinstance(value, str) else None
    seconds = float(match[1]) * UNIT_SECONDS[match[2]] if match else 0
    if not 0 < seconds <= _MAX_DURATION_SECONDS:
        raise ValueError("must be a duration above zero and up to 3650d, such as 90s, 15m, 24h or 7d")
    return seconds


def in_capitals(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


def check_url(value: str) -> str:
    try:
        url = urlsplit(value)
        valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
        # HTTP clients raise on a host that they cannot spell.
        valid = valid and b"\\" not in (url.hostname or "").encode("idna")
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", value):
        raise ValueError("must be an absolute http or https URL, such as https://example.com/v1")
    return value


def _header_name(value: str) -> str:
    if not re.fullmatch(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+", value):
        raise ValueError("is not a legal header name")
    return value


def _header_value(value: str) -> str:
    # A secret read from a file often ends in a newline, which is no part of it.
    value = value.strip()
    if not re.fullmatch(r"[\t\x20-\x7e]*", value):
        raise ValueError("must be printable ASCII on one line to be sent as a header")
    return value


def one_or_several(section: type[Section]) -> BeforeValidator:
    """For a list that may be written as its only map. Faults in that are named without a position."""
    return BeforeValidator(
        lambda value: [section.model_validate(value)] if isinstance(value, dict) else value,
        json_schema_input_type=section | GenericAlias(list, section),
    )


def or_only(key: str, section: type[Section]) -> BeforeValidator:
    """For a map that may be written as the text under one of its keys."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value, json_schema_input_type=str | section
    )


def valid_cel(*, is_condition: bool, variables: tuple[str, ...] = OF_A_CALL) -> AfterValidator:
    def check(source: str) -> str:
        Expression(source, is_condition=is_condition, variables=variables)
        return source

    return AfterValidator(check)


def _without_nul(value: str) -> str:
    if "\0" in value:
        raise ValueError("must not contain a NUL character")
    return value


WITHOUT_NUL = AfterValidator(_without_nul)
Name = Annotated[str, Field(min_length=1)]
Number = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_integer)]
PositiveCount = Annotated[int, Field(gt=0), BeforeValidator(_integer)]
Seconds = Annotated[float, BeforeValidator(seconds_of)]
Condition = Annotated[Name, valid_cel(is_condition=True)]
Url = Annotated[str, AfterValidator(check_url)]
Headers = dict[Annotated[str, AfterValidator(_header_name)], Annotated[str, AfterValidator(_header_value)]]
AnyMap = Annotated[dict[str, Any], AfterValidator(unmarked)]

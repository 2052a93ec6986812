"""CEL expressions, for policy rules, bound arguments, triggers and filters."""

import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache
from typing import Any

from sayso import jsontext
from sayso.errors import no_build_of

OF_A_CALL = ("args", "tool", "server", "user", "tenant", "source", "resource")
OF_A_CALLER = ("user", "tenant", "source", "context")
OF_A_REQUEST = ("body", "headers")
_MAPS = ("args", "context", "headers")
_MAX_INT = 2**63
_MAX_VALUES = 10_000
MAX_REQUEST_VALUES = 100_000
"""A request is judged in a thread of its own, and an alert is largest when it matters most."""


class InvalidExpressionError(ValueError):
    """The expression does not compile."""


class _NotRepresentableError(Exception):
    pass


class Expression:
    def __init__(self, source: str, *, is_condition: bool, variables: tuple[str, ...] = OF_A_CALL) -> None:
        self.source = source
        self._max_values = MAX_REQUEST_VALUES if variables == OF_A_REQUEST else _MAX_VALUES
        try:
            self._compiled = _environment(variables).compile(source)
        except ModuleNotFoundError:
            raise InvalidExpressionError(f"is CEL, which {no_build_of('cel-expr-python')}") from None
        except RuntimeError as error:
            cause = str(error).partition("<input>:")[2].splitlines() or [str(error)]
            names = ", ".join(variables)
            raise InvalidExpressionError(f"is not valid CEL ({cause[0]}). It may use {names}") from None
        if is_condition and str(self._compiled.return_type()) not in ("BOOL", "DYN"):
            example = "body.status == 'firing'" if variables == OF_A_REQUEST else "args.amount > 20"
            raise InvalidExpressionError(f"must be true or false, such as {example}")

    def holds(self, variables: Mapping[str, Any]) -> bool | None:
        """None where it cannot be evaluated."""
        value = self._evaluate(variables)
        return value if isinstance(value, bool) else None

    def text(self, variables: Mapping[str, Any]) -> str | None:
        value = self._evaluate(variables)
        if value is None or isinstance(value, str):
            return value
        try:
            return jsontext.canonical(value)
        except TypeError:
            return str(value)

    def json(self, variables: Mapping[str, Any]) -> Any:
        """The value as if read from JSON. None where it cannot be evaluated, or JSON has no such value."""
        value = self._evaluate(variables)
        return jsontext.loads(jsontext.encode(value)) if _is_json(value) else None

    def _evaluate(self, variables: Mapping[str, Any]) -> Any:
        """CEL has only 64-bit numbers. So the answer counts only if rounding either way gives the same."""
        # Judging runs where others wait for it, so its cost must be bounded.
        if has_more_values(dict(variables), self._max_values):
            return None
        try:
            below, above = (_for_cel(dict(variables), direction) for direction in (-math.inf, math.inf))
            value = self._run(below)
            return value if above == below or self._run(above) == value else None
        except (_NotRepresentableError, RuntimeError):
            return None

    def _run(self, data: dict[str, Any]) -> Any:
        result = self._compiled.eval(data=data)
        return None if str(result.type()) == "ERROR" else result.plain_value()


@cache
def _environment(names: tuple[str, ...]) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_strings

    kinds = {**dict.fromkeys(_MAPS, cel.Type.Map(cel.Type.STRING, cel.Type.DYN)), "body": cel.Type.DYN}
    variables = {name: kinds.get(name, cel.Type.STRING) for name in names}
    new_environment: Callable[..., Any] = cel.NewEnv
    return new_environment(variables=variables, extensions=[ext_strings.ExtStrings()])


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_json, value))
    return (
        value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    )


def has_more_values(root: dict[str, Any], limit: int) -> bool:
    count = 0
    unopened: list[Any] = [root]
    while unopened:
        container = unopened.pop()
        if (count := count + len(container)) > limit:
            return True
        items = container.values() if isinstance(container, dict) else container
        unopened += [item for item in items if isinstance(item, dict | list)]
    return False


def _for_cel(value: Any, direction: float) -> Any:
    if isinstance(value, dict):
        return {_for_cel(key, direction): _for_cel(item, direction) for key, item in value.items()}
    if isinstance(value, list):
        return [_for_cel(item, direction) for item in value]
    # The library ends a string at NUL, so a rule would judge less than the tool gets.
    if isinstance(value, str) and "\0" in value:
        raise _NotRepresentableError
    if not isinstance(value, int | float | Decimal) or (isinstance(value, int) and abs(value) < _MAX_INT):
        return value
    exact = Decimal(str(value))
    # 7.0 and 7 are the same call, so they must get the same verdict.
    if exact.is_finite() and -_MAX_INT <= exact < _MAX_INT and exact == exact.to_integral_value():
        return int(exact)
    nearest = float(exact)
    return nearest if Decimal(repr(nearest)) == exact else math.nextafter(nearest, direction)

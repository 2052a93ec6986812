"""Rules that remember: what `once` and `budget` make of a call, given the calls before it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol

from sayso import jsontext
from sayso.config.policy_settings import MAX_BUDGET, BudgetSettings, RuleSettings
from sayso.store.reservations import Reservation
from sayso.tools.base import ToolSpec

_ONE = Decimal(1)


class Earlier(Protocol):
    """The calls before this one, as the store's ledger has them, or as a replay of the log does."""

    def spent(self, key: str, window_ms: int) -> Decimal: ...

    def holder(self, key: str, window_ms: int) -> str | None: ...


@dataclass(frozen=True, slots=True)
class Once:
    reservation: Reservation | None
    """None where the resource cannot be told."""
    done_by: str | None = None


@dataclass(frozen=True, slots=True)
class Spending:
    is_over: bool | None
    """None where the amount is missing or negative, or the resource cannot be told."""
    amount: Decimal | None = None
    before: Decimal | None = None
    reservation: Reservation | None = None


def once_of(rule: RuleSettings, tool: ToolSpec, variables: Mapping[str, Any], ledger: Earlier | None) -> Once:
    assert rule.once and rule.target
    if (resource := rule.target.text(variables)) is None:
        return Once(None)
    key = jsontext.fingerprint([*once_scope(tool, variables["tenant"]), resource])
    window = round(rule.once * 1000)
    return Once(Reservation(key, _ONE, window), ledger.holder(key, window) if ledger else None)


def spending_of(rule: RuleSettings, variables: Mapping[str, Any], ledger: Earlier | None) -> Spending:
    """Without a ledger, as if nothing had been spent."""
    budget = rule.budget
    assert budget
    whose = rule.target.text(variables) if budget.per == "resource" and rule.target else variables[budget.per]
    amount = _amount_of(budget, variables)
    if whose is None or amount is None:
        return Spending(None)
    key = jsontext.fingerprint([*budget_scope(rule, variables["tenant"]), whose])
    window = round(budget.window * 1000)
    before = ledger.spent(key, window) if ledger else Decimal(0)
    reservation = Reservation(key, min(amount, MAX_BUDGET + _ONE), window) if amount else None
    return Spending(amount > Decimal(repr(budget.above)) - before, amount, before, reservation)


def once_scope(tool: ToolSpec, tenant: str) -> list[Any]:
    """An MCP tool goes by its own name, so that giving its server a prefix frees nothing."""
    return ["once", tenant, tool.server, tool.name if tool.address else tool.original_name or tool.name]


def budget_scope(rule: RuleSettings, tenant: str) -> list[Any]:
    """Neither the limit nor the window is part of it, so changing those forgets nothing."""
    assert rule.budget
    return ["budget", tenant, rule.name or [rule.tool, rule.when, rule.budget.sum], rule.budget.per]


def merged(reservations: Iterable[Reservation | None]) -> tuple[Reservation, ...]:
    """Rules that count the same thing, to different limits, count a call once."""
    by_key: dict[str, Reservation] = {}
    for one in filter(None, reservations):
        other = by_key.get(one.key, one)
        by_key[one.key] = Reservation(
            one.key, max(one.amount, other.amount), max(one.window_ms, other.window_ms)
        )
    return tuple(by_key.values())


def _amount_of(budget: BudgetSettings, variables: Mapping[str, Any]) -> Decimal | None:
    amount = budget.amount.json(variables) if budget.amount else _ONE
    is_number = isinstance(amount, int | Decimal) and not isinstance(amount, bool)
    return Decimal(amount) if is_number and amount >= 0 else None

"""Two ledgers for a past call: of what surely counted as it was judged, and of all that may have."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from sayso import jsontext
from sayso.cli.replay.courses import Course, Point, Span, point_of
from sayso.cli.replay.history import PastCall
from sayso.cli.replay.shares import Shares
from sayso.config.policy_settings import RuleSettings
from sayso.gate import tallies
from sayso.store.runs import RunRef
from sayso.tools.base import ToolSpec

_NO_GAP = Point(-(2**63), 0)
_SOME_CALL = "an earlier call"


@dataclass(frozen=True, slots=True)
class Scopes:
    """The keys under which a call is counted where its resource or its amount cannot be told."""

    once: list[str]
    budgets: list[str]


def scopes_of(rules: Sequence[RuleSettings], spec: ToolSpec | None, run: RunRef) -> Scopes:
    once = [tallies.once_scope(spec, run.tenant)] if spec and any(rule.once for rule in rules) else []
    budgets: list[Any] = [
        [tallies.budget_scope(rule, run.tenant), run.user if rule.budget.per == "user" else None]
        for rule in rules
        if rule.budget
    ]
    return Scopes(*([jsontext.fingerprint(one) for one in kind] for kind in (once, budgets)))


def bounds_before(call: PastCall, shares: Shares, scopes: Scopes) -> tuple[tallies.Earlier, tallies.Earlier]:
    record = call.record
    course = shares.course_of(record.call_id) if record.type == "tool_call" else None
    moment = course.start if course else Span(point_of(record), point_of(record))
    last_gap = shares.last_gaps.get(record.tenant, _NO_GAP)
    return _AtLeast(call, shares, moment, last_gap), _AtMost(call, shares, moment, last_gap, scopes)


@dataclass(frozen=True, slots=True)
class _AtLeast:
    call: PastCall
    shares: Shares
    moment: Span
    last_gap: Point

    def spent(self, key: str, window_ms: int) -> Decimal:
        return self._total(key, window_ms, is_once=False)

    def holder(self, key: str, window_ms: int) -> str | None:
        # A denial that names a call proves that it came first, which their times may leave open.
        if named := self.shares.find(key, self.call.done_by):
            _, course = named
            if self.moment.last < course.surely_counts(window_ms, self.last_gap, is_once=True).last:
                return self.call.done_by
        return _SOME_CALL if self._total(key, window_ms, is_once=True) else None

    def _total(self, key: str, window_ms: int, *, is_once: bool) -> Decimal:
        span_of = partial(Course.surely_counts, window_ms=window_ms, last_gap=self.last_gap, is_once=is_once)
        total = self.shares.total(key, f"surely {window_ms}", span_of, self.moment.first, self.moment.last)
        return max(total, Decimal(0))


@dataclass(frozen=True, slots=True)
class _AtMost:
    call: PastCall
    shares: Shares
    moment: Span
    last_gap: Point
    scopes: Scopes

    def spent(self, key: str, window_ms: int) -> Decimal:
        if self._may_miss_calls(self.scopes.budgets, window_ms, is_once=False):
            return Decimal("Infinity")
        return self._of_others(key, window_ms, is_once=False)

    def holder(self, key: str, window_ms: int) -> str | None:
        # One that is not on record may still have been running, or have had an unknown outcome.
        if (named := self.call.done_by) and self.shares.course_of(named) is None:
            return named
        may_miss = self._may_miss_calls(self.scopes.once, window_ms, is_once=True)
        return _SOME_CALL if may_miss or self._of_others(key, window_ms, is_once=True) else None

    def _may_miss_calls(self, scopes: list[str], window_ms: int, *, is_once: bool) -> bool:
        """A gap after the call matters too, since it may hide the end of one that was running."""
        return self.last_gap.at + window_ms > self.moment.first.at or any(
            self._of_others(scope, window_ms, is_once=is_once) for scope in scopes
        )

    def _of_others(self, key: str, window_ms: int, *, is_once: bool) -> Decimal:
        span_of = partial(Course.may_count, window_ms=window_ms, is_once=is_once)
        total = self.shares.total(key, f"maybe {window_ms}", span_of, self.moment.last, self.moment.first)
        if own := self.shares.find(key, self.call.record.call_id):
            amount, span = own[0], span_of(own[1])
            if span.first < min(span.last, self.moment.last) and span.last > self.moment.first:
                return total - amount
        return total

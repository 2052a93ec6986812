"""When a past call was sent and settled, as nearly as the record tells, and so when its share counted."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from sayso.store.activity import Record
from sayso.store.calls import RETRY_SAFE, Intent

_LAST = 2**62
_CALL_ID = re.compile(r"call_([0-9a-f]{13})[0-9a-f]{24}")


class Point(NamedTuple):
    """The log's numbers put in order what happens within a millisecond."""

    at: int
    seq: int


class Span(NamedTuple):
    first: Point
    last: Point


NEVER = Point(_LAST, _LAST)


@dataclass(frozen=True, slots=True)
class Course:
    start: Span
    """Its intent was written somewhere in there."""
    seen: Point
    """The last that is known of it."""
    took_effect: bool | None = None
    """None while it runs, or its outcome is unknown."""

    def surely_counts(self, window_ms: int, last_gap: Point, *, is_once: bool) -> Span:
        # It may have failed in that gap.
        if self.took_effect is None and self.seen < last_gap:
            return Span(self.start.last, self.seen if is_once else min(self.seen, self._lapse(window_ms)))
        return Span(self.start.last, self._end(self._lapse(window_ms), is_once))

    def may_count(self, window_ms: int, *, is_once: bool) -> Span:
        return Span(self.start.first, self._end(_after(self.start.last, window_ms), is_once))

    def _lapse(self, window_ms: int) -> Point:
        return _after(self.start.first, window_ms)

    def _end(self, lapse: Point, is_once: bool) -> Point:
        """As in the ledger: a failure gives a share back, and `once` holds until the outcome is known."""
        settled = NEVER if self.took_effect is None else self.seen
        if self.took_effect is False:
            return settled if is_once else min(settled, lapse)
        return max(settled, lapse) if is_once else lapse


def point_of(record: Record) -> Point:
    return Point(record.at, record.seq)


def start_of(record: Record, intent: Intent | None) -> Span:
    """Of the call that this is the first record of. One that asked nobody has none until it ends."""
    own = point_of(record)
    if record.status == "consumed":
        return Span(own, own)
    # A second try replaces the intent, but the share is that of the first.
    if intent and intent.allowed_by != RETRY_SAFE:
        first = last = intent.started_at
    else:
        made = _CALL_ID.fullmatch(record.call_id or "")
        first = int(made[1], 16) // 1000 if made else 0
        # The duration is rounded, and leaves out the wait for the store.
        last = max(first, record.at - (record.duration_ms or 0) + 1)
    return Span(min(Point(first, 0), own), min(Point(last, _LAST), own))


def _after(point: Point, ms: int) -> Point:
    return Point(min(point.at + ms, _LAST), 0)

"""What the activity log says of each call, of which it may have many records."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from sayso import jsontext
from sayso.gate.policy import Action
from sayso.store.activity import HANDED_OVER, Record
from sayso.store.approvals import Term
from sayso.store.calls import OUTCOME_UNKNOWN, RETRY_SAFE, Intent
from sayso.telemetry.redaction import REDACTED

_ENDINGS = ("succeeded", "error", "denied", OUTCOME_UNKNOWN)
_ABOUT_AN_APPROVAL = ("approval_invalid", "approval_expired", "approval_revoked", "user_denied")
_GRANT = re.compile(r"grant_[0-9a-f]{37}")
_GUARD = re.compile(rf"(^|, ){OUTCOME_UNKNOWN}: \w+$")
_DONE_BY = re.compile(r"already_done: (\w+)")
_MAX_UNANSWERED = 10_000


@dataclass(frozen=True, slots=True)
class Ruling:
    action: Action
    rule: str | None
    """None where the mode, or the tool's own default, decided."""
    terms: tuple[Term, ...] | None = None
    """Of an ask, where they are known."""
    lifetime_ms: int | None = None
    has_resource: bool | None = None


@dataclass(frozen=True, slots=True)
class PastCall:
    record: Record
    """The one that tells of its verdict."""
    ruling: Ruling | None
    """None where the policy never saw it, or its verdict is not on record."""
    arguments: Any
    is_whole: bool
    """Nothing was taken out of the arguments."""
    was_guarded: bool = False
    """It asked because the same call had an unknown outcome, whatever else the policy said."""
    has_resource: bool = False
    """Whether `resource` is known, even if as None."""
    resource: str | None = None

    @property
    def done_by(self) -> str | None:
        """The earlier call because of which `once` denied it."""
        named = _DONE_BY.fullmatch(self.record.reason or "")
        return named[1] if named else None

    def sent_as(self, intent: Intent | None) -> "PastCall":
        """With what the log lacks, if its intent has that."""
        if intent is None or intent.args is None:
            return self
        return replace(
            self, arguments=intent.args, is_whole=True, has_resource=True, resource=intent.resource
        )


def calls_in(records: Iterable[Record]) -> Iterator[PastCall]:
    """Each call once, with the first verdict that it got. The records are in the order of the log."""
    previous = None
    unanswered: deque[str | None] = deque(maxlen=_MAX_UNANSWERED)
    for record in records:
        # What one transaction writes about a call lies side by side.
        just_before = previous if previous and previous.call_id == record.call_id else None
        previous = record
        if (record.type, record.status) == ("approval", "pending"):
            if not (just_before and just_before.status == "revoked"):
                yield _asked(record)
        elif _ends_unasked_call(record) and not (record.rule == RETRY_SAFE and record.call_id in unanswered):
            if record.status == OUTCOME_UNKNOWN:
                unanswered.append(record.call_id)
            if just_before and (just_before.type, just_before.status) == ("policy_decision", "denied"):
                yield call_of(just_before, Ruling("deny", just_before.rule))
            else:
                yield call_of(record, _ruling_that_let_it_run(record.rule))


def _ends_unasked_call(record: Record) -> bool:
    """A call that was handed to the background ends under another id, which has the same verdict."""
    is_about_an_approval = record.approval_id or (not record.rule and record.reason in _ABOUT_AN_APPROVAL)
    was_handed_over = (record.mode, record.status) == (HANDED_OVER, "succeeded")
    return (
        record.type == "tool_call"
        and record.status in _ENDINGS
        and not (is_about_an_approval or was_handed_over)
    )


def _ruling_that_let_it_run(allowed_by: str | None) -> Ruling | None:
    if allowed_by is None or allowed_by == RETRY_SAFE:
        return None
    if _GRANT.fullmatch(allowed_by):
        # A grant answers only an ask that has no terms.
        return Ruling("ask", "grant", ())
    return Ruling("allow", None if allowed_by == "mode" else allowed_by)


def _asked(record: Record) -> PastCall:
    rule, guards = _GUARD.subn("", record.rule or "")
    return call_of(record, Ruling("ask", rule or None), was_guarded=bool(guards))


def call_of(record: Record, ruling: Ruling | None, *, was_guarded: bool = False) -> PastCall:
    arguments = record.args if isinstance(record.args, dict) else {}
    is_whole = "sayso/excerpt" not in arguments and REDACTED not in jsontext.dumps(arguments)
    return PastCall(record, ruling, arguments, is_whole, was_guarded)

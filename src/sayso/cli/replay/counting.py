"""Going through the log for the calls that were sent, and measuring each by a file's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from sayso.cli.replay import inputs
from sayso.cli.replay.bounds import scopes_of
from sayso.cli.replay.courses import NEVER, Course, point_of, start_of
from sayso.cli.replay.history import PastCall, call_of
from sayso.cli.replay.inputs import Tools
from sayso.cli.replay.shares import Shares
from sayso.cli.replay.sources import Log
from sayso.config.policy_settings import RuleSettings
from sayso.gate import outcomes, results, tallies
from sayso.gate.policy import Policy
from sayso.store.activity import HANDED_OVER, REPEATED, Record
from sayso.store.calls import OUTCOME_UNKNOWN, WAITING, Intent
from sayso.store.reservations import Reservation
from sayso.tools.base import ToolSpec
from sayso.tools.patterns import matches

_FINDINGS = {"happened": True, "did_not_happen": False}
_UNSETTLED = ("consumed", "running", WAITING, OUTCOME_UNKNOWN)


@dataclass(frozen=True)
class Counting:
    log: Log
    policy: Policy
    rules: Sequence[RuleSettings]
    """Those with `once` or `budget`."""
    tools: Tools
    shares: Shares

    def count(self) -> None:
        last_seq: dict[str, int] = {}
        for record in self.log.records():
            if record.seq != last_seq.get(record.tenant, 0) + 1:
                self.shares.last_gaps[record.tenant] = point_of(record)
            last_seq[record.tenant] = record.seq
            if _tells_of_a_sent_call(record):
                self._follow(record)
        for intent in self.log.unsettled():
            self._follow(_as_of_now(intent))

    def _follow(self, record: Record) -> None:
        call_id, call = record.call_id or "", call_of(record, None)
        spec = self.tools.spec_of(call)
        if spec and not self.policy.remembers(spec):
            return
        if record.mode == HANDED_OVER:
            # It takes its share later, under another id.
            self.shares.forget(call_id)
            return
        if course := self.shares.course_of(call_id):
            start = course.start
        else:
            start = start_of(record, intent := self.log.intent(call_id))
            self._measure(call_id, call.sent_as(intent), spec)
        self.shares.set_course(call_id, Course(start, point_of(record), _took_effect(record, spec)))

    def _measure(self, call_id: str, call: PastCall, spec: ToolSpec | None) -> None:
        if spec is None or _may_be_somebody_elses(call.record):
            reservations: Sequence[Reservation] = ()
            in_the_dark = [rule for rule in self.rules if matches(rule.tool, call.record.tool or "")]
        else:
            reservations, in_the_dark = self._taken_by(call, spec)
        for one in reservations:
            self.shares.add(one.key, call_id, one.amount)
        scopes = scopes_of(in_the_dark, spec, inputs.run_of(call))
        for key in (*scopes.once, *scopes.budgets):
            self.shares.add(key, call_id, Decimal(1))

    def _taken_by(self, call: PastCall, spec: ToolSpec) -> tuple[Sequence[Reservation], list[RuleSettings]]:
        """Also if the file would have denied it, since it did run. With the rules that cannot measure it."""
        if (arguments := inputs.bound_anew(spec, call)) is None:
            call, arguments = replace(call, is_whole=False), call.arguments
        in_the_dark = inputs.rules_in_the_dark(self.policy, spec, call)
        findings = self.policy.findings(spec, arguments, inputs.run_of(call), call.resource)
        measured = (one for one in findings if one.rule not in in_the_dark)
        taken = (tally.reservation for one in measured for tally in (one.once, one.spending) if tally)
        return tallies.merged(taken), in_the_dark


def _tells_of_a_sent_call(record: Record) -> bool:
    """A call that was refused has no duration."""
    if record.type == "approval":
        return record.status == "consumed"
    has_ended = record.duration_ms is not None or record.status in _FINDINGS
    return record.type == "tool_call" and record.call_id is not None and has_ended


def _may_be_somebody_elses(first: Record) -> bool:
    """On `/invoke` an approver may resume a call. Only the record of the approval then says whose it is."""
    return first.type == "tool_call" and first.approval_id is not None and first.source == "invoke"


def _took_effect(record: Record, spec: ToolSpec | None) -> bool | None:
    if record.status in _UNSETTLED:
        return None
    if record.status in _FINDINGS:
        return _FINDINGS[record.status]
    if outcomes.took_effect(record.status, record.reason):
        return True
    # Under a rule that remembers, the gate takes a failed second try for an unknown outcome.
    is_resend = record.mode == REPEATED and record.reason != results.NOT_SENT
    return None if is_resend and not (spec and spec.read_only) else False


def _as_of_now(intent: Intent) -> Record:
    whose = (intent.tenant, intent.requested_by, intent.run_id, intent.source)
    what = (intent.server, intent.tool, intent.id, intent.args)
    return Record(
        "tool_call", intent.status, *whose, *what, approval_id=intent.approval_id, at=NEVER.at, seq=NEVER.seq
    )

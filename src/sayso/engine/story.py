"""One effect's story: who asked, what held it, who approved, when it was sent, and what came back."""

from dataclasses import dataclass
from functools import partial

from msgspec import structs
from sqlalchemy import ColumnElement, Connection

from sayso.engine import story_steps
from sayso.engine.durable import access
from sayso.engine.excerpts import excerpt
from sayso.engine.story_steps import Step
from sayso.engine.views import View, agents_in
from sayso.errors import not_found
from sayso.gate.caller import Caller
from sayso.gate.results import NOT_SENT
from sayso.store.activity import HANDED_OVER, REPEATED, Record, activity
from sayso.store.activity_verification import Walk, first_fault_among
from sayso.store.approvals import approvals
from sayso.store.calls import RETRY_SAFE, Intent, calls
from sayso.store.runs import child_of_call, runs
from sayso.store.store import Store
from sayso.telemetry.redaction import redact_value

MAX_CHECKED = 20_000
_MAX_RECORDS = 200
_MAX_RESULT_CHARS = 2000


class ChainCheck(View, frozen=True):
    first_seq: int
    last_seq: int
    is_all: bool
    """False where the chain is too long to check for each story, and only the part from it on was."""
    fault: str | None


class Story(View, frozen=True):
    call_id: str | None
    steps: list[Step]
    result: str | None
    """The start and the end of what came back, if it is kept and the caller may read its thread."""
    chain: ChainCheck


@dataclass(frozen=True, slots=True)
class _Found:
    call_id: str | None
    records: list[Record]
    intent: Intent | None


async def story_of(store: Store, caller: Caller, any_id: str) -> Story:
    def read(connection: Connection) -> tuple[_Found, list[Step], str | None]:
        found = _find(connection, caller, any_id)
        return found, _steps(connection, found), _result(connection, caller, found.intent)

    found, steps, result = await store.read(read)
    return Story(found.call_id, steps, result, await _check(store, caller.tenant, found.records))


def _find(connection: Connection, caller: Caller, any_id: str) -> _Found:
    def records_where(condition: ColumnElement[bool]) -> list[Record]:
        # Without the tenant, which would have SQLite walk through all of its records.
        return [
            one
            for one in activity.where(connection, condition, limit=_MAX_RECORDS)
            if one.tenant == caller.tenant
        ]

    def of_call(call_id: str) -> list[Record]:
        return records_where((activity.c.tenant == caller.tenant) & (activity.c.call_id == call_id))

    named = records_where(activity.c.id == any_id) or records_where(activity.c.approval_id == any_id)
    call_id = named[0].call_id if named else any_id
    call_ids = [call_id] if call_id else []
    # What went to the background is carried out as another call.
    if call_id and (task := child_of_call(connection, call_id)) and task.assignment and task.assignment.call:
        call_ids.append(task.assignment.call.id)
    records = [*named, *(record for one in call_ids for record in of_call(one))]
    for approval_id in {record.approval_id for record in records if record.approval_id}:
        records += records_where(activity.c.approval_id == approval_id)
    records = sorted({record.id: record for record in records}.values(), key=lambda record: record.seq)
    call_ids += [record.call_id for record in records if record.call_id]
    intents = [
        one for each in set(call_ids) if (one := calls.find(connection, each)) and one.tenant == caller.tenant
    ]
    intent = max(intents, key=lambda one: one.id, default=None)
    asker = records[0].actor if records else intent.requested_by if intent else None
    if not (records or intent) or not (caller.has("auditor") or asker == caller.user):
        raise not_found("call, approval or record")
    if not caller.has("auditor"):
        records = [record for record in records if record.actor == caller.user]
    return _Found(intent.id if intent else next((one.call_id for one in records), None), records, intent)


def _steps(connection: Connection, found: _Found) -> list[Step]:
    records, intent = found.records, found.intent
    if found.call_id is None:
        return [story_steps.step_of(record, {}) for record in records]
    ids = {record.approval_id for record in records if record.approval_id}
    known = {one: approval for one in ids if (approval := approvals.find(connection, one))}
    steps = _beginning(connection, found)
    has_been_sent = False
    for record in records:
        is_reply = _is_ending(record) if record.type == "tool_call" else bool(record.mode)
        if is_reply and not has_been_sent:
            has_been_sent = True
            steps += _sending(connection, found, record)
        steps.append(story_steps.step_of(record, known))
    handed_over = {record.call_id for record in records if record.mode == HANDED_OVER}
    if intent and not has_been_sent and intent.id not in handed_over:
        steps += [*_sending(connection, found, None), story_steps.unrecorded_end(intent)]
    return steps


def _is_ending(record: Record) -> bool:
    return record.type == "tool_call" and record.duration_ms is not None and record.mode != HANDED_OVER


def _beginning(connection: Connection, found: _Found) -> list[Step]:
    intent = found.intent
    if found.records:
        first = found.records[0]
    else:
        assert intent
        whose = (intent.tenant, intent.requested_by, intent.run_id, intent.source, intent.server, intent.tool)
        first = structs.replace(
            Record("tool_call", intent.status, *whose),
            args=redact_value(intent.args),
            via=intent.via,
            at=intent.started_at,
        )
    run = runs.find(connection, first.run_id or "")
    ancestry = run.ancestry if run else ()
    root_id = ancestry[0].parent_id if ancestry else first.run_id
    of_root = (
        activity.c.tenant == first.tenant,
        activity.c.run_id == root_id,
        activity.c.type.concat("") == "trigger",
    )
    fired = [story_steps.step_of(one, {}) for one in activity.where(connection, *of_root, limit=1)]
    at = min(first.at - (first.duration_ms or 0), intent.started_at if intent else first.at)
    return [*fired, story_steps.asked(first, at, agents_in(ancestry))]


def _sending(connection: Connection, found: _Found, reply: Record | None) -> list[Step]:
    """The call's row has the exact time. Once retention has removed that, the record of its end will do."""
    intent = found.intent
    ending = next(filter(_is_ending, found.records), None)
    if intent:
        # The row of a repeat has taken the place of the first try's.
        at = min(intent.started_at, ending.at) if ending else intent.started_at
        rule, arguments = ending.rule if ending else intent.allowed_by, redact_value(intent.args)
    else:
        assert reply
        at, rule = reply.at - (ending.duration_ms or 0 if ending else 0), ending.rule if ending else None
        arguments = reply.args
    steps = []
    if not any(record.type == "approval" for record in found.records):
        if (
            rule
            and rule.startswith("grant_")
            and (tenant := intent.tenant if intent else reply and reply.tenant)
        ):
            made = (activity.c.tenant == tenant, activity.c.status == "granted", activity.c.rule == rule)
            steps += [story_steps.step_of(one, {}) for one in activity.where(connection, *made, limit=1)]
        steps.append(story_steps.allowed(rule, reply.config_hash if reply else None, at))
    if ending and ending.reason == NOT_SENT:
        return steps
    is_repeated = any(one.mode == REPEATED for one in found.records) or bool(
        intent and intent.allowed_by == RETRY_SAFE
    )
    return [*steps, story_steps.sent(found.call_id, at, ending.args if ending else arguments, is_repeated)]


def _result(connection: Connection, caller: Caller, intent: Intent | None) -> str | None:
    if intent and intent.result and intent.thread_id and access.may_use(connection, caller, intent.thread_id):
        return excerpt(intent.result.content, _MAX_RESULT_CHARS)
    return None


async def _check(store: Store, tenant: str, records: list[Record]) -> ChainCheck:
    walk = await store.read(partial(Walk.of, store.chain, tenant))
    if not (is_all := walk.remaining <= MAX_CHECKED):
        latest_start = walk.seq + walk.remaining - MAX_CHECKED
        after = min(records[0].seq - 1, latest_start) if records else latest_start
        walk = await store.read(partial(Walk.of, store.chain, tenant, after_seq=after))
    start = walk.seq + 1
    while not walk.is_over and (is_all or walk.verdict.records <= MAX_CHECKED):
        await store.read(walk.step)
    beyond = [record for record in records if not start <= record.seq <= walk.seq]
    fault = walk.verdict.finding or await store.read(partial(first_fault_among, beyond, store.chain))
    return ChainCheck(start, walk.seq, is_all, fault)

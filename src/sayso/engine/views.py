"""Records as the API and notifications show them."""

from typing import Any, Literal, TypeVar

from msgspec import Struct, structs

from sayso.asks import Answer, Ask, QuestionStatus
from sayso.events import RunCompleted, RunFailed
from sayso.gate import entitlement
from sayso.ids import now_ms, timestamp
from sayso.previews import Preview
from sayso.store import activity, approvals, calls, files, grants, questions, runs

V = TypeVar("V", bound="View")


class View(Struct, frozen=True, rename="camel"):
    pass


class Usage(View, frozen=True):
    input_tokens: int
    output_tokens: int


class Failure(View, frozen=True):
    code: str
    message: str
    details: dict[str, Any] | None


class Run(View, frozen=True):
    id: str
    thread_id: str
    parent_run_id: str | None
    agent: str | None
    """A subagent's type."""
    background: bool
    status: runs.RunStatus
    user: str
    model: str
    output: Any
    error: Failure | None
    usage: Usage
    created_at: str
    finished_at: str | None
    schedule: runs.ScheduleRef | None
    via: str | None


class Thread(View, frozen=True):
    id: str
    title: str
    owner: str
    pinned: bool
    archived: bool
    status: runs.ThreadStatus
    unread: bool
    model: str | None
    mode: str | None
    queue_held: bool
    last_seq: int
    active_at: str
    created_at: str
    updated_at: str


class Upload(View, frozen=True):
    id: str
    filename: str
    media_type: str
    size: int
    width: int | None
    height: int | None


class Decision(View, frozen=True):
    approver: str
    authenticated: bool
    decision: Literal["approve", "deny", "revoke"]
    reason: str | None
    at: str
    input_hash: str | None


class Term(View, frozen=True):
    approvers: tuple[str, ...]
    quorum: int
    self_approval: bool
    approved_by: list[str]


class Approval(View, frozen=True):
    id: str
    tenant: str
    status: approvals.Status
    run_id: str
    thread_id: str | None
    tool_call_id: str
    source: str
    server: str
    tool: str
    args: Any
    original_args: Any
    input_hash: str
    resource: str | None
    rule: str | None
    terms: list[Term]
    requested_by: str
    decisions: list[Decision]
    created_at: str
    expires_at: str
    idempotency_key: str
    agents: list[str]
    """The types of the subagents that the call comes through, from the main agent down."""
    preview: Preview | None
    schedule: runs.ScheduleRef | None
    via: str | None
    """`service:NAME` or `trigger:NAME`, where that acted for the user."""


class Question(View, frozen=True):
    id: str
    status: QuestionStatus
    run_id: str
    thread_id: str
    tool_call_id: str
    owner: str
    agents: list[str]
    schedule: runs.ScheduleRef | None
    ask: Ask
    answer: Answer | None
    answered_by: str | None
    answered_at: str | None
    created_at: str
    expires_at: str


class Resolution(View, frozen=True):
    outcome: Literal["happened", "did_not_happen"]
    note: str | None
    by: str
    at: str


class Call(View, frozen=True):
    id: str
    tenant: str
    status: str
    run_id: str
    thread_id: str | None
    approval_id: str | None
    source: str
    server: str
    tool: str
    args: Any
    input_hash: str
    requested_by: str
    via: str | None
    resolution: Resolution | None
    started_at: str
    finished_at: str | None


class Grant(View, frozen=True):
    id: str
    user: str
    thread_id: str | None
    server: str
    tool: str
    resource: str | None
    circumstances: str | None
    """What must be the same besides the resource, such as a command's folder."""
    created_by: str
    created_at: str
    expires_at: str | None
    revoked_at: str | None
    last_used_at: str | None


class Activity(View, frozen=True):
    id: str
    seq: int
    at: str
    type: activity.Kind
    status: str
    tenant: str
    user: str | None
    run_id: str | None
    source: str | None
    server: str | None
    tool: str | None
    call_id: str | None
    args: Any
    original_args: Any
    rule: str | None
    approval_id: str | None
    decided_by: list[str] | None
    config_hash: str
    mode: str | None
    reason: str | None
    duration_ms: int | None
    hash: str
    via: str | None


def of_activity(row: activity.Record) -> Activity:
    return _show(Activity, row, user=row.actor)


def of_run(row: runs.RunRow) -> Run:
    output, error = None, None
    if isinstance(ending := row.ending, RunCompleted):
        output = ending.structured[0] if ending.structured else ending.content
    elif isinstance(ending, RunFailed):
        error = Failure(ending.code, ending.message, ending.details)
    usage = Usage(row.usage.input_tokens, row.usage.output_tokens)
    place = {"parent_run_id": row.parent_id, "background": row.in_background}
    return _show(Run, row, **place, user=row.requested_by, output=output, error=error, usage=usage)


def of_run_without_outcome(row: runs.RunRow) -> Run:
    """For whoever may start a run, but not read it."""
    return structs.replace(of_run(row), output=None, error=None)


def of_thread(row: runs.Thread) -> Thread:
    return _show(Thread, row)


def of_file(row: files.StoredFile) -> Upload:
    return _show(Upload, row)


def of_approval(row: approvals.Approval) -> Approval:
    terms = enumerate(entitlement.terms_of(row))
    return _show(
        Approval,
        row,
        status=row.status_at(now_ms()),
        # Each client finds the call under the id that its own stream gave it.
        tool_call_id=row.call_id if row.thread_id else row.provider_call_id,
        terms=[
            _show(Term, term, approved_by=entitlement.votes_for(index, row.decisions))
            for index, term in terms
        ],
        decisions=[_show(Decision, one, input_hash=one.input_hash or None) for one in row.decisions],
        idempotency_key=row.call_id,
        agents=agents_in(row.ancestry),
    )


def of_question(row: questions.Question) -> Question:
    status = "expired" if row.status == "pending" and row.expires_at <= now_ms() else row.status
    return _show(Question, row, status=status, tool_call_id=row.call_id, agents=agents_in(row.ancestry))


def agents_in(ancestry: tuple[runs.Link, ...]) -> list[str]:
    return [link.agent for link in ancestry if link.agent]


def link_to(approval: approvals.Approval, base_url: str) -> str:
    """Its page in the console."""
    return f"{base_url.rstrip('/')}/approvals/{approval.id}"


def of_call(row: calls.Intent) -> Call:
    return _show(Call, row, resolution=_show(Resolution, row.resolution) if row.resolution else None)


def of_grant(row: grants.Grant) -> Grant:
    return _show(Grant, row, user=row.grantee)


def _show(view: type[V], row: Struct, **given: Any) -> V:
    """Each field that is not given comes from the row's field of that name, with times in RFC 3339."""
    for name in view.__struct_fields__:
        if name not in given:
            value = getattr(row, name)
            given[name] = timestamp(value) if value is not None and name.rpartition("_")[2] == "at" else value
    return view(**given)

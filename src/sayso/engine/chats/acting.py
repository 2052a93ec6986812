"""Doing what a front end's request amounts to. All of it runs inside a transaction.

Nothing but the user's newest message, votes and answers comes from the client, and each is held against
the server's records. So the same request again changes nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from sayso.config.settings import Settings
from sayso.engine.chats import going_back, turns
from sayso.engine.durable import commands, family, lifecycle, queue
from sayso.engine.work import answering
from sayso.errors import RefusedError, not_found
from sayso.gate import decisions, entitlement, records
from sayso.gate.caller import Caller
from sayso.gate.policy import Policy
from sayso.messages import UserMessage, text_of
from sayso.store.approvals import Approval, approvals
from sayso.store.questions import questions
from sayso.store.runs import TRIGGERED, RunRow, Thread, threads
from sayso.store.store import Transaction
from sayso.tools.catalog import Toolset

A_QUESTION = "a question"


@dataclass(frozen=True, slots=True)
class Ballot:
    approval_id: str
    approves: bool
    reason: str | None
    calls: Mapping[str, tuple[str, str]]
    """By id, the tool and the input hash of the calls that the client shows. It need not show any."""


@dataclass(frozen=True, slots=True)
class Sending:
    """What tells a message that is sent again from one that is new or edited."""

    message_id: str
    text: str
    """Files do not count, since a client that has loaded the conversation does not hold their bytes."""
    is_edit: bool
    """The client says so. Not every client can."""
    request_hash: str | None
    """Of the request's own id, in a protocol that has one."""


def heard_by(connection: Connection, thread: Thread, sending: Sending) -> RunRow | None:
    """The run that this very message began. None if it is to begin one."""
    if (row := turns.run_of(connection, thread, sending.message_id)) is None:
        return None
    if text_of(row.input) == sending.text:
        return None if sending.is_edit and not turns.is_latest(connection, thread, row) else row
    # Taken for an edit, a late copy of a request would undo the real edit, and make its calls again.
    if not sending.is_edit and any(
        (text_of(one.input), one.request_hash) == (sending.text, sending.request_hash)
        for one in turns.versions_of(connection, thread, sending.message_id)
    ):
        raise turns.stale_message()
    return None


def say(
    transaction: Transaction,
    caller: Caller,
    chat_id: str,
    sending: Sending,
    request: commands.Start,
    drafts: lifecycle.Drafts,
    settings: Settings,
) -> RunRow:
    """A new message ends the run before it. An edited one replaces its turn, and all after it."""
    thread = turns.thread_of(transaction.connection, caller, chat_id)
    if thread:
        if heard := heard_by(transaction.connection, thread, sending):
            return heard
        earlier = turns.run_of(transaction.connection, thread, sending.message_id)
        thread = _make_way(transaction, caller, thread, drafts, earlier, settings)
    key = turns.key_for(chat_id, thread, sending.message_id)
    request = replace(request, idempotency_key=key, request_hash=sending.request_hash)
    return commands.start(transaction, caller, replace(request, thread_id=thread.id if thread else None))


def regenerate(
    transaction: Transaction,
    caller: Caller,
    chat_id: str,
    message_id: str,
    reply_id: str | None,
    models: Sequence[str],
    drafts: lifecycle.Drafts,
    settings: Settings,
) -> RunRow:
    """Answer that message again, unless a run is doing so, or has done so since that reply."""
    connection = transaction.connection
    thread = turns.thread_of(connection, caller, chat_id)
    if thread is None or (row := turns.run_of(connection, thread, message_id)) is None:
        raise not_found("message")
    turn = turns.latest_turn(connection, thread)
    # What a schedule or a trigger asked for stays under the rules for those.
    again = commands.Start(
        row.input, thread.id, models, row.context, schedule=row.schedule, is_triggered=row.source == TRIGGERED
    )
    if not turn or turn[0].id != row.id:
        thread = _make_way(transaction, caller, thread, drafts, row, settings)
        key = turns.key_for(chat_id, thread, message_id)
        return commands.start(transaction, caller, replace(again, idempotency_key=key))
    was_replaced = reply_id != turn[-1].id and reply_id and turns.root_run(connection, thread, reply_id)
    if turn[-1].finished_at is None or was_replaced:
        return turn[-1]
    going_back.drop_last_answer(transaction, caller, thread, settings)
    transaction.write_journals()
    return commands.start(transaction, caller, replace(again, input=UserMessage(()), task="retry"))


def stop(transaction: Transaction, caller: Caller, thread: Thread, drafts: lifecycle.Drafts) -> None:
    if current := queue.current_run(transaction.connection, thread.id):
        commands.cancel(transaction, caller, current.id, drafts)


def vote(
    transaction: Transaction, caller: Caller, thread: Thread, ballot: Ballot, policy: Policy, tools: Toolset
) -> None:
    """A record that is no longer pending stands as it is, and the client gets to see what came of it."""
    approval = records.current(transaction, caller.tenant, ballot.approval_id)
    if approval is None or approval.thread_id != thread.id:
        raise not_found("approval")
    if approval.status != "pending":
        return
    # A refusal counts even where the client has garbled the call, since it can only close the gate.
    seen = _hash_seen(approval, ballot) if ballot.approves else approval.input_hash
    cast = decisions.Vote(ballot.approves, ballot.reason, seen)
    decisions.decide(transaction, caller, approval.id, cast, policy, tools)


def answer(
    transaction: Transaction, caller: Caller, thread: Thread, given: answering.Given, settings: Settings
) -> None:
    """`given` is about a question's id. Like an approval, one that is settled stands."""
    question = questions.find(transaction.connection, given.about or "")
    if question is None or question.thread_id != thread.id:
        raise not_found("question")
    if question.status == "pending" and question.expires_at > transaction.now:
        answering.answer(transaction, caller, question.run_id, given, settings)


def overtake(
    transaction: Transaction,
    caller: Caller,
    thread: Thread,
    ballots: Sequence[Ballot],
    answers: Sequence[answering.Given],
    policy: Policy,
    tools: Toolset,
    drafts: lifecycle.Drafts,
) -> list[str]:
    """For the decisions that come with a new message. Denials count, and any other ends the waiting run.

    Gives the tools that were approved in vain, and `A_QUESTION` for an answer. They are then no longer
    pending, so the same request passes the next time. What is not on record is passed over.
    """
    lost = []
    for ballot in ballots:
        approval = records.current(transaction, caller.tenant, ballot.approval_id)
        if approval is None or approval.thread_id != thread.id or approval.status != "pending":
            continue
        if not ballot.approves and entitlement.may_refuse(caller, approval):
            vote(transaction, caller, thread, ballot, policy, tools)
        elif ballot.approves and _is_awaited(transaction.connection, thread, approval.run_id):
            lost.append(approval.tool)
    for given in answers:
        question = questions.find(transaction.connection, given.about or "")
        is_open = question and question.status == "pending" and not given.skip
        if question and is_open and _is_awaited(transaction.connection, thread, question.run_id):
            lost.append(A_QUESTION)
    if lost:
        stop(transaction, caller, thread, drafts)
    return lost


def approved_in_vain(connection: Connection, thread: Thread, ballots: Sequence[Ballot]) -> list[str]:
    """The tools that the client shows as approved, and whose records were closed without a call."""
    ids = [ballot.approval_id for ballot in ballots if ballot.approves]
    is_closed = approvals.c.status.in_(("denied", "expired", "revoked"))
    found = approvals.where(
        connection, approvals.c.id.in_(ids), approvals.c.thread_id == thread.id, is_closed
    )
    return [approval.tool for approval in found]


def _is_awaited(connection: Connection, thread: Thread, run_id: str) -> bool:
    """Whether stopping the current run ends that one. Background work goes on."""
    current = queue.current_run(connection, thread.id)
    return current is not None and any(
        one.id == run_id for one in family.with_foreground(connection, current)
    )


def _hash_seen(approval: Approval, ballot: Ballot) -> str | None:
    if not ballot.calls:
        return None
    if ballot.calls.get(approval.call_id) != (approval.tool, approval.input_hash):
        message = "The call that was approved is not the one on record. Reconnect, and decide on that one."
        raise RefusedError("conflict", "stale_input", message)
    return approval.input_hash


def _make_way(
    transaction: Transaction,
    caller: Caller,
    thread: Thread,
    drafts: lifecycle.Drafts,
    replaced: RunRow | None,
    settings: Settings,
) -> Thread:
    # It would also bring back an earlier mode, which a customer may not choose.
    if replaced and not caller.has("user"):
        raise RefusedError(
            "forbidden", "missing_role", "Going back to an earlier message needs the role user."
        )
    stop(transaction, caller, thread, drafts)
    transaction.write_journals()
    if replaced:
        going_back.drop_from(transaction, caller, replaced, settings)
        transaction.write_journals()
    return threads.get(transaction.connection, thread.id)

"""Making a run out of its rows."""

from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sqlalchemy import Connection

from sayso import events
from sayso.engine import compaction, shortening
from sayso.engine.durable import folding, roles, standing
from sayso.engine.durable.audience import RunAudience
from sayso.engine.durable.bookmarks import Bookmarks
from sayso.engine.durable.journal import Bearings, ThreadJournal
from sayso.engine.loop import Step
from sayso.engine.run import Agent, Run
from sayso.engine.state import RunState
from sayso.engine.work import background, deferring, forms
from sayso.gate.ticket import Origin, site_of
from sayso.store.calls import calls
from sayso.store.runs import SCHEDULED, TRIGGERED, RunRow, Thread, runs, threads
from sayso.store.store import Transaction

_REREAD_OUTPUTS = 8
_SHORT_JOURNAL = 32
_SENDERS: dict[str, Literal["schedule", "trigger", "user"]] = {SCHEDULED: "schedule", TRIGGERED: "trigger"}
STEPS: dict[events.RunTask, Step] = {"compact": compaction.on_request, "call": background.make_call}
"""For the runs that do something other than take the agent's steps."""


@dataclass(frozen=True, slots=True)
class Stored:
    thread: Thread
    state: RunState
    bearings: Bearings
    full_outputs: OrderedDict[str, str]


def begin(agent: Agent, transaction: Transaction, row: RunRow) -> None:
    modes, assignment = agent.gate.modes, row.assignment
    if row.setup:
        thread = threads.get(transaction.connection, row.thread_id)
        if row.setup.mode:
            standing.switch_mode(transaction, thread, agent.config.settings, row.setup.mode, "user")
        if row.setup.goal:
            transaction.append(thread.ref, row.setup.goal)
        row = runs.get(transaction.connection, row.id)
    mode = modes.resolve(threads.get(transaction.connection, row.thread_id).mode) if modes.all else None
    sender = _SENDERS.get(row.source, "user") if row.parent_id is None else "user"
    trigger: events.Trigger = (
        "subagent" if row.agent else "background" if row.task in ("report", "call") else sender
    )
    if row.parent_id is None and row.task == "reply":
        for prepare in agent.capabilities.before_turn:
            prepare(transaction, row)
    transaction.append(
        row.ref, events.RunStarted(row.model, row.task, trigger, row.agent, mode, row.parent_call_id)
    )
    if assignment and assignment.call:
        transaction.append(row.ref, events.ToolCalled(assignment.call))
    elif row.task == "reply":
        transaction.append(row.ref, events.UserSpoke(row.input, sender))


def read(connection: Connection, row: RunRow, bookmarks: Bookmarks | None = None) -> Stored:
    """`bookmarks` are only for a connection that sees nothing but what has been committed."""
    thread = threads.get(connection, row.thread_id)
    if bookmarks and row.parent_id is None and thread.last_seq > _SHORT_JOURNAL:
        state = folding.latest_state(connection, thread, bookmarks)
    else:
        state = folding.state_of(connection, row, thread)
    full_outputs: OrderedDict[str, str] = OrderedDict()
    for call in state.shortened[-_REREAD_OUTPUTS:]:
        if (intent := calls.find(connection, call.id)) and intent.result:
            shortening.keep(full_outputs, call, intent.result.content)
    return Stored(thread, state, Bearings.of(connection, row, thread), full_outputs)


def read_if_short(transaction: Transaction, row: RunRow) -> Stored | None:
    """A long journal is better read beside the writer, where it holds nobody up."""
    if row.after_seq > _SHORT_JOURNAL:
        return None
    transaction.write_journals()
    if row.after_seq:
        return read(transaction.connection, row)
    thread = threads.get(transaction.connection, row.thread_id)
    state = folding.folded(RunState(), (one for one in transaction.stored if one.thread_id == thread.id))
    return Stored(thread, state, Bearings.of(transaction.connection, row, thread), OrderedDict())


async def run_of(
    agent: Agent, row: RunRow, stored: Stored, journal: ThreadJournal, audience: RunAudience
) -> Run:
    settings = agent.config.settings
    origin = Origin(
        row.ref,
        site_of(row.ref, stored.thread),
        journal,
        audience,
        stored.full_outputs,
        elicit=partial(forms.ask, agent, journal, row) if settings.ask_user else None,
        detach=partial(background.detach, settings.background, row) if settings.background else None,
        defer=partial(deferring.defer, row) if row.parent_id is None else None,
        context=row.context,
    )
    return Run(agent, await roles.role_of(agent, row, journal), origin, stored.state, stored.full_outputs)

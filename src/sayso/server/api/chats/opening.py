"""Carrying a front end's wish out, and finding the runs that its response is to show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from sayso.engine.chats import acting, turns
from sayso.engine.durable.lifecycle import Drafts
from sayso.errors import RefusedError, not_found
from sayso.gate.caller import CHATTING
from sayso.server.api import starting
from sayso.server.api.chats.wishes import MAX_RESPONSES, Said, Wish
from sayso.server.api.exchange import Exchange, invalid_request
from sayso.store.runs import RunRow, Thread
from sayso.store.store import Transaction


@dataclass(frozen=True, slots=True)
class Opening:
    runs: Sequence[RunRow]
    """Oldest first. There are none in a chat that has not begun."""
    seq: int
    """What comes after this event is news to the client."""
    remarks: Sequence[str] = ()
    """On what came with a new message, and has had no effect."""


async def find_thread(exchange: Exchange, chat_id: str) -> Thread | None:
    exchange.require(*CHATTING)
    return await exchange.read(partial(turns.thread_of, caller=exchange.caller, chat_id=chat_id))


async def carry_out(exchange: Exchange, wish: Wish) -> Opening:
    thread = await find_thread(exchange, wish.chat_id)
    said = wish.said
    heard = None
    if said and thread:
        heard = await exchange.read(partial(acting.heard_by, thread=thread, sending=said.sending))
    if said and not heard:
        row = await _say(exchange, wish, said, thread)
        has_more = said.follows_id or wish.ballots
        remarks = await exchange.read(partial(_remarks_on, wish, said, thread)) if has_more else ()
        return Opening([row], row.after_seq, remarks)
    if said and wish.regenerates:
        row = await _regenerate(exchange, wish, said, thread)
        return Opening([row], row.after_seq)
    shown = await exchange.read(partial(_runs_meant, thread, wish, heard))
    if (wish.ballots or wish.answers) and not wish.are_left_over:
        await _respond(exchange, wish, thread)
    if wish.reply_id and not shown:
        raise invalid_request("The last message must be the user's, or a reply that came from this chat.")
    return Opening(shown, thread.last_seq if thread else 0)


async def stop(exchange: Exchange, chat_id: str) -> None:
    if thread := await find_thread(exchange, chat_id):
        drafts = await _drafts_of(exchange, thread)
        await exchange.transact(partial(acting.stop, caller=exchange.caller, thread=thread, drafts=drafts))


def _remarks_on(wish: Wish, said: Said, thread: Thread | None, connection: Connection) -> list[str]:
    remarks = []
    if said.follows_id and not (thread and any(turns.versions_of(connection, thread, said.follows_id))):
        remarks.append("The agent got only the last of several new messages. Send one at a time.")
    if thread and (tools := acting.approved_in_vain(connection, thread, wish.ballots[-MAX_RESPONSES:])):
        remarks.append(f"The approval of {', '.join(dict.fromkeys(tools))} did not count. Nothing ran on it.")
    return remarks


def _runs_meant(
    thread: Thread | None, wish: Wish, heard: RunRow | None, connection: Connection
) -> list[RunRow]:
    if thread is None:
        return []
    if wish.reply_id:
        return [row] if (row := turns.root_run(connection, thread, wish.reply_id)) else []
    if heard and not wish.gets_whole_chat:
        turn = turns.turn_of(connection, thread, heard)
    else:
        turn = turns.latest_turn(connection, thread)
    # A run that has asked the model again stands in for those before it. A report only adds to them.
    first = max((place for place, row in enumerate(turn) if row.task != "report"), default=0)
    return turn[first:]


async def _say(exchange: Exchange, wish: Wish, said: Said, thread: Thread | None) -> RunRow:
    body, settings = said.as_new_run(wish.options), exchange.services.agent.config.settings
    caller = starting.speaker_of(exchange, body)
    request, drafts = await starting.request_of(exchange, body), await _drafts_of(exchange, thread)
    if thread and (wish.ballots or wish.answers):
        await _overtake(exchange, wish, thread, drafts)
    return await exchange.services.supervisor.start(
        lambda tx: acting.say(tx, caller, wish.chat_id, said.sending, request, drafts, settings)
    )


async def _overtake(exchange: Exchange, wish: Wish, thread: Thread, drafts: Drafts) -> None:
    """It refuses, since an error is the one thing that every front end shows."""
    caller, agent = exchange.caller, exchange.services.agent
    ballots = () if caller.is_outsider else wish.ballots[-MAX_RESPONSES:]
    answers, tools = wish.answers[-MAX_RESPONSES:], await agent.tools_of(thread.ref)
    lost = await exchange.transact(
        lambda tx: acting.overtake(tx, caller, thread, ballots, answers, agent.gate.policy, tools, drafts)
    )
    if lost:
        message = (
            f"Your decision on {', '.join(dict.fromkeys(lost))} came together with a new message, so it did "
            "not count. Nothing ran on it, and its run is cancelled. Send the message again to go on."
        )
        code = "already_resolved" if set(lost) == {acting.A_QUESTION} else "approval_revoked"
        raise RefusedError("conflict", code, message)


async def _regenerate(exchange: Exchange, wish: Wish, said: Said, thread: Thread | None) -> RunRow:
    caller = starting.speaker_of(exchange, said.as_new_run(wish.options))
    models, drafts = starting.models_for(exchange, wish.options.model), await _drafts_of(exchange, thread)
    settings = exchange.services.agent.config.settings
    return await exchange.services.supervisor.start(
        lambda tx: acting.regenerate(
            tx, caller, wish.chat_id, said.id, wish.reply_id, models, drafts, settings
        )
    )


async def _respond(exchange: Exchange, wish: Wish, thread: Thread | None) -> None:
    """All of them count, or none."""
    caller, agent = exchange.caller, exchange.services.agent
    if wish.ballots and caller.is_outsider:
        raise RefusedError(
            "forbidden", "missing_role", "Deciding is for staff, such as a user or an approver."
        )
    if len(wish.ballots) + len(wish.answers) > MAX_RESPONSES:
        raise invalid_request(f"A request takes {MAX_RESPONSES} decisions and answers at most.")
    if thread is None:
        raise not_found("approval" if wish.ballots else "question")
    tools = await agent.tools_of(thread.ref)

    def respond(transaction: Transaction) -> None:
        for ballot in wish.ballots:
            acting.vote(transaction, caller, thread, ballot, agent.gate.policy, tools)
        for given in wish.answers:
            acting.answer(transaction, caller, thread, given, agent.config.settings)

    await exchange.transact(respond)


async def _drafts_of(exchange: Exchange, thread: Thread | None) -> Drafts:
    return await exchange.services.agent.feed.texts_so_far(thread.id) if thread else {}

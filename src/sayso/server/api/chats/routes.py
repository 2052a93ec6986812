"""The routes for `useChat` and for AG-UI clients."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine.chats import turns, waits
from sayso.engine.views import View
from sayso.server.api.chats import agui_input, ai_sdk_input, ai_sdk_output, following, opening
from sayso.server.api.chats.agui_input import AguiRunInput
from sayso.server.api.chats.agui_output import EventWriter
from sayso.server.api.chats.ai_sdk_history import HistoryWriter
from sayso.server.api.chats.ai_sdk_input import UiChatRequest, UiMessage
from sayso.server.api.chats.narration import Narrator
from sayso.server.api.chats.wishes import ID_PATTERN, ChatOptions, Wish
from sayso.server.api.exchange import Exchange
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.auth.door import API_PREFIX
from sayso.server.responses import EventStream, json_response
from sayso.store.runs import threads

router = APIRouter(tags=["front ends"])

ChatId = Annotated[str, Path(pattern=ID_PATTERN)]
_RUNS_IN_SNAPSHOT = 100


class UiHistory(View, frozen=True):
    thread_id: str | None
    messages: list[UiMessage]
    before: int | None
    """Gives the page before this one."""


@router.post("/chat", **documented(body=UiChatRequest, streams=True))
async def send_to_chat(exchange: Asking) -> Response:
    """For the AI SDK's `useChat`: send a message, or decide or answer, and get a UI message stream."""
    request = await exchange.body(UiChatRequest)
    wish = await asyncio.to_thread(ai_sdk_input.wish_of, request)
    opened = await opening.carry_out(exchange, wish)
    return _ui_stream(exchange, wish, opened, ai_sdk_input.steps_held(request))


@router.get("/chat/{chat_id:path}/stream", **documented(streams=True))
async def resume_chat(exchange: Asking, chat_id: ChatId) -> Response:
    """The latest reply from its start, also if it has ended. 204 if there is none."""
    wish = Wish(chat_id, ChatOptions())
    opened = await opening.carry_out(exchange, wish)
    return _ui_stream(exchange, wish, opened, None) if opened.runs else Response(status_code=204)


@router.get("/chat/{chat_id:path}/messages", **documented(UiHistory))
async def read_chat(
    exchange: Asking,
    chat_id: ChatId,
    before: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
    limit: Annotated[int, Query(ge=1, le=500, description="In runs.")] = 50,
) -> Response:
    """The conversation as `UIMessage`s, oldest first. It is empty for a chat that has not begun."""
    if (thread := await opening.find_thread(exchange, chat_id)) is None:
        return json_response(UiHistory(None, [], None))

    def read(connection: Connection) -> Response:
        until = min(before - 1, thread.last_seq) if before else thread.last_seq
        page, writer = turns.page_until(connection, thread, until, limit), HistoryWriter(_files_url(exchange))
        narrator = Narrator(exchange.caller, writer, turns.message_ids(connection, thread))
        following.recount(narrator, page)
        if found := waits.for_caller_alone(connection, exchange.caller, narrator.run_id, until):
            writer.ask(found)
        has_more = page and turns.has_run_before(connection, thread, page[0].seq)
        return json_response(UiHistory(thread.id, writer.messages, page[0].seq if has_more else None))

    return await exchange.read(read)


@router.post("/chat/{chat_id:path}/stop", **documented(status=204))
async def stop_chat(exchange: Asking, chat_id: ChatId) -> Response:
    """Cancel the current run, which no disconnect does. The id may also be AG-UI's `threadId`."""
    await opening.stop(exchange, chat_id)
    return Response(status_code=204)


@router.post("/agui", **documented(body=AguiRunInput, streams=True))
async def run_agent(exchange: Asking) -> Response:
    """For AG-UI's `HttpAgent`: send a message, resume from interrupts, or with neither, reconnect."""
    request = await exchange.body(AguiRunInput)
    wish = await asyncio.to_thread(agui_input.wish_of, request)
    opened = await opening.carry_out(exchange, wish)
    row, outlet = opened.runs[-1] if opened.runs else None, following.Outlet()
    writer = EventWriter(outlet.add, request, _files_url(exchange))

    def tell_the_past(connection: Connection) -> tuple[Narrator, dict[str, str]]:
        thread = threads.find(connection, row.thread_id) if row else None
        message_ids = turns.message_ids(connection, thread) if thread else {}
        narrator = Narrator(exchange.caller, writer, message_ids)
        if thread:
            following.recount(narrator, turns.page_until(connection, thread, opened.seq, _RUNS_IN_SNAPSHOT))
        return narrator, message_ids

    narrator, message_ids = await exchange.read(tell_the_past)

    async def produce(stream: EventStream) -> None:
        about = {"threadId": row.thread_id, "runId": row.id} if row else {}
        writer.start(about, message_ids.get(row.id) if row else None)
        for notice in following.notices_of(wish.ignored, opened):
            writer.aside(notice)
        if row and (found := await following.follow(exchange, stream, narrator, row, opened.seq)):
            writer.ask(found)
        else:
            writer.finish(narrator.ending)

    return outlet.respond(exchange, opened, produce, partial(writer.fail, "stream_ended"))


def _ui_stream(exchange: Exchange, wish: Wish, opened: opening.Opening, steps_held: int | None) -> Response:
    outlet = following.Outlet(ai_sdk_output.HEADERS, ai_sdk_output.DONE)
    writer = ai_sdk_output.ChunkWriter(outlet.add, _files_url(exchange), steps_held)
    narrator = Narrator(exchange.caller, writer, {})

    async def produce(stream: EventStream) -> None:
        for notice in following.notices_of(wish.ignored, opened):
            writer.aside(notice)
        for row in opened.runs:
            if found := await following.follow(exchange, stream, narrator, row, row.after_seq):
                writer.ask(found)

    return outlet.respond(exchange, opened, produce, writer.fail)


def _files_url(exchange: Exchange) -> str:
    root = exchange.services.agent.config.settings.server.public_url or str(exchange.request.base_url)
    return f"{root.rstrip('/')}{API_PREFIX}/files"

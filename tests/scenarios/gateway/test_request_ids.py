"""The moment between an answer and the end of its request, which no real client can hit at will."""

import asyncio
from types import SimpleNamespace

import msgspec

from sayso.server.gateway.http_call import CallRequest, answer_call
from sayso.server.gateway.reply import Reply
from sayso.server.gateway.sessions import Session

CALL = msgspec.convert(
    {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "act"}}, CallRequest
)


async def test_an_id_is_free_as_soon_as_its_answer_is_sent():
    session, statuses, again = Session("s", 0), [], []

    async def call(*_, **__):
        return b"{}"

    async def send(message):
        if "status" in message:
            statuses.append(message["status"])
        elif not again:
            again.append(asyncio.create_task(ask()))

    async def ask():
        request = SimpleNamespace(receive=asyncio.Event().wait)
        await answer_call(SimpleNamespace(call=call), SimpleNamespace(), CALL, session, request, Reply(send))

    await ask()
    await again[0]

    assert (statuses, session.calls) == ([200, 200], {})

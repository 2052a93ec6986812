"""The kinds of client in the mixed load. Each checks what it gets."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial

from benchmarks.scale.checks import expect
from benchmarks.scale.client import DURABLE, INVOKE, SURFACES, Client, until
from benchmarks.scale.runs import refund, run_and_decide, run_through
from benchmarks.scale.script import Script
from tests.support.gateway import HANDSHAKE, HELLO, MODERN, HttpPeer, text_of

APPROVED = "approved-"
"""Starts the order of every refund that may be paid."""
_LISTS = ("/threads?order=active", "/runs", "/approvals", "/calls", "/activity")
_SECONDS_OF_WATCHING = 2

Visit = Callable[[Client, str], Awaitable[object]]


def _paced(tag: str, pieces: int = 20) -> Script:
    return Script(tag, pieces=pieces, seconds_between_pieces=0.05)


def _endless(tag: str) -> Script:
    return Script(tag, seconds_between_pieces=0.05, is_held=True)


async def _chat(surface: str, client: Client, tag: str) -> None:
    await run_through(client, surface, _paced(tag))


async def _use_tools(surface: str, client: Client, tag: str) -> None:
    await run_through(client, surface, Script(tag, tool_steps=3, tool_ms=20))


async def _approve(surface: str, client: Client, tag: str) -> None:
    await run_and_decide(client, surface, refund(APPROVED + tag, is_denied=False))


async def _deny(surface: str, client: Client, tag: str) -> None:
    await run_and_decide(client, surface, refund(tag, is_denied=True))


async def _converse(client: Client, tag: str) -> None:
    """Long enough for the server to keep its place in the thread."""
    first = await run_through(client, DURABLE, Script(tag, tool_steps=7))
    await run_through(client, DURABLE, Script(f"{tag}-again", tool_steps=1), threadId=first.final["threadId"])


async def _cancel_at(moment: str, script_of: Callable[[str], Script], client: Client, tag: str) -> None:
    async with client.run(DURABLE, script_of(tag)) as events:
        await client.post(f"/runs/{(await until(events, moment))['runId']}/cancel")
        await until(events, "final", stopReason="cancelled")


async def _leave_invoke(client: Client, tag: str) -> None:
    """Only the server can end this request to the model, which the count at the end would show."""
    async with client.run(INVOKE, _endless(tag)) as events:
        await until(events, "content_delta")


async def _leave_and_return(client: Client, tag: str) -> None:
    async with client.run(DURABLE, script := _paced(tag)) as events:
        run_id = (await until(events, "content_delta"))["runId"]
    async with client.watch(f"/runs/{run_id}/events") as events:
        final = await until(events, "final")
    expect(final["content"] == script.text(script.pieces), f"run {tag} ended in {final}")


async def _watch(client: Client, tag: str) -> None:
    """As a tab of the console does, which hears of a turn in its thread and is closed."""
    thread_id = (await run_through(client, DURABLE, Script(tag))).final["threadId"]
    async with client.watch(f"/events?threadId={thread_id}") as events:
        await until(events, ": listening")
        run = await client.post("/runs", input=Script(f"{tag}-watched").prompt, threadId=thread_id)
        await until(events, "final", runId=run["id"], stopReason="stop")
        await asyncio.sleep(_SECONDS_OF_WATCHING)


async def _read_lists(client: Client, _: str) -> None:
    for path in _LISTS:
        expect((await client.get(path))["items"], f"{path} is empty")


async def _call_gateway(version: str, client: Client, tag: str) -> None:
    """A client that opens a session never ends it, as many real ones do not."""
    peer, script = HttpPeer(None, key=None, version=version), Script(tag)
    headers = {name: value for name, value in peer.headers.items() if name != "Authorization"}

    async def post(text: str) -> str:
        async with client.request("POST", "/mcp", headers, data=text) as response:
            if session := response.headers.get("Mcp-Session-Id"):
                headers["Mcp-Session-Id"] = session
            return await response.text()

    if version == HANDSHAKE:
        await post(peer.request("initialize", **HELLO)[1])
        await post('{"jsonrpc":"2.0","method":"notifications/initialized"}')
    headers |= {"Mcp-Method": "tools/call", "Mcp-Name": "lookup"}
    answer = await post(peer.request("tools/call", {"order": script.order(1), "ms": 0}, name="lookup")[1])
    result = json.loads(answer.rpartition("data: ")[2]).get("result")
    expect(result and text_of(result) == script.result(1), f"/mcp answered {answer}")


VISITS: list[Visit] = [
    *(partial(visit, surface) for visit in (_approve, _deny, _chat, _use_tools) for surface in SURFACES),
    _converse,
    partial(_cancel_at, "content_delta", _endless),
    partial(_cancel_at, "run_paused", partial(refund, is_denied=True)),
    _leave_invoke,
    _leave_and_return,
    _watch,
    _read_lists,
    *(partial(_call_gateway, version) for version in (HANDSHAKE, MODERN)),
]

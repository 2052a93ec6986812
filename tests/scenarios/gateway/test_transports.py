"""What passes through the gateway is unchanged, on both transports and in both protocol eras."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from tests.support.api import key, key_of
from tests.support.gateway import HANDSHAKE, HELLO, MODERN, HttpPeer, call_tool, stdio_peer, text_of
from tests.support.rogue import Rogue, tool
from tests.support.server import run_sayso, write_config
from tests.support.waiting import eventually

PEOPLE = [key("bot", "mcp"), key("uma", "user"), key("abe", "approver")]
TOOLS = [
    tool("act", title="Act", annotations={"readOnlyHint": True}, outputSchema={"type": "object"}),
    tool("route", {"type": "object", "properties": {"zone": {"type": "string", "x-mcp-header": "Zone"}}}),
    tool("drop"),
]
SAFETY = {"approval": {"rules": [{"tool": "drop", "action": "deny", "reason": "Never from an agent."}]}}
EXACT = '{"z":1.0,"a":1e3,"big":36893488147419103233, "é":"\\u00e9","fine":0.10000000000000000001}'
BODY_LIMIT = 200_000


@pytest.fixture(scope="module")
def shared_upstream(tmp_path_factory):
    return Rogue(tmp_path_factory.mktemp("upstream"), tools=TOOLS)


@pytest.fixture
def upstream(shared_upstream):
    shared_upstream.forget()
    return shared_upstream


@pytest.fixture(scope="module")
async def sayso(start_gateway, shared_upstream):
    return await start_gateway(
        {"MAX_REQUEST_BODY_BYTES": BODY_LIMIT},
        mcpTools=[shared_upstream.config()],
        safety=SAFETY,
        auth={"keys": PEOPLE},
    )


@pytest.fixture(
    scope="module",
    params=[(way, era) for way in ("http", "stdio") for era in (HANDSHAKE, MODERN)],
    ids="-".join,
)
async def peer(request, sayso):
    way, era = request.param
    async with AsyncExitStack() as stack:
        if way == "http":
            yield await HttpPeer(sayso, key_of("bot"), era).start()
        else:
            yield await stack.enter_async_context(stdio_peer(sayso.folder, era))


async def test_tools_are_listed_as_written_without_the_denied_one(peer):
    assert (await peer.ask("tools/list"))["tools"] == TOOLS[:2]


async def test_only_tools_are_advertised(peer):
    about = peer.greeting if peer.version == HANDSHAKE else await peer.ask("server/discover")
    assert about["capabilities"] == {"tools": {"listChanged": True}}


async def test_structured_content_comes_out_byte_for_byte(peer):
    response = await peer.call_raw("act", {"result": f'{{"content":[],"structuredContent":{EXACT}}}'})
    assert f'"structuredContent":{EXACT}' in response
    assert json.loads(response)["result"].get("resultType") == (
        "complete" if peer.version == MODERN else None
    )


async def test_arguments_arrive_with_every_digit(peer, upstream):
    await peer.call_raw("act", '{"big":36893488147419103233,"fine":0.10000000000000000001,"one":1.0}')
    [received] = upstream.received("tools/call")
    assert '{"big":36893488147419103233,"fine":0.10000000000000000001,"one":1.0}' in received["raw"]


async def test_a_result_too_deep_for_the_sdk_passes(peer):
    assert "[" * 500 + "]" * 500 in await peer.call_raw("act", {"nest": 500})


@pytest.mark.parametrize("arguments", ["[1]", '{"a":NaN}', '{"a":' + "[" * 70 + "]" * 70 + "}"], ids=len)
async def test_unreadable_arguments_run_nothing(peer, upstream, arguments):
    assert json.loads(await peer.call_raw("act", arguments))["error"]["code"] == -32602
    assert upstream.calls == []


async def test_a_denied_tool_does_not_run(peer, upstream):
    result = await peer.call("drop")
    assert result["isError"] and "Never from an agent." in text_of(result)
    assert upstream.calls == []


async def test_progress_passes_through(peer):
    async with peer.calling("act", {"progress": "halfway", "sleep": 0.1}) as replies:
        progress = await replies.notification("notifications/progress")
        assert progress == {"progressToken": replies.id, "progress": 1, "total": 2, "message": "halfway"}
        assert text_of(await replies.result()) == "act ran"


async def test_cancellation_passes_through(peer, upstream):
    async with peer.calling("act", {"progress": "begun", "sleep": 0.5, "by": id(peer)}) as replies:
        await replies.notification("notifications/progress")
        # Without a session, a client cancels by closing the connection.
        if not (isinstance(peer, HttpPeer) and peer.version == MODERN):
            await peer.notify("notifications/cancelled", requestId=replies.id)
    [cancelled] = await eventually(lambda: upstream.received("notifications/cancelled"))
    assert cancelled["params"]["requestId"] == upstream.received("tools/call")[0]["id"]
    assert text_of(await peer.call("act")) == "act ran"


async def test_a_changed_list_is_announced(peer):
    async with peer.listening() as news:
        for tools, names in (([*TOOLS, tool("new")], ["act", "route", "new"]), (TOOLS, ["act", "route"])):
            await peer.call("act", become=tools)
            await news.notification("notifications/tools/list_changed")
            assert await peer.tool_names() == names


async def test_the_endpoint_needs_a_credential_with_a_role(sayso):
    for credential, status in (("wrong", 401), (key_of("abe"), 403), (key_of("uma"), 200)):
        stranger = HttpPeer(sayso, credential)
        assert (await stranger.post(stranger.request("initialize", **HELLO)[1])).status == status
    assert (await sayso.request("POST", "/mcp", json={})).status == 401


async def test_a_session_belongs_to_the_credential_that_opened_it(sayso, upstream):
    owner = await HttpPeer(sayso, key_of("bot")).start()
    borrowed = owner.headers | {"Authorization": f"Bearer {key_of('uma')}"}
    _, call = owner.request("tools/call", name="act")
    for method in ("POST", "GET", "DELETE"):
        assert (await sayso.request(method, "/mcp", data=call, headers=borrowed)).status == 404
    assert upstream.calls == []
    assert text_of(await owner.call("act")) == "act ran"


async def test_a_header_that_contradicts_the_arguments_runs_nothing(sayso, upstream):
    peer = HttpPeer(sayso, key_of("bot"), MODERN)
    _, call = peer.request("tools/call", {"zone": "eu"}, name="route")
    routing = {"Mcp-Method": "tools/call", "Mcp-Name": "route"}
    for mirrored in ({}, {"Mcp-Param-Zone": "us"}):
        refused = await peer.post(call, routing | mirrored)
        assert (refused.status, (await refused.json())["error"]["code"]) == (400, -32020)
    assert (await peer.post(call, routing | {"Mcp-Param-Zone": "eu"})).status == 200
    assert upstream.calls == ["route"]


async def test_a_reused_request_id_is_refused_and_the_first_call_keeps_its_result(sayso, upstream):
    peer = await HttpPeer(sayso, key_of("bot")).start()
    _, call = peer.request("tools/call", {"sleep": 0.7}, name="act")
    first = asyncio.create_task(peer.post(call))
    await eventually(lambda: upstream.calls)
    second = await peer.post(call)
    assert second.status == 400 and "still open" in await second.text()
    assert "act ran" in await (await first).text()
    assert upstream.calls == ["act"]


async def test_a_call_whose_meta_is_null_is_cancelled_like_any_other(sayso, upstream):
    peer = await HttpPeer(sayso, key_of("bot")).start()
    params = {"name": "act", "arguments": {"hang": True}, "_meta": None}
    call = json.dumps({"jsonrpc": "2.0", "id": "plain", "method": "tools/call", "params": params})
    answer = asyncio.create_task(peer.post(call))
    await eventually(lambda: upstream.calls)
    await peer.notify("notifications/cancelled", requestId="plain")
    await eventually(lambda: upstream.received("notifications/cancelled"))
    assert await (await answer).text() == ""


async def test_an_ended_session_runs_nothing_and_its_calls_are_cancelled(sayso, upstream):
    peer = await HttpPeer(sayso, key_of("bot")).start()
    async with peer.calling("act", {"progress": "begun", "sleep": 0.5, "by": "leaver"}) as replies:
        await replies.notification("notifications/progress")
        assert (await sayso.request("DELETE", "/mcp", headers=peer.headers)).status == 200
        assert await replies.next() == ""
    await eventually(lambda: upstream.received("notifications/cancelled"))
    _, call = peer.request("tools/call", name="act")
    assert (await peer.post(call)).status == 404
    del peer.headers["Mcp-Session-Id"]
    assert (await peer.post(call)).status == 400
    assert upstream.calls == ["act"]


async def test_an_oversized_body_is_refused(sayso, upstream):
    peer = await HttpPeer(sayso, key_of("bot")).start()
    assert (await peer.post(peer.request("tools/call", {"a": "x" * BODY_LIMIT}, name="act")[1])).status == 413
    assert upstream.calls == []


async def test_stdio_answers_bad_lines_and_goes_on(sayso):
    async with stdio_peer(sayso.folder, MAX_REQUEST_BODY_BYTES=1000) as peer:
        for line, complaint in (("nonsense", "not one JSON-RPC"), ("x" * 5000, "MAX_REQUEST_BODY_BYTES")):
            await peer.write(line)
            assert complaint in json.loads(await peer.read())["error"]["message"]
        assert await peer.tool_names() == ["act", "route"]


@pytest.mark.parametrize(
    ("credential", "complaint"), [("wrong", "not a valid"), (key_of("abe"), "lacks the role")]
)
async def test_stdio_refuses_an_unfit_key(sayso, credential, complaint):
    finished = await run_sayso("mcp", env={"SAYSO_KEY": credential}, cwd=sayso.folder)
    assert (finished.code, finished.stdout) == (2, "")
    assert complaint in finished.stderr


async def test_stdio_does_not_open_the_model_of_its_file(tmp_path, upstream):
    unopenable = {"provider": "scripted", "script": "missing.yaml"}
    write_config(tmp_path, {"systemPrompt": "Hi.", "model": unopenable, "mcpTools": [upstream.config()]})
    async with stdio_peer(tmp_path) as peer:
        assert text_of(await peer.call("act")) == "act ran"


async def test_open_streams_do_not_hold_up_a_shutdown(start_gateway, shared_upstream):
    safety = {"approval": {"mode": "selected", "tools": ["drop"]}}
    server = await start_gateway(mcpTools=[shared_upstream.config()], safety=safety, auth={"keys": PEOPLE})
    assert "act ran" in await call_tool(server, key_of("bot"), "act", {})
    old, new = [await HttpPeer(server, key_of("bot"), era).start() for era in (HANDSHAKE, MODERN)]
    async with old.listening() as stream, new.listening(), old.calling("drop", {}) as held:
        await held.notification("notifications/progress")
        assert await asyncio.wait_for(server.stop(), 5) == 0
        assert await stream.next() == ""
        assert (await held.result())["isError"]
    assert [record for record in server.logs if record["level"] in ("warn", "error")] == []

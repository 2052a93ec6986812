"""The protocol around the calls: handshakes, what a server says unasked, and goodbyes."""

import asyncio
import json
import subprocess
import sys

import pytest

from sayso.tools.mcp.jsonrpc import MAX_OPEN_REQUESTS, Message, UndeliveredError
from sayso.tools.mcp.session import Session
from tests.support.model import call, calls, output_of, says
from tests.support.rest import Rest
from tests.support.rogue import tool
from tests.support.waiting import eventually
from tests.tools.test_mcp_discovery import having, start_up_error

both_transports = pytest.mark.parametrize("transport", ["stdio", "http"])


def message(**members):
    return json.dumps({"jsonrpc": "2.0", **members})


CHANGED = message(method="notifications/tools/list_changed")
AGREED = message(method="notifications/subscriptions/acknowledged", params={"notifications": {}})


def replies(server):
    return {entry["id"]: entry for entry in server.log if "method" not in entry}


@both_transports
@pytest.mark.usefixtures("real_exec")
async def test_a_run_needs_neither_the_sdk_nor_other_slow_imports(start, model, rogue, transport):
    sayso = await start({"PYTHONPROFILEIMPORTTIME": 1}, mcpTools=[(await rogue(transport)).config()])
    assert (await output_of(sayso, model, "act"))["content"] == "act ran"

    lines = [line for line in sayso.stderr.split("\n") if line.startswith("import time:")]
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "sayso.tools.mcp.session" in imported
    assert not imported & {"mcp", "mcp_types", "httpx2", "fastapi", "rich"}


@pytest.mark.parametrize(("module", "spared"), [("server", ["aiohttp"]), ("http", [])])
def test_the_client_itself_needs_no_anyio(module, spared):
    """Starlette imports it, so a whole server cannot show this."""
    script = f"import sys, sayso.tools.mcp.{module}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not set(imported) & {"mcp", "mcp_types", "httpx2", "anyio", *spared}


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
async def test_a_session_keeps_the_servers_version_and_id_until_its_goodbye(start, model, rogue, version):
    server = await rogue("http", version=version, deleteStatus=200)
    sayso = await start(mcpTools=[server.config()])
    await output_of(sayso, model, "act")
    await sayso.stop()

    first, *rest = server.log
    assert (first["params"]["protocolVersion"], first["params"]["capabilities"]) == ("2025-11-25", {})
    assert [one["method"] for one in rest] == [
        "notifications/initialized",
        "tools/list",
        "tools/call",
        "DELETE",
    ]
    assert {one["headers"]["mcp-protocol-version"] for one in rest} == {version}
    assert len({one["headers"]["mcp-session-id"] for one in rest}) == 1


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"version": "2099-01-01"}, "offers the protocol version 2099-01-01. Sayso speaks"),
        ({"version": "2099-01-01", "modern": True}, "offers the protocol version 2099-01-01. Sayso speaks"),
        ({"version": 7}, "does not follow the protocol"),
        ({"tools": [{"title": "No name"}]}, "does not follow the protocol"),
    ],
)
async def test_a_server_that_cannot_be_understood_stops_the_start(tmp_path, model, rogue, plan, words):
    assert words in await start_up_error(tmp_path, model, (await rogue(**plan)).config())


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"command": "sh", "args": ["-c", "exit 3"]}, "it exited with code 3"),
        ({"command": "sh", "args": ["-c", "exec >&-; sleep 60"]}, "it closed its pipes"),
        ({"command": "sh", "args": ["-c", "exec <&-; sleep 60"]}, "it closed its pipes"),
        ({"cwd": "nowhere"}, "its cwd 'nowhere' is not a folder"),
    ],
)
async def test_a_process_that_fails_at_once_is_described(tmp_path, model, rogue, changes, words):
    assert words in await start_up_error(tmp_path, model, (await rogue()).config(**changes))


async def test_a_url_that_leads_to_a_web_page_is_described(tmp_path, model):
    site = await Rest().start()
    site.replies(text="Welcome", content_type="text/html")

    fault = await start_up_error(tmp_path, model, {"name": "site", "transport": "http", "url": site.url})

    await site.stop()
    assert "it answered with text/html, not with JSON" in fault


async def test_a_server_that_has_no_tools_to_list_is_no_fault(start, rogue):
    sayso = await start(mcpTools=[(await rogue(tools=None)).config()])

    assert sayso.logged("MCP server ready")[0]["tools"] == 0


@both_transports
async def test_a_ping_is_answered_and_other_requests_are_refused(start, model, rogue, transport):
    server = await rogue(transport)
    sayso = await start(mcpTools=[server.config()])
    asked = [message(id="p", method="ping"), message(id=0, method="roots/list"), message(method="odd/notice")]

    assert (await output_of(sayso, model, "act", say=asked))["content"] == "act ran"

    await eventually(lambda: len(replies(server)) == 2)
    assert (replies(server)["p"]["result"], replies(server)[0]["error"]["code"]) == ({}, -32601)


async def test_only_a_calls_own_reply_ends_it(start, model, rogue):
    server = await rogue()
    sayso = await start(mcpTools=[server.config()])
    strays = [
        *(json.dumps({"id": number, "result": {"content": []}}) for number in range(1, 6)),
        *(message(id=number, method="ping") for number in range(1, 6)),
        message(id=999, result={"content": []}),
        message(id=None, error={"code": -32700, "message": "Parse error"}),
        message(method="notifications/progress", params={"progress": "much"}),
    ]

    assert (await output_of(sayso, model, "act", say=strays))["content"] == "act ran"
    assert len(sayso.logged("not a message")) == 5


async def test_a_flood_of_requests_from_a_server_that_does_not_read_is_not_all_answered(start, model, rogue):
    server = await rogue()
    sayso = await start(mcpTools=[server.config()])

    flooded = await output_of(sayso, model, "act", say=[message(id="p", method="ping")], times=40_000)

    assert flooded["content"] == (await output_of(sayso, model, "act"))["content"] == "act ran"
    assert 10_000 <= sum("method" not in entry for entry in server.log) < 40_000


async def test_a_request_beyond_the_limit_is_not_sent():
    sent, may_reply = [], asyncio.Event()

    class Slow:
        async def exchange(self, request):
            sent.append(request.id)
            await may_reply.wait()
            return Message(request.id, True, result=b"{}")

    session = Session("slow", lambda *_: Slow(), None, print, print)
    waiting = asyncio.gather(*(session.request("ping", {}) for _ in range(MAX_OPEN_REQUESTS)))
    await eventually(lambda: len(sent) == MAX_OPEN_REQUESTS)

    with pytest.raises(UndeliveredError):
        await session.request("ping", {})
    may_reply.set()
    await waiting

    assert len(sent) == MAX_OPEN_REQUESTS
    assert await session.request("ping", {}) == b"{}"


async def test_large_calls_wait_for_room_in_the_pipe_and_all_arrive(start, model, rogue):
    server = await rogue()
    sayso = await start(mcpTools=[server.config()])
    model.script(calls(*(call("act", n=n, sleep=0.1, load="x" * 300_000) for n in range(4))), says("Ok"))
    model.default = says("Ok")

    run = await sayso.invoke("Go")

    assert [output["content"] for output in run.outputs] == ["act ran"] * 4


async def test_a_message_past_the_limit_fails_its_call_and_the_process_is_replaced(start, model, rogue):
    sayso = await start(mcpTools=[(await rogue()).config()])

    lost = await output_of(sayso, model, "act", size=64 * 1024 * 1024)

    assert lost["code"] == "outcome_unknown" and "larger than 67108864 bytes" in lost["content"]
    assert (await output_of(sayso, model, "act"))["content"] == "act ran"


async def test_the_sessions_own_stream_is_taken_up_again_and_brings_changes(start, rogue):
    streams = ["id: 7\nretry: 0\ndata: {oops\n\n", 503, f"data: {CHANGED}\n\n", 405]
    server = await rogue("http", streams=streams)
    await start(mcpTools=[server.config()])

    await eventually(lambda: len(server.received("tools/list")) == 2 and len(server.received("GET")) == 4)

    assert [one["headers"].get("last-event-id") for one in server.received("GET")] == [None, "7", "7", "7"]


async def test_a_stateless_server_is_asked_to_announce_changes(start, rogue):
    server = await rogue(modern=True, listen=[AGREED, CHANGED])
    sayso = await start(mcpTools=[server.config()])

    await eventually(lambda: len(server.received("tools/list")) == 2)

    [asked] = server.received("subscriptions/listen")
    assert asked["params"]["notifications"] == {"toolsListChanged": True}
    assert asked["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] == "2026-07-28"
    assert not sayso.logged("MCP connection lost")


@pytest.mark.parametrize(
    ("transport", "ending"),
    [
        ("stdio", ['{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":ID}}']),
        ("stdio", ['{"jsonrpc":"2.0","id":ID,"result":{}}']),
        ("http", []),
    ],
)
async def test_a_subscription_that_ends_brings_a_new_connection(start, rogue, transport, ending):
    server = await rogue(transport, modern=True, listen=[AGREED, *ending])
    sayso = await start(mcpTools=[server.config()])

    await eventually(lambda: len(server.received("server/discover")) > 1)

    assert sayso.logged("MCP connection lost")[0]["cause"] == "its stream of changes ended"


@both_transports
async def test_a_refused_subscription_is_only_a_warning(start, model, rogue, transport):
    sayso = await start(mcpTools=[(await rogue(transport, modern=True, listen=[])).config()])

    await eventually(lambda: sayso.logged("does not announce changes"))

    assert (await output_of(sayso, model, "act"))["content"] == "act ran"
    assert not sayso.logged("MCP connection lost")


def mirrored(header, kind="string"):
    return {"type": kind, "x-mcp-header": header}


async def test_routing_headers_are_encoded_and_a_tool_with_unfit_ones_is_left_out(start, model, rogue):
    fit = having(
        city=mirrored("City"),
        odd=mirrored("Odd"),
        absent=mirrored("Absent"),
        box=having(n=mirrored("N", "integer"), on=mirrored("On", "boolean")),
    )
    unfit = {
        "spaced": having(a=mirrored("A b")),
        "twice": having(a=mirrored("A"), b=mirrored("a")),
        "fraction": having(a=mirrored("A", "number")),
        "listed": having(a={"type": "array", "items": mirrored("A")}),
    }
    server = await rogue("http", [tool("act", fit), *map(tool, unfit, unfit.values())], modern=True)
    sayso = await start(mcpTools=[server.config()])

    await output_of(sayso, model, "act", city="Köln", odd="=?base64??=", box={"n": 7, "on": False})

    headers = server.received("tools/call")[0]["headers"]
    assert {name: value for name, value in headers.items() if name.startswith("mcp-")} == {
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": "tools/call",
        "mcp-name": "act",
        "mcp-param-city": "=?base64?S8O2bG4=?=",
        "mcp-param-odd": "=?base64?PT9iYXNlNjQ/Pz0=?=",
        "mcp-param-n": "7",
        "mcp-param-on": "false",
    }
    assert list(model.offered) == ["act", "todowrite"]
    assert len(sayso.logged("MCP tool left out")) == len(unfit)


@both_transports
async def test_a_call_carries_its_trace(start, model, rogue, transport):
    server, trace = await rogue(transport), "ab" * 16
    sayso = await start({"OTEL_ENABLED": 1, "OTEL_TRACES_EXPORTER": "console"}, mcpTools=[server.config()])
    model.script(calls(call("act")), says("Ok"))

    await sayso.invoke("Go", headers={"traceparent": f"00-{trace}-{'cd' * 8}-01"})

    [made] = server.received("tools/call")
    assert trace in made["params"]["_meta"]["traceparent"]
    assert transport == "stdio" or trace in made["headers"]["traceparent"]

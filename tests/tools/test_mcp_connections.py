"""Processes and sessions: losing them, replacing them, and leaving none behind."""

import asyncio
import base64
import json
import os
import signal
from datetime import datetime

import psutil
import pytest

from sayso.config.mcp_settings import StdioServer
from sayso.tools.mcp.stdio import StdioTransport
from tests.support.model import call, calls, output_of, says
from tests.support.server import gated
from tests.support.waiting import eventually


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_a_child_gets_only_its_own_environment_and_that_wins(start, model, shop, tmp_path):
    server = shop.config(env={"MINE": "1", "HOME": "/configured"}, cwd=str(tmp_path))
    sayso = await start({"OPENAI_API_KEY": "k", "OTHER": "x", "TERM": "dumb"}, mcpTools=[server])

    seen = json.loads((await output_of(sayso, model, "environment"))["content"])

    # Python itself adds the locale where there is none.
    assert set(seen["env"]) - {"LC_CTYPE"} == {"MINE", "HOME", "PATH", "TERM"}
    assert (seen["env"]["HOME"], seen["cwd"]) == ("/configured", str(tmp_path))


@pytest.mark.usefixtures("real_exec")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, "replaced"])
async def test_neither_a_launcher_nor_its_stubborn_server_is_left_behind(start, rogue, ending):
    server = await rogue(stubborn=True)
    real = server.config()
    launcher = server.config(
        command="sh", args=["-c", 'trap "" TERM; "$@"; true', "sh", real["command"], *real["args"]]
    )
    sayso = await start(mcpTools=[launcher])
    family = [child.pid for child in psutil.Process(sayso.process.pid).children(recursive=True)]
    assert server.log[0]["pid"] in family

    if ending == "replaced":
        os.kill(psutil.Process(server.log[0]["pid"]).ppid(), signal.SIGKILL)
    else:
        await sayso.stop(ending)

    await eventually(lambda: not any(map(is_alive, family)))


async def test_a_server_whose_start_is_cancelled_is_asked_to_end_before_it_is_killed(tmp_path):
    script = 'trap "touch asked; exit" TERM; touch ready; while :; do sleep 0.05; done'
    server = StdioServer(name="slow", transport="stdio", command="sh", args=["-c", script], cwd=str(tmp_path))

    async def start():
        async with StdioTransport(server, print, print).running():
            await asyncio.Event().wait()

    starting = asyncio.create_task(start())
    await eventually((tmp_path / "ready").exists)
    starting.cancel()
    await asyncio.wait([starting])

    assert starting.cancelled() and (tmp_path / "asked").exists()


async def test_a_server_that_dies_in_mid_call_leaves_it_unknown_and_is_started_again(start, model, shop):
    sayso = await start(mcpTools=[shop.config()], safety=gated("refund"))
    model.script(
        calls(call("refund", order=1, crash=True)), calls(call("lookup", order=2)), says("Ok"), says("Ok")
    )
    history = (await sayso.invoke("Go")).approved()

    died, next_call = (await sayso.invoke(history)).outputs

    assert died["content"].startswith("outcome_unknown") and "exited with code 1" in died["content"]
    assert next_call["status"] == "succeeded"
    assert (await sayso.invoke(history)).outputs == [died]
    assert shop.refunds == [1]


async def test_reconnecting_backs_off_and_calls_meanwhile_are_not_sent(start, model, rogue):
    server = await rogue("http")
    sayso = await start(mcpTools=[server.config()])
    await server.stop()

    assert (await output_of(sayso, model, "act"))["code"] == "not_sent"
    await eventually(lambda: len(sayso.logged("MCP reconnect failed")) >= 3)
    first, second, third = (
        datetime.fromisoformat(record["time"]) for record in sayso.logged("MCP reconnect failed")[:3]
    )
    assert (second - first).total_seconds() >= 0.75 and (third - second).total_seconds() >= 1.5

    await server.start()
    assert (await output_of(sayso, model, "act"))["content"] == "act ran"


async def test_a_noisy_stderr_stalls_nothing_and_never_reaches_the_model(start, model, rogue):
    sayso = await start(mcpTools=[(await rogue()).config()])

    for _ in range(3):
        assert (await output_of(sayso, model, "act", noise=20_000))["content"] == "act ran"

    assert "noise 0" not in model.bodies[-1]
    assert any(record["msg"] == "MCP server stderr" for record in sayso.logs)


@pytest.mark.parametrize("status", [404, 400])
async def test_an_expired_session_is_replaced_and_each_call_sent_again_once(start, model, rogue, status):
    server = await rogue("http", lostStatus=status)
    sayso = await start(mcpTools=[server.config(headers={"X-Team": "desk"})])
    await output_of(sayso, model, "act", forget=True)
    server.forget()
    model.script(calls(*(call("act", n=n) for n in range(5))), says("Ok"))

    run = await sayso.invoke("Go")

    assert [output["content"] for output in run.outputs] == ["act ran"] * 5
    assert len(server.calls) == 5
    [initialize] = server.received("initialize")
    assert "mcp-session-id" not in initialize["headers"]
    assert {entry["headers"]["x-team"] for entry in server.log} == {"desk"}

    server.forget()
    assert (await output_of(sayso, model, "act", unwelcome=True))["code"] == "not_sent"
    assert server.calls == []


async def test_only_a_status_that_proves_it_says_that_a_call_did_not_run(start, model, rogue):
    server = await rogue("http")
    sayso = await start(mcpTools=[server.config()])
    expected = {
        400: "mcp_error",
        403: "not_sent",
        429: "not_sent",
        202: "outcome_unknown",
        500: "outcome_unknown",
        504: "outcome_unknown",
    }

    assert {
        status: (await output_of(sayso, model, "act", status=status))["code"] for status in expected
    } == expected
    assert (await output_of(sayso, model, "act", ping_and_forget=True))["code"] == "outcome_unknown"
    assert (await output_of(sayso, model, "act", exit=True))["code"] == "outcome_unknown"
    assert len(server.calls) == len(expected) + 2


async def test_client_credentials_get_a_token_and_a_new_one_when_it_is_refused(start, model, rogue):
    server = await rogue("http", oauth=True)
    oauth = {
        "issuer": f"http://127.0.0.1:{server.port}",
        "clientId": "desk",
        "clientSecret": "hush",
        "scopes": ["pay"],
    }
    sayso = await start(mcpTools=[server.config(oauth=oauth)])

    await output_of(sayso, model, "act", forget=True)
    assert (await output_of(sayso, model, "act"))["content"] == "act ran"

    first, _ = (entry for entry in server.log if "token_request" in entry)
    assert "grant_type=client_credentials" in first["token_request"] and "scope=pay" in first["token_request"]
    assert first["headers"]["Authorization"] == f"Basic {base64.b64encode(b'desk:hush').decode()}"
    assert len(server.calls) == 2


async def test_progress_reaches_the_client_while_the_tool_runs(start, model, rogue):
    sayso = await start(mcpTools=[(await rogue()).config()])
    model.script(calls(call("act", id="c1", progress="half\n\nevent: final", sleep=60)))

    async with sayso.streaming("Go") as response, asyncio.timeout(20):
        await response.content.readuntil(b"\n\n")
        assert await response.content.readuntil(b"\n\n") == b": progress c1 1/2 half event: final\n\n"


async def test_a_stream_that_breaks_off_is_resumed_and_the_call_not_sent_again(start, model, rogue):
    server = await rogue("http")
    sayso = await start(mcpTools=[server.config()])

    assert (await output_of(sayso, model, "act", break_off="e1"))["content"] == "act ran"
    assert server.calls == ["act"]


async def test_a_call_over_http_that_times_out_is_cancelled_at_its_server(start, model, rogue):
    server = await rogue("http")
    sayso = await start(mcpTools=[server.config()], safety={"toolTimeout": "1s"})

    assert (await output_of(sayso, model, "act", hang=True))["code"] == "outcome_unknown"
    [cancelled] = await eventually(lambda: server.received("notifications/cancelled"))
    assert cancelled["params"]["requestId"] == server.received("tools/call")[0]["id"]


async def test_calls_over_http_share_connections(start, model, rogue):
    server = await rogue("http", keepAlive=True)
    sayso = await start(mcpTools=[server.config()])

    for _ in range(8):
        await output_of(sayso, model, "act")

    assert len({entry["port"] for entry in server.received("tools/call")}) <= 3

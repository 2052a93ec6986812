"""MCP servers that were written elsewhere."""

import sys
from contextlib import AsyncExitStack

import pytest

from tests.support.model import call, calls, output_of, says
from tests.support.needs import node_program
from tests.support.rogue import listening
from tests.support.server import gated
from tests.support.shop import SERVER as SHOP_SERVER
from tests.support.waiting import eventually, free_port


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_server_everything(start, model, transport):
    program, port = node_program("mcp-server-everything"), free_port()
    async with AsyncExitStack() as running:
        reach = {"command": program, "args": ["stdio"]}
        if transport == "http":
            reach = {"url": f"http://127.0.0.1:{port}/mcp"}
            await running.enter_async_context(listening(port, program, "streamableHttp", PORT=port))
        sayso = await start(
            mcpTools=[{"name": "everything", "transport": transport, **reach}], safety=gated("echo")
        )

        assert "3.5" in (await output_of(sayso, model, "get-sum", a=1, b=2.5))["content"]
        assert "[image/png of " in (await output_of(sayso, model, "get-tiny-image"))["content"]
        assert (
            "temperature"
            in (await output_of(sayso, model, "get-structured-content", location="Chicago"))["content"]
        )
        assert (await output_of(sayso, model, "get-sum", a="one"))["code"] == "invalid_arguments"
        model.script(calls(call("trigger-long-running-operation", duration=0.4, steps=2)), says("Ok"))
        assert ": progress " in (await sayso.invoke("Go")).raw

        model.script(calls(call("echo", message="naïve 猫")), says("Ok"))
        paused = await sayso.invoke("Go")
        if transport == "http":
            await running.aclose()
            await running.enter_async_context(listening(port, program, "streamableHttp", PORT=port))
        assert (await sayso.invoke(paused.approved())).outputs[0]["content"] == "Echo: naïve 猫"


async def test_server_filesystem(start, model, tmp_path):
    server = {"name": "files", "transport": "stdio", "command": node_program("mcp-server-filesystem")}
    sayso = await start(
        mcpTools=[{**server, "args": [str(tmp_path)]}], safety=gated("write_*", "edit_*", "move_*")
    )
    note = tmp_path / "note.txt"
    model.script(calls(call("write_file", path=str(note), content="Buy milk")), says("Ok"), says("Ok"))

    paused = await sayso.invoke("Go")
    assert not note.exists()
    await sayso.invoke(paused.approved())
    assert note.read_text() == "Buy milk"

    note.write_text("Changed since")
    await sayso.invoke(paused.approved())
    assert (await output_of(sayso, model, "read_text_file", path=str(note)))["content"] == "Changed since"


async def test_the_python_sdks_server_over_http_with_cancellation(start, model, shop):
    port = free_port()
    async with listening(port, sys.executable, SHOP_SERVER, shop.path, str(port)):
        sayso = await start(
            mcpTools=[{"name": "shop", "transport": "http", "url": f"http://127.0.0.1:{port}/mcp"}]
        )
        assert (await output_of(sayso, model, "lookup", order=1))["content"] == "Order 1 is paid."

        model.script(calls(call("lookup", order=2, seconds=60)))
        async with sayso.streaming("Go"):
            await eventually(lambda: 2 in shop.orders("lookup"))
        await eventually(lambda: shop.orders("cancelled") == [2])

"""The example that `make run` starts, on its script and on a real model."""

import asyncio

import pytest
from ruamel.yaml import YAML

from tests.support.example import REQUEST, assert_refunds_once, copy_example, refunds, without_models
from tests.support.server import Server, clean_environment, write_config
from tests.support.stream import Invocation, user
from tests.support.tiny_model import smollm2
from tests.support.waiting import eventually

pytestmark = pytest.mark.sqlite_only("serves the example's file as it is")


@pytest.fixture
def example(tmp_path):
    return copy_example(tmp_path)


@pytest.mark.usefixtures("real_exec")
async def test_with_no_model_the_printed_curl_line_leads_to_one_refund(start, example):
    sayso = await start.serve(Server(example, without_models(example)))
    await eventually(lambda: "curl " in sayso.stdout)
    assert "NO MODEL could be had, so the replies come from the script script.yaml" in sayso.stdout
    [line] = [line for line in sayso.stdout.splitlines() if line.strip().startswith("curl ")]

    shell = await asyncio.create_subprocess_shell(
        line, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.DEVNULL, env=clean_environment()
    )
    printed, _ = await shell.communicate()

    assert shell.returncode == 0
    paused = Invocation([user(REQUEST)], {}, printed.decode())
    assert [call["name"] for call in paused.all("tool_call")] == ["lookup_order", "refund_order"]
    approved = await assert_refunds_once(sayso, paused)
    assert "Refunded $89.00" in approved.final["content"]


async def test_a_denied_refund_is_not_paid(start, example):
    sayso = await start.serve(Server(example, without_models(example)))
    paused = await sayso.invoke(REQUEST)

    run = await sayso.invoke(paused.denied(reason="Worn for a year"))

    assert "Worn for a year" in run.final["content"]
    assert refunds(example) == []


@pytest.mark.timeout(900)  # The first run downloads 720 MB.
async def test_a_real_local_model_asks_for_a_refund_that_is_paid_once(start, example):
    config = YAML(typ="safe").load(example / "sayso.yaml")
    name = str(await asyncio.to_thread(smollm2))
    config["model"] = {
        "provider": "local",
        "name": name,
        "temperature": 0,
        "maxOutputTokens": 64,
        "threads": 1,
    }
    write_config(example, config)
    sayso = await start.serve(Server(example, without_models(example)))

    paused = await sayso.invoke(REQUEST)

    assert paused.one("tool_approval_requested")["name"] == "refund_order"
    await assert_refunds_once(sayso, paused)
    assert sayso.logged("local model loaded")[0]["contextWindow"] == 8192

"""What MCP servers send back, over each transport."""

import base64
import json

import pytest

from tests.support.model import call, calls, completes, output_of, says
from tests.support.rogue import Rogue
from tests.support.server import gated
from tests.support.stream import decision, decisions, user
from tests.support.waiting import eventually

EXACT = '{"n":8123456789012345679,"rate":0.123456789012345678901,"huge":123456789012345678901234567890}'


@pytest.fixture(scope="module", params=["stdio", "http", "http as json"])
async def pair(request, start_shared, tmp_path_factory):
    transport, _, form = request.param.partition(" as ")
    server = await Rogue(tmp_path_factory.mktemp("rogue"), transport, ["act", "pay"], json=bool(form)).start()
    yield await start_shared(mcpTools=[server.config()], safety={**gated("pay"), "toolTimeout": "2s"}), server
    await server.stop()


@pytest.fixture
def sayso(pair):
    return pair[0]


@pytest.fixture
def server(pair):
    pair[1].forget()
    return pair[1]


@pytest.mark.parametrize(
    ("result", "status", "content"),
    [
        (
            '{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}],"structuredContent":{}}',
            "succeeded",
            "a\nb",
        ),
        ('{"content":[],"structuredContent":{"n":1.0,"a":1e3}}', "succeeded", '{"n":1.0,"a":1e3}'),
        ('{"structuredContent":{"n":3}}', "succeeded", '{"n":3}'),
        ('{"toolResult":{"old":true}}', "succeeded", '{"old":true}'),
        ('{"content":[]}', "succeeded", ""),
        ('{"content":[{"type":"hologram","x":1}]}', "succeeded", '{"type":"hologram","x":1}'),
        ('{"content":[{"type":"text","text":"a\\u0000b x\\ud83d"}]}', "succeeded", "a\0b x\ufffd"),
        (
            '{"content":[{"type":"text","text":"order 7 is locked"}],"isError":true}',
            "error",
            "order 7 is locked",
        ),
    ],
)
async def test_a_result_becomes_text(sayso, model, result, status, content):
    output = await output_of(sayso, model, "act", result=result)

    assert (output["status"], output["content"], model.last_results) == (status, content, [content])


async def test_resources_are_readable_and_bytes_never_become_text(sayso, model):
    data = base64.b64encode(b"\x89PNG" + bytes(2044)).decode()
    items = [
        {"type": "text", "text": "fetched"},
        {"type": "resource", "resource": {"uri": "file:///sum", "text": "total: 41"}},
        {"type": "resource_link", "uri": "file:///report", "name": "report"},
        {"type": "image", "mimeType": "image/png", "data": data},
        {"type": "audio", "mimeType": "audio/wav", "data": data},
        {
            "type": "resource",
            "resource": {"uri": "file:///a.zip", "mimeType": "application/zip", "blob": data},
        },
    ]
    model.script(calls(call("act", result=json.dumps({"content": items})), call("pay")), says("Ok"))

    paused = await sayso.invoke("Go")
    await sayso.invoke(paused.approved())

    read = model.last_results[0]
    assert all(
        piece in read
        for piece in ("fetched", "total: 41", "file:///report", "image/png of 2048 bytes", "left out")
    )
    assert data[:40] not in read
    assert paused.history[-1]["content"][0]["output"]["value"][1] == {
        "type": "image-data",
        "data": data,
        "mediaType": "image/png",
    }


async def test_every_digit_survives_the_stream_the_record_the_tool_and_the_model(sayso, server, model):
    model.script(
        calls(call("pay", EXACT)), calls(call("act", result=f'{{"structuredContent":{EXACT}}}')), says("Ok")
    )

    paused = await sayso.invoke("Go")
    written = paused.raw.rpartition('"messages":[')[2].removesuffix("]}\n\n")
    approved = json.dumps(decisions(decision(*paused.approval_ids)))
    body = f'{{"messages":[{json.dumps(user("Go"))},{written},{approved}]}}'
    resumed = await (await sayso.request("POST", "/invoke", data=body)).text()

    assert paused.raw.count(EXACT) == 4 and f'"args":{EXACT}' in resumed
    assert sayso.query("SELECT args FROM approvals WHERE id = ?", *paused.approval_ids) == [(EXACT,)]
    assert f'"arguments":{EXACT}' in server.received("tools/call")[0]["raw"]
    assert model.last_messages[2]["tool_calls"][0]["function"]["arguments"] == model.last_results[1] == EXACT


async def test_a_result_of_many_megabytes_arrives(sayso, model):
    model.script(calls(call("act", size=5_000_000)), completes("Many x."), says("Ok"))

    [output] = (await sayso.invoke("Go")).outputs

    assert (output["status"], output["truncated"]) == ("succeeded", True)


async def test_a_protocol_error_is_an_error_result_and_is_bounded_too(sayso, model):
    output = await output_of(sayso, model, "act", error="Unknown order")
    assert (output["status"], output["content"], output["duration_ms"]) == (
        "error",
        "MCPError: Unknown order",
        0,
    )

    model.script(calls(call("act", error="x" * 20_000)), completes("Long."), says("Ok"))
    assert (await sayso.invoke("Go")).outputs[0]["truncated"]


async def test_a_reply_that_cannot_be_read_fails_its_call_and_not_the_connection(sayso, model):
    broken = await output_of(sayso, model, "act", result="{oops}")

    assert broken["code"] == "outcome_unknown" and "not valid JSON" in broken["content"]
    assert (await output_of(sayso, model, "act"))["content"] == "act ran"


async def test_a_call_that_outlasts_the_timeout_is_cancelled_and_unknown(sayso, server, model):
    output = await output_of(sayso, model, "act", hang=True)

    assert output["content"].startswith("outcome_unknown") and "safety.toolTimeout" in output["content"]
    [cancelled] = await eventually(lambda: server.received("notifications/cancelled"))
    assert [cancelled["params"]["requestId"]] == [made["id"] for made in server.received("tools/call")]

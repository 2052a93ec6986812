"""An answer that must fit `output.schema`."""

import json

import pytest

from tests.support.model import Stream, call, calls, delta, fails, says
from tests.support.server import run_sayso

SCHEMA = {
    "type": "object",
    "properties": {"total": {"type": "number"}, "day": {"type": "string", "format": "date"}},
    "required": ["total"],
    "x-unknown": True,
}
OUTPUT = {"structured": True, "schema": SCHEMA}


@pytest.fixture(scope="module")
async def sayso(start_shared, shared_shop):
    return await start_shared(output=OUTPUT, mcpTools=[shared_shop.config()])


async def test_the_last_steps_text_is_the_structured_answer(sayso, model):
    answer = says('{"total":', "0.123456789012345678901}")
    model.script(
        calls(call("lookup", order=1), preface="Looking."), Stream([delta(reasoning="hm"), *answer.pieces])
    )

    run = await sayso.invoke("Go")

    assert run.names == ["tool_call", "tool_result", "reasoning", "final"]
    assert (
        '{"content":"","structured":{"total":0.123456789012345678901},"stopReason":"stop","steps":2'
        in run.raw
    )
    for request in model.requests:
        assert request["response_format"]["json_schema"]["schema"] == SCHEMA
        assert request["tool_choice"] == "auto"


@pytest.mark.parametrize(
    ("wrong", "told"),
    [("Sure!", "not valid JSON"), ('{"total":"9"}', "$.total"), ('{"total":1,"day":"soon"}', "$.day")],
)
async def test_one_repair_is_tried_and_its_tokens_count(sayso, model, wrong, told):
    model.script(says(wrong, tokens=(10, 1)), says('{"total":9}', tokens=(20, 2)))

    final = (await sayso.invoke("Go")).final

    assert (final["structured"], final["usage"]) == ({"total": 9}, {"inputTokens": 30, "outputTokens": 3})
    assert told in model.last_messages[-1]["content"]
    assert model.requests[-1]["tool_choice"] == "none"


@pytest.mark.parametrize(
    ("wrong", "name"),
    [("private words", "AI_JSONParseError"), ('{"total":"private"}', "AI_TypeValidationError")],
)
async def test_a_second_bad_answer_is_an_error_that_quotes_none_of_it(sayso, model, wrong, name):
    model.default = says(wrong)

    run = await sayso.invoke("Go")

    details = {"finishReason": "stop", "rawFinishReason": "stop", "textLength": len(wrong), "name": name}
    assert (run.error["code"], run.error["details"]) == ("structured_output_failed", details)
    assert len(model.requests) == 2
    assert "private" not in run.raw + sayso.stderr


async def test_a_cut_answer_is_reported_as_cut(sayso, model):
    model.script(says('{"tot', reason="length"))

    assert (await sayso.invoke("Go")).error["code"] == "max_tokens_reached"


async def test_run_prints_the_structured_answer(sayso, model):
    model.script(says('{"total":1}'))

    finished = await run_sayso(
        "run", "--config=sayso.yaml", stdin='{"messages":[{"role":"user","content":"Go"}]}', cwd=sayso.folder
    )

    assert finished.stdout == '{"ok":true,"finalText":"","structured":{"total":1},"error":null}\n'


async def test_a_server_that_refuses_schemas_gets_json_mode_and_null_is_an_answer(start, model):
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": ["null", "array"],
        "prefixItems": [{}],
    }
    sayso = await start(output={"structured": True, "schema": schema})
    model.script(fails(400, "This response_format type is unavailable now"), says("null"), says("[]"))

    answers = [(await sayso.invoke("Go")).final["structured"] for _ in range(2)]

    assert answers == [None, []]
    assert [request["response_format"]["type"] for request in model.requests] == [
        "json_schema",
        *["json_object"] * 2,
    ]
    assert json.dumps(schema, separators=(",", ":")) in model.last_messages[0]["content"]

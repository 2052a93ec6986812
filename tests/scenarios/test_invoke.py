"""The event stream of /invoke: its form, its order, and each way that it can end."""

import asyncio
import itertools
import json
import re
import uuid

import pytest

from tests.support.model import DONE, HANG, Stream, call, calls, delta, finish, fragment, says, text
from tests.support.server import gated
from tests.support.stream import decision, decisions, user
from tests.support.waiting import eventually


async def test_a_plain_answer_byte_for_byte(sayso, model):
    model.script(says("Hel", "lo é.", tokens=(42, 3)))

    run = await sayso.invoke("Hi", headers={"x-request-id": "mine", "Content-Type": "text/plain"})

    assert run.raw == (
        'event: content_delta\ndata: {"text":"Hel"}\n\n'
        'event: content_delta\ndata: {"text":"lo é."}\n\n'
        'event: final\ndata: {"content":"Hello é.","stopReason":"stop","steps":1,"truncated":false,'
        '"usage":{"inputTokens":42,"outputTokens":3}}\n\n'
    )
    assert uuid.UUID(run.headers["x-request-id"]).version == 4
    wanted = {
        "Content-Type": "text/event-stream",
        "Cache-Control": "no-cache",
        "Connection": "keep-alive",
        "X-Accel-Buffering": "no",
        "Content-Encoding": None,
    }
    assert {name: run.headers.get(name) for name in wanted} == wanted


async def test_a_mixed_step_pauses_and_resumes_byte_for_byte(sayso, model, shop):
    model.script(
        calls(call("refund", id="call_1", order=7), call("lookup", id="call_2", order=8), preface="On it."),
        says("Both done.", tokens=(130, 14)),
    )

    paused = await sayso.invoke("Refund 7 and show 8.")
    resumed = await sayso.invoke(paused.approved())

    request = paused.one("tool_approval_requested")
    raw = (paused.raw + resumed.raw).replace(request["approvalId"], "ID").replace(request["signature"], "SIG")
    assert re.sub(r'"duration_ms":\d+', '"duration_ms":0', raw).replace("\ndata:", "").split("\n\n") == [
        'event: content_delta {"text":"On it."}',
        'event: tool_call {"id":"call_1","name":"refund","args":{"order":7}}',
        'event: tool_approval_requested {"id":"call_1","approvalId":"ID","name":"refund","args":{"order":7},'
        '"signature":"SIG"}',
        'event: tool_result {"id":"call_1","output":{"label":"refund","status":"approval_required",'
        '"content":"Awaiting human approval before this tool can execute.","return_code":null,'
        '"args":{"order":7},"duration_ms":0}}',
        'event: tool_call {"id":"call_2","name":"lookup","args":{"order":8}}',
        'event: tool_result {"id":"call_2","output":{"label":"lookup","status":"succeeded",'
        '"content":"Order 8 is paid.","return_code":null,"args":{"order":8},"duration_ms":0}}',
        'event: run_paused {"reason":"tool_approval","messages":[{"role":"assistant","content":['
        '{"type":"text","text":"On it."},'
        '{"type":"tool-call","toolCallId":"call_1","toolName":"refund","input":{"order":7}},'
        '{"type":"tool-approval-request","approvalId":"ID","toolCallId":"call_1","signature":"SIG"},'
        '{"type":"tool-call","toolCallId":"call_2","toolName":"lookup","input":{"order":8}}]},'
        '{"role":"tool","content":[{"type":"tool-result","toolCallId":"call_2","toolName":"lookup",'
        '"output":{"type":"text","value":"Order 8 is paid."}}]}]}',
        'event: tool_result {"id":"call_1","output":{"label":"refund","status":"succeeded",'
        '"content":"Refunded 100 cents on order 7.","return_code":null,"args":{"order":7},"duration_ms":0}}',
        'event: content_delta {"text":"Both done."}',
        'event: final {"content":"Both done.","stopReason":"stop","steps":1,"truncated":false,'
        '"usage":{"inputTokens":130,"outputTokens":14}}',
        "",
    ]
    assert [entry["tool"] for entry in shop.ledger] == ["lookup", "refund"]
    assert model.last_results == ["Refunded 100 cents on order 7.", "Order 8 is paid."]


async def test_decisions_may_come_in_any_order_and_a_second_pause_starts_with_their_results(
    sayso, model, shop
):
    model.script(
        calls(*(call("refund", order=order, seconds=0.6 - order / 5) for order in (1, 2, 3))),
        calls(call("void", order=4)),
    )
    paused = await sayso.invoke("Refund all")
    first, second, third = paused.approval_ids

    again = await sayso.invoke(
        [*paused.history, decisions(decision(third), decision(first, False), decision(second))]
    )

    results, asked = again.one("run_paused")["messages"]
    assert (results["role"], asked["role"]) == ("tool", "assistant")
    assert [part["toolCallId"] for part in results["content"]] == [
        made["id"] for made in paused.all("tool_call")
    ]
    assert [part["output"]["type"] for part in results["content"]] == ["execution-denied", "text", "text"]
    assert sorted(shop.refunds) == [2, 3]
    model.script(says("Done."))
    assert (await sayso.invoke(again.approved())).final["steps"] == 1
    assert (sorted(shop.refunds), shop.orders("void")) == ([2, 3], [4])


async def test_a_call_id_that_the_provider_reuses_gets_an_approval_of_its_own(sayso, model, shop):
    model.script(
        calls(call("refund", id="call_0", order=1)), calls(call("refund", id="call_0", order=2)), says("Ok")
    )

    first = await sayso.invoke("Refund both")
    second = await sayso.invoke(first.approved())
    assert shop.refunds == [1]
    assert first.approval_ids != second.approval_ids
    await sayso.invoke(second.approved())

    assert shop.refunds == [1, 2]
    assert [message["role"] for message in model.last_messages[2:]] == ["assistant", "tool"] * 2
    assert [result[-2] for result in model.last_results] == ["1", "2"]


async def test_calls_run_together_are_shown_as_they_finish_and_are_stored_in_call_order(sayso, model):
    model.script(
        calls(
            call("lookup", order=1, seconds=0.4), call("lookup", order=2), preface="First. ", tokens=(10, 1)
        ),
        says("Last.", tokens=(20, 2)),
    )

    run = await sayso.invoke("Look")

    assert [output["args"]["order"] for output in run.outputs] == [2, 1]
    assert run.outputs[1]["duration_ms"] >= 400
    assert model.last_results == ["Order 1 is paid.", "Order 2 is paid."]
    assert (run.text, run.final["content"], run.final["steps"]) == ("First. Last.", "Last.", 2)
    assert run.final["usage"] == {"inputTokens": 30, "outputTokens": 3}


async def test_text_and_calls_keep_the_order_in_which_the_model_wrote_them(sayso, model):
    first, second = (fragment("lookup", '{"order":1}', index=index, id=f"c{index}") for index in (0, 1))
    pieces = [
        delta(reasoning_content="hm"),
        text("a"),
        first,
        text("b"),
        second,
        text("c"),
        finish("stop"),
        DONE,
    ]
    model.script(Stream(pieces), says("d"))

    run = await sayso.invoke("Look")

    shown = [
        data.get("text") or data["id"] for name, data in run.events if name not in ("tool_result", "final")
    ]
    assert shown == ["hm", "a", "c0", "b", "c1", "c", "d"]
    assert run.names[6:8] == ["tool_result", "tool_result"]


async def test_a_failing_tool_is_a_result_and_the_run_goes_on(sayso, model):
    model.script(calls(call("lookup", order=-1), call("refund", order=1)))

    run = await sayso.invoke("Look")

    assert run.outputs[-1]["status"] == "error"
    assert "order -1 is locked" in run.outputs[-1]["content"]
    assert run.history[-1]["content"][0]["output"] == {
        "type": "error-text",
        "value": run.outputs[-1]["content"],
    }


@pytest.mark.parametrize(
    ("wrong", "args", "start", "hint"),
    [
        (call("refnud", order=1), {"order": 1}, "AI_NoSuchToolError: ", "lookup, refund"),
        (call("refund", order="one"), {"order": "one"}, "AI_InvalidToolInputError: ", "$.order"),
        (call("refund", "{}"), {}, "AI_InvalidToolInputError: ", '"order" is a required'),
        (call("refund", '{"order":'), '{"order":', "AI_InvalidToolInputError: ", "JSON"),
        (call("refund", "[1]"), "[1]", "AI_InvalidToolInputError: ", "JSON object"),
        (call("refund", '{"a":' * 70 + "1" + "}" * 70), '{"a":' * 70 + "1" + "}" * 70, "AI_Invalid", "JSON"),
    ],
)
async def test_a_bad_call_gets_its_error_at_once_and_never_reaches_an_approver(
    sayso, model, shop, wrong, args, start, hint
):
    model.script(calls(wrong, call("lookup", order=2)), says("Sorry."))

    run = await sayso.invoke("Go")

    assert run.names == ["tool_call", "tool_result", "tool_call", "tool_result", "content_delta", "final"]
    output = run.outputs[0]
    assert (output["status"], output["args"], output["duration_ms"]) == ("error", args, 0)
    assert output["content"].startswith(start) and hint in output["content"]
    assert model.last_results[0] == output["content"]
    assert shop.refunds == []


async def test_the_last_step_is_sent_with_tool_choice_none(sayso, model, shop):
    model.script(*(calls(call("lookup", order=order)) for order in range(9)), says("Enough."))

    run = await sayso.invoke("Go")

    assert run.final["steps"] == 10
    assert [request["tool_choice"] for request in model.requests] == ["auto"] * 9 + ["none"]
    assert len({json.dumps(request["tools"]) for request in model.requests}) == 1
    assert all(
        later["messages"][:-2] == earlier["messages"] for earlier, later in itertools.pairwise(model.requests)
    )
    assert len(set(model.peers)) == 1


async def test_a_call_on_the_last_step_is_an_error_and_neither_runs_nor_asks(start, model, shop):
    sayso = await start(agent={"maxSteps": 1}, mcpTools=[shop.config()], safety=gated("refund"))
    model.script(calls(call("lookup", order=1), call("refund", order=1), preface="Look"))
    model.script(calls(call("lookup", order=1), preface="Look", reason="length"))

    run, cut = await sayso.invoke("Go"), await sayso.invoke("Go")

    assert (run.error["code"], run.error["details"]) == ("tool_call_on_final_step", {"steps": 1})
    assert "partialContent" not in run.error
    assert cut.error["code"] == "max_tokens_reached"
    assert (shop.ledger, run.approval_ids) == ([], [])


@pytest.mark.parametrize(
    ("reason", "code"), [("length", "max_tokens_reached"), ("content_filter", "content_filtered")]
)
async def test_a_reply_that_was_stopped_is_an_error_with_its_text(sayso, model, reason, code):
    model.script(says("Once upon", reason=reason), says(reason=reason))

    error = (await sayso.invoke("Go")).error

    assert (list(error), error["code"], error["partialContent"]) == (
        ["code", "message", "partialContent"],
        code,
        "Once upon",
    )
    assert "partialContent" not in (await sayso.invoke("Go")).error


@pytest.mark.parametrize(("reason", "stop_reason"), [("eos", "other"), ("error", "error"), (None, "other")])
async def test_other_finish_reasons_and_unreported_usage(sayso, model, reason, stop_reason):
    model.script(Stream([text("Hi"), finish(reason), DONE]))

    final = (await sayso.invoke("Go")).final

    assert (final["stopReason"], final["usage"]) == (stop_reason, {"inputTokens": 0, "outputTokens": 0})


async def test_todowrite_is_always_offered_and_never_gated_or_shortened(start, model, shop):
    safety = {"approval": {"mode": "all"}, "toolOutput": {"triggerChars": 10}}
    sayso = await start(mcpTools=[shop.config()], safety=safety)
    item = {"content": "Café", "activeForm": "Brewing", "status": "in_progress"}
    model.script(
        calls(call("todowrite", todos=[{**item, "extra": 1}, item])),
        calls(call("todowrite", todos=[])),
        calls(call("todowrite", todos=[{**item, "content": ""}])),
        calls(call("lookup", order=1)),
    )

    run = await sayso.invoke("Plan")

    full, empty, invalid, other = run.outputs
    assert full["label"] == "todowrite"
    assert full["content"] == json.dumps({"todos": [item, item], "count": 2}, indent=2, ensure_ascii=False)
    assert json.loads(empty["content"]) == {"todos": [], "count": 0}
    assert (invalid["status"], other["status"]) == ("error", "approval_required")
    assert all(word in model.offered["todowrite"]["description"] for word in ("full list", "in_progress"))


async def test_a_disconnect_cancels_the_model_call_and_is_no_error(sayso, model):
    model.script(Stream([text("Hm"), HANG]))
    errors_before, aborts_before = len(sayso.logged("agent error")), len(sayso.logged("invoke aborted"))

    async with sayso.streaming("Go") as response:
        assert await response.content.readline() == b"event: content_delta\n"

    await eventually(lambda: model.abandoned and len(sayso.logged("invoke aborted")) > aborts_before)
    assert len(sayso.logged("agent error")) == errors_before


async def test_a_disconnect_cancels_every_running_tool(sayso, model, shop):
    model.script(calls(call("lookup", order=1, seconds=60), call("lookup", order=2, seconds=60)))

    async with sayso.streaming("Go"):
        await eventually(lambda: len(shop.ledger) == 2)

    await eventually(lambda: sorted(shop.orders("cancelled")) == [1, 2])
    assert len(model.requests) == 1


async def test_heartbeats_flow_while_the_model_or_a_tool_is_quiet(start, model, shop):
    sayso = await start(mcpTools=[shop.config()], server={"heartbeat": "50ms"})
    model.script(Stream([0.5, *calls(call("lookup", order=1, seconds=0.5)).pieces]), says("Done."))

    raw = (await sayso.invoke("Go")).raw

    before_call, _, rest = raw.partition("event: tool_call")
    assert before_call.count(": keep-alive\n\n") >= 2
    assert rest.partition("event: tool_result")[0].count(": keep-alive\n\n") >= 2


async def test_runs_at_once_do_not_mix(sayso, model):
    def echo(request):
        last = request["messages"][-1]
        return (
            calls(call("lookup", order=int(last["content"])))
            if last["role"] == "user"
            else says(last["content"])
        )

    model.default = echo

    runs = await asyncio.gather(*(sayso.invoke([user(str(order))]) for order in range(40)))

    assert [run.final["content"] for run in runs] == [f"Order {order} is paid." for order in range(40)]

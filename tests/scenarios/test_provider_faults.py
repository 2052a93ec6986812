"""Chat Completions servers as they really are: odd streams, errors, rate limits and stalls."""

import json
import re

import pytest

from tests.support.model import (
    DONE,
    DROP,
    HANG,
    FakeModel,
    Plain,
    Stream,
    call,
    calls,
    completes,
    delta,
    fails,
    finish,
    fragment,
    frame,
    says,
    text,
    usage,
)
from tests.support.server import gated
from tests.support.stream import user
from tests.support.waiting import free_port


def stream(*pieces, reason="tool_calls"):
    return Stream([*pieces, finish(reason), DONE])


def lookup(order=None, **outer):
    return fragment("lookup", "" if order is None else f'{{"order":{order}}}', **outer)


@pytest.mark.parametrize(
    "fragments",
    [
        [lookup(1, index=0, id="a"), lookup(2, index=0, id="b")],
        [lookup(1, id="a"), lookup(2, id="b")],
        [lookup(1, id=""), lookup(2, id="")],
        [lookup(1, index=0, id="a"), lookup(2, index=1, id="a")],
        [
            *(lookup(index=index, id=name) for index, name in enumerate("ab")),
            *(fragment(arguments='{"order":', index=index) for index in (1, 0)),
            *(fragment(arguments=f"{index + 1}}}", index=index) for index in (0, 1)),
        ],
        [fragment("lookup", {"order": order}, index=order, id=f"c{order}") for order in (1, 2)],
    ],
    ids=["index repeated", "no index", "no ids", "id repeated", "interleaved", "arguments as objects"],
)
async def test_two_calls_stay_two_calls(sayso, model, fragments):
    model.script(stream(*fragments), says("Ok"))

    run = await sayso.invoke("Go")

    assert [made["args"] for made in run.all("tool_call")] == [{"order": 1}, {"order": 2}]
    assert len({made["id"] for made in run.all("tool_call")}) == 2
    assert model.last_results == ["Order 1 is paid.", "Order 2 is paid."]


@pytest.mark.parametrize(
    "second",
    [
        fragment("", ":7}", index=0, id=""),
        fragment(None, ":7}", index=0, id="z9"),
        fragment("lookup", ":7}", index=0, id="a"),
        fragment("lookup", ":7}", index=0, id="z9"),
        fragment(None, ":7}", index=1),
        fragment(None, ":7}"),
    ],
)
async def test_one_call_in_fragments_stays_one_call(sayso, model, second):
    model.script(stream(fragment("lookup", '{"order"', index=0, id="a"), second), says("Ok"))

    run = await sayso.invoke("Go")

    assert run.all("tool_call") == [{"id": "a", "name": "lookup", "args": {"order": 7}}]
    assert model.last_messages[-1]["tool_call_id"] == "a"


async def test_no_arguments_are_an_empty_object(sayso, model):
    model.script(stream(fragment("environment", "", index=0, id="a")), says("Ok"))

    assert (await sayso.invoke("Go")).outputs[0]["status"] == "succeeded"
    assert model.last_messages[-2]["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_stop_on_a_step_with_calls_does_not_end_the_run(sayso, model, shop):
    model.script(calls(call("lookup", order=1), preface="Checking.", reason="stop"), says("Paid."))

    assert (await sayso.invoke("Go")).final["content"] == "Paid."
    assert shop.orders("lookup") == [1]


@pytest.mark.parametrize(
    ("tool", "written", "reason"),
    [
        ("refund", '{"order":1', "length"),
        ("refund", '{"order":1', "tool_calls"),
        ("environment", "", "length"),
    ],
)
async def test_arguments_cut_at_the_limit_are_never_patched_up(sayso, model, shop, tool, written, reason):
    model.default = stream(fragment(tool, written, index=0, id="a"), reason=reason)

    run = await sayso.invoke("Go")

    assert (shop.ledger, run.approval_ids) == ([], [])
    assert len(model.last_results) == 9 and "cut off" in model.last_results[0]
    assert run.error["code"] == ("max_tokens_reached" if reason == "length" else "tool_call_on_final_step")


async def test_legal_variants_of_the_stream_one_byte_at_a_time(sayso, model):
    written = b"\xef\xbb\xbf" + frame(text("naïve 猫")) + b": ping\n" + frame(finish("stop")) + DONE
    written = written.replace(b"data: ", b"data:").replace(b"\n", b"\r\n")
    model.script(Stream([piece for byte in written for piece in (bytes([byte]), 0.001)]))

    assert (await sayso.invoke("Go")).all("content_delta") == [{"text": "naïve 猫"}]


async def test_unicode_line_separators_survive_and_are_escaped_for_clients(sayso, model):
    odd = "a\u2028b\u2029c\x85d"
    model.script(calls(call("dump", text=odd)), says(odd))

    run = await sayso.invoke("Go")

    assert run.final["content"] == run.outputs[0]["content"] == model.last_results[0] == odd
    assert run.raw.isascii()


async def test_chunks_with_nothing_to_show(sayso, model):
    nothing = [
        {"choices": [{"index": 0}]},
        delta(content=None, tool_calls=None),
        {"choices": None},
        b"data:\n\n",
    ]
    model.script(
        Stream(
            [{"id": "", "choices": []}, text("a"), *nothing, text("b"), finish("stop"), usage(40, 3), DONE]
        )
    )

    final = (await sayso.invoke("Go")).final

    assert (final["content"], final["usage"]) == ("ab", {"inputTokens": 40, "outputTokens": 3})
    assert model.requests[0]["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize("before", [[text("The tot")], []])
async def test_an_error_inside_a_200_is_an_error(sayso, model, before):
    model.script(Stream([*before, {"choices": [], "error": {"code": 502, "message": "no capacity"}}, DONE]))

    error = (await sayso.invoke("Go")).error

    assert error == {"code": "stream_error", "message": "no capacity"} | (
        {"partialContent": "The tot"} if before else {}
    )


@pytest.mark.parametrize("ending", [[], [DROP], [b'data: {"choi'], [b"data: <html>\n\n", DONE]])
async def test_a_stream_that_is_cut_fails_runs_no_call_and_is_not_retried(sayso, model, shop, ending):
    model.script(Stream([text("Step one is"), lookup(1, index=0, id="a"), 0.02, *ending]))

    run = await sayso.invoke("Go")

    assert (run.error["code"], run.error["partialContent"]) == ("stream_error", "Step one is")
    assert (shop.ledger, run.all("tool_call"), len(model.requests)) == ([], [], 1)


@pytest.mark.parametrize("ending", [[finish("stop")], [DONE], [finish("stop"), 0.02, DROP], [DONE, HANG]])
async def test_either_a_finish_reason_or_done_completes_a_reply(sayso, model, ending):
    model.script(Stream([text("Whole."), *ending]))

    assert (await sayso.invoke("Go")).final["content"] == "Whole."


async def test_a_server_that_ignores_streaming_still_works(sayso, model):
    model.script(completes("Whole."))

    assert (await sayso.invoke("Go")).text == "Whole."


async def test_comments_are_not_progress_but_slow_text_is(start, model):
    sayso = await start(model={"idleTimeout": "1s"})
    model.script(
        Stream([text("Hm"), *[lookup(index=0, id="a"), 0.2] * 5, HANG]),
        stream(*[text("."), 0.3] * 5, reason="stop"),
    )

    stalled, slow = await sayso.invoke("Go"), await sayso.invoke("Go")

    assert (stalled.error["code"], stalled.error["partialContent"]) == ("stream_error", "Hm")
    assert "model.idleTimeout" in stalled.error["message"]
    assert model.abandoned == 1
    assert slow.final["content"] == "....."


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503])
async def test_a_passing_failure_is_tried_three_times(sayso, model, status):
    model.script(fails(status), fails(status), says("Third time."), *[fails(status)] * 3)

    assert (await sayso.invoke("Go")).final["content"] == "Third time."
    assert (await sayso.invoke("Go")).error["details"]["statusCode"] == status
    assert len(model.requests) == 6


async def test_retries_wait_two_and_then_four_seconds(sayso, model):
    model.script(fails(500, headers={}), fails(500, headers={}), says("Ok"))

    await sayso.invoke("Go")

    first, second, third = model.times
    assert second - first >= 1.99 and third - second >= 3.99


async def test_retry_after_replaces_the_wait_and_the_client_hears_of_it(sayso, model):
    model.script(fails(429, headers={"Retry-After": "1"}), says("Ok"))

    run = await sayso.invoke("Go")

    assert model.times[1] - model.times[0] >= 0.99
    assert run.raw.startswith(": model_retry The model call failed (HTTP 429). Trying again in 1s.")


async def test_a_long_retry_after_fails_at_once_with_only_the_rate_limit_headers(sayso, model):
    shown = {
        "retry-after": "14400",
        "x-ratelimit-remaining-tokens": "0",
        "anthropic-ratelimit-tokens-limit": "9",
    }
    model.script(fails(429, headers={**shown, "Set-Cookie": "a=b", "x-org": "acme"}))

    error = (await sayso.invoke("Go")).error

    assert (error["code"], error["details"]) == (
        "rate_limit_tokens",
        {"statusCode": 429, "responseHeaders": shown},
    )
    assert "HTTP 429" in error["message"] and "14400" in error["message"]
    assert len(model.requests) == 1


async def test_a_refusal_is_not_retried_and_quotes_no_prompt_key_or_body(sayso, model):
    prompt = "My card number is 4111 1111 1111 1111, keep it safe"
    said = f"Incorrect API key sk-abc12****xyz9 for input '{prompt[3:40]}'"
    model.script(fails(401, said, request_dump="body-only"), Plain(404, b"<html>body-only</html>"))

    refused, lost = await sayso.invoke(prompt), await sayso.invoke(prompt)

    assert refused.error["details"] == {"name": "AI_APICallError", "statusCode": 401}
    assert refused.error["message"].endswith("Incorrect API key [redacted] for input '[redacted]'")
    assert lost.error["message"] == "The model provider answered HTTP 404."
    assert len(model.requests) == 2
    assert not re.search("4111 1111|body-only|xyz9", sayso.stderr)


async def test_an_unreachable_provider_is_a_clear_error(start):
    sayso = await start(model={"baseUrl": f"http://127.0.0.1:{free_port()}/v1"})

    run = await sayso.invoke("Go")

    assert "Connection refused" in run.error["message"] and "model.baseUrl" in run.error["message"]
    assert run.raw.count(": model_retry") == 2


async def test_fallbacks_are_asked_in_order_but_never_after_visible_text(start, model):
    other = await FakeModel().start()
    elsewhere = {"provider": "ollama", "name": "third", "baseUrl": other.url}
    sayso = await start({"OPENAI_API_KEY": "key-for-the-first"}, model={"fallbacks": ["second", elsewhere]})
    model.script(*[fails(503)] * 3, fails(401), Stream([text("Half"), 0.02, DROP]))
    other.script(says("From the third."))

    rescued, begun = await sayso.invoke("Go"), await sayso.invoke("Go")
    await other.stop()

    assert [request["model"] for request in model.requests] == ["fake", "fake", "fake", "second", "fake"]
    assert rescued.final["content"] == "From the third."
    assert model.headers[0]["Authorization"] == "Bearer key-for-the-first"
    assert [headers.get("Authorization") for headers in other.headers] == [None]
    assert begun.error["partialContent"] == "Half"


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_is_streamed_apart_and_goes_back_in_its_field_after_a_pause(sayso, model, field):
    model.script(
        Stream([delta(**{field: "need "}), delta(**{field: "it"}), *calls(call("refund", order=1)).pieces])
    )
    model.script(says("Ok"))

    paused = await sayso.invoke("Go")
    await sayso.invoke(paused.approved())

    assert (paused.all("reasoning"), paused.text) == ([{"text": "need "}, {"text": "it"}], "")
    assert {key: value for key, value in model.last_messages[2].items() if "reasoning" in key} == {
        field: "need it"
    }


async def test_opaque_provider_data_survives_a_pause_and_a_restart(start, model, shop):
    sayso = await start(mcpTools=[shop.config()], safety=gated("refund"))
    signed = {"google": {"thought_signature": "c2lnMQ=="}}
    thoughts = [
        {"type": "reasoning.text", "index": 0, **piece}
        for piece in ({"text": "a"}, {"text": "b", "signature": "s"})
    ]
    model.script(
        stream(
            *(delta(reasoning_details=[thought]) for thought in thoughts),
            fragment("refund", '{"order":1}', index=0, id="a", extra_content=signed),
        ),
        says("Ok"),
    )

    paused = await sayso.invoke("Go")
    await sayso.kill_and_restart()
    await sayso.invoke(paused.approved())

    assert model.last_messages[2]["tool_calls"][0]["extra_content"] == signed
    assert model.last_messages[2]["reasoning_details"] == [{**thoughts[1], "text": "ab"}]


async def test_another_providers_reasoning_is_not_sent(sayso, model):
    model.script(says("Ok"))
    thought = {"type": "reasoning", "text": "private", "providerOptions": {"anthropic": {"signature": "s"}}}

    await sayso.invoke(
        [user("a"), {"role": "assistant", "content": [thought, {"type": "text", "text": "b"}]}, user("c")]
    )

    assert model.last_messages[2] == {"role": "assistant", "content": "b"}


async def test_sampling_and_options_are_sent_only_when_set_and_ids_suit_mistral(sayso, start, model):
    options = {"reasoning_effort": "high", "stream_options": None, "model": "ignored"}
    tuned = await start(
        model={
            "name": "mistral-large",
            "temperature": 0,
            "topP": 0.5,
            "maxOutputTokens": 9,
            "providerOptions": options,
        }
    )
    model.script(says("Ok"), *[calls(call("todowrite", id="lookup:0", todos=[]))] * 2, says("Ok"))

    await sayso.invoke("Go")
    await tuned.invoke("Go")

    plain, sent = (
        {k: v for k, v in model.requests[i].items() if k not in ("messages", "tools")} for i in (0, -1)
    )
    assert set(plain) == {"model", "stream", "stream_options", "tool_choice"}
    assert sent == {
        "model": "mistral-large",
        "temperature": 0,
        "top_p": 0.5,
        "max_tokens": 9,
        "reasoning_effort": "high",
        "stream": True,
        "tool_choice": "auto",
    }
    ids = [message["tool_call_id"] for message in model.last_messages if message["role"] == "tool"]
    assert len(set(ids)) == 2 and all(re.fullmatch("[a-zA-Z0-9]{9}", one) for one in ids)
    assert model.requests[-2]["messages"][-1]["tool_call_id"] == ids[0]


async def test_nul_is_kept_a_lone_surrogate_is_replaced_and_a_split_pair_is_joined(sayso, model):
    odd, mended = "a\0b x\ud83d", "a\0b x\ufffd"
    model.script(calls(call("dump", json.dumps({"text": odd}))), says(odd, "|", "\ud83c", "\udf4b", "\ud83c"))

    run = await sayso.invoke(odd)

    assert model.last_messages[1]["content"] == run.outputs[0]["content"] == model.last_results[0] == mended
    assert run.text == run.final["content"] == f"{mended}|🍋\ufffd"


async def test_short_values_from_the_prompt_are_not_quoted_either(sayso, model):
    model.script(fails(400, "Refused 4111111111111111 and hunter2x near 'Oslo'; the limit is 128000"))

    error = (await sayso.invoke("Card 4111111111111111, pw=hunter2x, in Oslo")).error

    assert error["message"].endswith(
        "Refused [redacted] and [redacted] near '[redacted]'; the limit is 128000"
    )


@pytest.mark.parametrize("field", ["content", "reasoning_details"])
async def test_a_reply_without_end_is_stopped(sayso, model, field):
    megabyte = "x" * 2**20
    piece = megabyte if field == "content" else [{"type": "reasoning.encrypted", "data": megabyte}]
    model.script(Stream([*[frame(delta(**{field: piece}))] * 17, HANG]))

    assert "was stopped" in (await sayso.invoke("Go")).error["message"]

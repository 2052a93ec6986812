"""Keeping the prompt within bounds: compaction, and shortening of large tool output."""

import json

import pytest

from tests.support.model import Plain, call, calls, completes, fails, says
from tests.support.server import gated
from tests.support.stream import user
from tests.support.waiting import eventually

SAFETY = {
    **gated("refund"),
    "compaction": {"triggerTokens": 100, "keepRecentMessages": 3},
    "toolOutput": {"triggerChars": 100, "headChars": 5, "tailChars": 3},
}
OVER, UNDER = (101, 1), (100, 1)


@pytest.fixture(scope="module")
async def sayso(start_shared, shared_shop):
    return await start_shared(model={"temperature": 1}, mcpTools=[shared_shop.config()], safety=SAFETY)


@pytest.fixture(scope="module")
async def small(start_shared, shared_shop):
    window = {"contextWindow": 8000, "maxOutputTokens": 2000}
    return await start_shared(
        model=window, mcpTools=[shared_shop.config()], safety={"compaction": {"model": "cheap"}}
    )


def chat(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def looks(tokens, order=1):
    return calls(call("lookup", order=order), tokens=tokens)


def summary_requests(model):
    return [request for request in model.requests if "stream" not in request]


async def test_the_older_messages_become_one_summary(sayso, model):
    model.script(looks(OVER), completes("Gist."), looks(UNDER), says("Done.", tokens=(5, 1)))

    run = await sayso.invoke(chat("one", "two", "three"))

    assert run.names[2:5] == ["compaction_start", "compaction_finished", "tool_call"]
    finished = run.one("compaction_finished")
    assert run.one("compaction_start") == {"before": finished["before"]}
    assert (finished["before"]["messages"], finished["after"]["messages"], finished["droppedCount"]) == (
        6,
        5,
        2,
    )
    assert finished["after"]["chars"] - finished["before"]["chars"] == len(
        "[COMPACTED CONTEXT]\nGist."
    ) - len("onetwo")
    made = {"type": "tool-call", "toolCallId": run.all("tool_call")[0]["id"], "toolName": "lookup"}
    answered = {**made, "type": "tool-result", "output": {"type": "text", "value": "Order 1 is paid."}}
    parts = (json.dumps(part, separators=(",", ":")) for part in ({**made, "input": {"order": 1}}, answered))
    assert finished["before"]["chars"] == len("Be brief.onetwothree" + "".join(parts))
    [asked] = summary_requests(model)
    assert (set(asked), len(asked["messages"])) == ({"model", "messages"}, 1)
    assert asked["messages"][0]["content"].endswith(
        "--- message 1 (user) ---\none\n\n--- message 2 (assistant) ---\ntwo"
    )
    assert model.last_messages[1:3] == [user("[COMPACTED CONTEXT]\nGist."), user("three")]
    assert run.final["usage"] == {"inputTokens": 206, "outputTokens": 3}


@pytest.mark.parametrize(
    ("history", "tokens"), [(chat("a", "b", "c"), UNDER), (chat("a", "b", "c"), (0, 0)), (chat("a"), OVER)]
)
async def test_nothing_happens_at_the_trigger_without_usage_or_with_few_messages(
    sayso, model, history, tokens
):
    model.script(looks(tokens), says("Done."))

    assert "compaction_start" not in (await sayso.invoke(history)).names


async def test_the_instructions_and_the_current_request_stay_word_for_word(sayso, model):
    model.script(looks(UNDER), looks(OVER), completes("Gist."), calls(call("refund", order=1)))

    run = await sayso.invoke(chat("Send an invoice.", "Sent.", "Now write a reminder letter."))

    system, summary, *kept = model.last_messages
    assert system == {"role": "system", "content": "Be brief."}
    assert summary["content"].endswith("Gist.\n\n[CURRENT REQUEST]\n\nNow write a reminder letter.")
    assert [message["role"] for message in kept] == ["assistant", "tool"]
    assert [message["role"] for message in run.one("run_paused")["messages"]] == ["assistant", "tool"] * 2 + [
        "assistant"
    ]


async def test_a_failed_summary_is_replaced_by_a_note(sayso, model):
    model.script(looks(OVER), fails(400), says("Done."))

    assert (await sayso.invoke(chat("a", "b", "c"))).final
    assert model.last_messages[1] == user(
        "[COMPACTED CONTEXT]\n[earlier conversation omitted — summarization unavailable]"
    )
    await eventually(lambda: sayso.logged("summary failed"))
    assert sayso.logged("summary failed")[-1]["level"] == "warn"


async def test_an_empty_summary_never_replaces_history(sayso, model):
    only_a_call = completes(None, tool_calls=[{"id": "x", "function": {"name": "lookup", "arguments": "{}"}}])
    model.script(looks(OVER), only_a_call, only_a_call)

    run = await sayso.invoke(chat("a", "b", "c"))

    assert "gave no summary" in run.error["message"]
    assert "compaction_finished" not in run.names


async def test_compaction_does_not_fire_twice_in_a_row_and_gives_up_when_it_cannot_help(sayso, model):
    model.default = lambda request: looks(OVER) if "stream" in request else completes("Gist.")

    run = await sayso.invoke(chat("a", "b", "c"))

    assert "".join("m" if "stream" in request else "S" for request in model.requests) == "mSmmSmmSmm"
    assert run.error["code"] == "agent_failed" and "triggerTokens" in run.error["message"]


@pytest.mark.parametrize(
    "refusal",
    [
        fails(400, code="context_length_exceeded"),
        fails(400, type="exceed_context_size_error"),
        fails(400, "This model's maximum context length is 8192 tokens"),
        fails(400, "prompt is too long: 9000 tokens > 8000 maximum"),
        fails(500, "Context size has been exceeded."),
        Plain(400, b"the request exceeds the available context size"),
    ],
)
async def test_an_overflow_compacts_and_retries_once(sayso, model, refusal):
    model.script(refusal, completes("Gist."), says("Fits."), refusal, completes("Gist."), refusal)
    history = chat("x" * 9000, "y" * 9000, "Go on")

    assert (await sayso.invoke(history)).final["content"] == "Fits."
    assert len(model.bodies[2]) < len(model.bodies[0]) / 2
    assert (await sayso.invoke(history)).error["code"] == "stream_error"
    assert len(model.requests) == 6


async def test_an_overflow_with_nothing_to_drop_is_not_sent_again(sayso, model):
    model.script(fails(400, "prompt is too long"))

    assert "prompt is too long" in (await sayso.invoke("Huge")).error["message"]
    assert len(model.requests) == 1


async def test_a_known_window_leaves_room_for_the_reply_and_a_cheaper_model_sums_up(small, model):
    model.script(looks((7000, 1)), completes("Gist."), says("Done."), looks((5000, 1)), says("Done."))

    assert "compaction_start" in (await small.invoke(chat("a", "b", "c"))).names
    assert "compaction_start" not in (await small.invoke(chat("a", "b", "c"))).names
    assert [request["model"] for request in model.requests[:3]] == ["fake", "cheap", "fake"]


async def test_a_huge_message_is_refused_and_the_conversation_can_go_on(start, model):
    sayso = await start(model={"contextWindow": 8000})
    huge = [user("x" * 2_000_000)]

    refused = await sayso.invoke(huge)
    assert "Send a shorter message" in refused.error["message"] and model.requests == []

    model.script(completes("Gist."), says("Fine."))
    assert (await sayso.invoke([*huge, user("Never mind")])).final["content"] == "Fine."
    assert all(len(body) < 8000 * 4 for body in model.bodies)


async def test_a_huge_result_and_its_summary_request_both_fit_the_window(start, model, shop):
    sayso = await start(model={"contextWindow": 8000}, mcpTools=[shop.config()])
    model.script(calls(call("dump", text="x", times=2_000_000)), completes("Many x."), says("Done."))

    run = await sayso.invoke("Go")

    assert run.outputs[0]["truncated"] and run.final
    assert all(len(body) < 8000 * 3 for body in model.bodies)


async def test_a_count_far_below_what_was_sent_is_not_believed(sayso, model):
    model.script(looks((50, 1)), completes("Gist."), says("Done."))

    run = await sayso.invoke(chat("word " * 9600, "b", "c"))

    assert "compaction_finished" in run.names
    await eventually(lambda: sayso.logged("seems to have cut the prompt"))
    assert "OLLAMA_CONTEXT_LENGTH" in sayso.logged("seems to have cut the prompt")[-1]["msg"]


async def test_a_large_output_is_replaced_for_client_and_model_alike(sayso, model):
    model.script(calls(call("dump", text="0123456789", times=5000)), completes(" Digits. "), says("Done."))

    [output] = (await sayso.invoke("Go")).outputs

    assert (
        output["content"]
        == "Digits.\n\n--- HEAD (first 5 chars) ---\n01234\n\n--- TAIL (last 3 chars) ---\n789"
    )
    assert (output["truncated"], output["status"], model.last_results) == (
        True,
        "succeeded",
        [output["content"]],
    )
    [asked] = summary_requests(model)
    assert "dump" in asked["messages"][0]["content"]
    assert asked["messages"][0]["content"].count("0123456789") == 4000


async def test_an_output_at_the_trigger_is_left_alone(sayso, model):
    model.script(calls(call("dump", text="x", times=100)), says("Done."))

    assert "truncated" not in (await sayso.invoke("Go")).outputs[0]
    assert "read_tool_output" not in model.offered


@pytest.mark.parametrize("summary", [fails(400), completes("")])
async def test_a_large_error_stays_an_error_when_its_summary_fails(sayso, model, summary):
    model.script(calls(call("dump", text="x", times=101, fail=True)), summary, says("Done."))

    [output] = (await sayso.invoke("Go")).outputs

    assert output["content"].startswith("[summary unavailable — showing truncated raw output]\n\n--- HEAD")
    assert (output["status"], output["truncated"]) == ("error", True)


@pytest.mark.parametrize(("head", "tail", "ending"), [(0, 0, "(first 0 chars) ---\n"), (6, 6, "---\nabcdef")])
async def test_the_tail_shows_only_where_it_adds_something(start, model, shop, head, tail, ending):
    limits = {"triggerChars": 10, "headChars": head, "tailChars": tail}
    sayso = await start(mcpTools=[shop.config()], safety={"toolOutput": limits})
    model.script(calls(call("dump", text="abcdefghijkl")), completes("Gist."), says("Done."))

    assert (await sayso.invoke("Go")).outputs[0]["content"].endswith(ending)


async def test_the_model_can_page_through_what_was_shortened(sayso, model):
    whole = "".join(f"{number:03} " for number in range(60))
    pages = [call("read_tool_output", offset=offset, limit=10**6) for offset in (0, 100, 200)]
    model.script(calls(call("dump", id="big", text=whole)), completes("Numbers."))
    model.script(calls(*pages, call("read_tool_output", toolCallId="nope")), says("Done."))

    await sayso.invoke("Go")

    *read, unknown = model.last_results[1:]
    assert "".join(page.rpartition("\n")[0] for page in read) == whole
    assert read[0].endswith("read on with offset 100]") and read[2].endswith("this is the end]")
    assert "Kept: big" in unknown

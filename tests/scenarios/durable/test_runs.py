"""Runs and threads on /api/v1: starting, watching, queueing, steering and cancelling."""

import asyncio
import base64
import json

import pytest

from tests.support.api import Run
from tests.support.model import (
    DONE,
    DROP,
    HANG,
    Stream,
    call,
    calls,
    completes,
    delta,
    fails,
    finish,
    says,
    text,
)
from tests.support.pictures import picture
from tests.support.server import gated
from tests.support.waiting import eventually


@pytest.fixture
def api(sayso):
    return sayso.admin


def kinds(events):
    return [event["type"] for event in events]


def spoken(model):
    return [message["content"] for message in model.last_messages[1:]]


async def test_a_run_is_created_answers_and_can_be_read_again(api, model):
    model.script(calls(call("lookup", order=1), preface="Looking."), says("Paid.", tokens=(20, 3)))

    created = await api.send("POST", "/runs", {"input": "Is order 1 paid?"})
    run = Run(api, created.body["id"], created.body["threadId"])
    state, events = await run.finished(), await run.events()

    assert (created.status, created.headers["Location"]) == (201, f"/api/v1/runs/{run.id}")
    assert (state["status"], state["output"], state["error"], state["parentRunId"]) == (
        "completed",
        "Paid.",
        None,
        None,
    )
    assert state["usage"] == events[-1]["usage"] == {"inputTokens": 30, "outputTokens": 5}
    assert kinds(events) == [
        *("run_started", "message", "message", "usage_updated", "tool_call", "tool_started", "tool_result"),
        *("message", "usage_updated", "final"),
    ]
    assert [event["seq"] for event in events] == list(range(1, 11))
    assert {(event["runId"], event["threadId"]) for event in events} == {(run.id, run.thread_id)}
    assert events[4]["id"] == events[5]["toolCallId"] == events[6]["id"] != events[4]["providerCallId"]
    assert (await api.get(f"/threads/{run.thread_id}"))["title"] == "Is order 1 paid?"


async def test_a_thread_remembers_and_a_runs_stream_holds_only_that_run(api, model):
    thought = Stream([delta(reasoning="hm"), *calls(call("lookup", order=1)).pieces])
    model.script(thought, says("One."), says("Two."))
    first = await api.start("First")
    await first.finished()

    second = await first.follow_up([{"type": "text", "text": "Second"}])
    events = await second.events()

    assert spoken(model) == ["First", "", "Order 1 is paid.", "One.", "Second"]
    assert model.last_messages[2]["reasoning"] == "hm"
    assert (events[0]["seq"], events[-1]["steps"], events[-1]["usage"]["inputTokens"]) == (11, 1, 10)


async def test_starting_with_accept_streams_every_delta(api, model):
    model.script(says(*"abcdef"))

    async with api.stream("/runs", method="POST", json={"input": "Go"}) as stream:
        events = await stream.rest()

    assert kinds(events) == [
        "run_started",
        "message",
        *["content_delta"] * 6,
        "message",
        "usage_updated",
        "final",
    ]
    assert stream.text == events[-3]["parts"][0]["text"] == "abcdef"
    assert events[2]["messageId"] == events[-3]["messageId"]


async def test_a_stream_resumes_after_any_event_during_the_run_and_after_it(api, model):
    model.script(calls(call("lookup", order=1), call("refund", order=1)), says("Done."))
    run = await api.start()
    approval = await run.approval()

    async with run.stream(after=5) as during:
        await during.until("run_paused")
        await api.approve(approval)
        await during.rest()

    whole = await run.events()
    assert [event for event in during.seen if "seq" in event] == whole[5:]
    for after in range(len(whole) + 2):
        async with run.stream(after) as later:
            assert await later.rest() == whole[after:]
    assert (await api.send("GET", f"/runs/{run.id}/events", headers={"Last-Event-ID": "x"})).problem[0] == 422


async def test_whoever_joins_in_mid_message_gets_the_text_so_far_once(api, model):
    go_on = asyncio.Event()
    model.script(Stream([text("One "), text("two "), go_on, text("three"), finish("stop"), DONE]))
    run = await api.start()

    async with run.stream() as early:
        await early.until("content_delta", text="two ")
    async with run.stream() as late, api.stream(f"/threads/{run.thread_id}/events", after=2) as thread:
        for stream in (late, thread):
            await stream.until("content_delta", text="two ")
        go_on.set()
        for stream in (late, thread):
            await stream.until("final")

    assert late.text == thread.text == "One two three"


async def test_watchers_that_join_at_any_moment_see_the_same_events_and_no_text_twice(api, model):
    words = [f"{number} " for number in range(40)]
    paced = [piece for word in words for piece in (text(word), 0.002)]
    model.script(*[Stream([*paced, *calls(call("lookup", order=1)).pieces])] * 2, says("End"))
    run = await api.start()

    async def watch(delay):
        await asyncio.sleep(delay)
        async with run.stream() as stream:
            await stream.rest()
        return stream

    streams = await asyncio.gather(*(watch(number * 0.01) for number in range(30)))

    stored, message = await run.events(), "".join(words)
    for stream in streams:
        assert [event for event in stream.seen if "seq" in event] == stored
        assert stream.text in ("", "End", f"{message}End", f"{message}{message}End")


async def test_a_client_that_does_not_read_holds_nothing_up_and_loses_nothing(api, model):
    go_on, pieces = asyncio.Event(), [f"{number:01000}" for number in range(15_000)]
    model.script(Stream([text("Start"), go_on, *says(*pieces).pieces]))
    run = await api.start()
    reader, writer = await asyncio.open_connection("127.0.0.1", api.server.port)
    headers = f"Host: localhost\r\nAuthorization: {api.headers['Authorization']}\r\nConnection: close"
    writer.write(f"GET /api/v1/runs/{run.id}/events HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    await reader.readuntil(b"Start")

    go_on.set()
    assert (await run.finished())["status"] == "completed"

    raw = await reader.read()
    writer.close()
    events = [json.loads(line[6:]) for line in raw.split(b"\n") if line.startswith(b"data: ")]
    whole = "".join(["Start", *pieces])
    assert kinds(events)[-3:] == ["message", "usage_updated", "final"] and events[-1]["content"] == whole
    # If the system's buffers grow before the reply ends, the client is given all of the text again.
    last_discard = max(index for index, kind in enumerate(kinds(events)) if kind == "message_discarded")
    assert "".join(event["text"] for event in events[last_discard + 1 : -3]) in ("", whole)


async def test_text_from_a_broken_attempt_is_discarded_and_never_stored(api, model):
    go_on = asyncio.Event()
    model.script(Stream([text("Pack a "), go_on, DROP]), says("Bring a coat."))
    run = await api.start()

    async with run.stream() as stream:
        await stream.until("content_delta")
        go_on.set()
        await stream.rest()

    assert stream.text == stream.seen[-1]["content"] == "Bring a coat."
    [notice] = await run.events("notice")
    assert notice["code"] == "model_retry" and notice["retryAt"] > notice["at"]
    assert "Pack" not in json.dumps(await run.events())


async def test_a_failed_run_leaves_its_thread_usable(api, model, shop):
    model.script(fails(401), *(calls(call("lookup", order=order)) for order in range(10)), says("Fine."))

    refused = await api.start("One")
    assert (await refused.finished())["error"]["code"] == "stream_error"
    endless = await refused.follow_up("Two")
    assert (await endless.finished())["error"]["code"] == "tool_call_on_final_step"

    assert (await (await refused.follow_up("Three")).finished())["output"] == "Fine."
    assert "did not run" in model.last_results[-1] and len(shop.ledger) == 9


async def test_input_to_a_busy_thread_queues_in_order_and_text_never_approves(api, model, shop):
    model.script(calls(call("refund", order=7)), says("a"), says("b"), says("c"))
    run = await api.start("Refund 7")
    approval = await run.approval()

    queued = [await run.follow_up(words) for words in ("yes, and order 8?", "never mind this", "and 9?")]
    assert [(await one.state())["status"] for one in queued] == ["queued"] * 3
    assert (await queued[1].cancel())["status"] == "cancelled"
    assert shop.refunds == []
    await api.approve(approval)
    await queued[2].finished()

    assert spoken(model)[3:] == ["a", "yes, and order 8?", "b", "and 9?"]
    assert kinds(await queued[1].events()) == ["final"]


async def test_the_queue_is_bounded(api, model):
    model.script(calls(call("refund", order=7)))
    run = await api.start()
    await run.approval()
    for _ in range(20):
        await run.follow_up()

    assert (await api.send("POST", "/runs", {"input": "x", "threadId": run.thread_id})).problem == (
        409,
        "queue_full",
    )
    assert (await api.send("DELETE", f"/threads/{run.thread_id}")).status == 204
    assert len(model.requests) == 1


async def test_the_same_idempotency_key_starts_one_run_even_in_a_race(api, model):
    model.default = says("Once.")
    key = {"Idempotency-Key": "order-7"}

    answers = await asyncio.gather(*(api.send("POST", "/runs", {"input": "Go"}, key) for _ in range(20)))
    await Run(api, answers[0].body["id"], None).finished()
    answers.append(await api.send("POST", "/runs", b'{ "input" : "Go" }', key))

    assert all((answer.status, answer.body) == (201, answers[0].body) for answer in answers)
    assert len(model.requests) == 1
    assert (await api.send("POST", "/runs", {"input": "Other"}, key)).problem == (409, "idempotency_conflict")
    for unfit in ("", "k" * 256):
        refused = await api.send("POST", "/runs", {"input": "Go"}, {"Idempotency-Key": unfit})
        assert refused.problem == (422, "invalid_request")


async def test_cancel_stops_the_model_and_keeps_its_text(api, model):
    model.script(Stream([text("Once upon"), HANG]), says("Next."))
    run = await api.start("Tell")
    async with run.stream() as stream:
        await stream.until("content_delta")

        assert (await run.cancel())["status"] == "cancelled"
        partial, final = (await stream.rest())[-2:]

    await eventually(lambda: model.abandoned)
    assert (partial["partial"], final["stopReason"], final["content"]) == (True, "cancelled", "Once upon")
    assert (await run.cancel())["status"] == "cancelled"
    await (await run.follow_up("Go on")).finished()
    assert spoken(model) == ["Tell", "Once upon", "Go on"]


async def test_cancel_before_the_first_token_leaves_no_empty_turn(api, model):
    model.script(Stream([HANG]), says("Next."))
    run = await api.start("Tell")
    await eventually(lambda: model.requests)

    await run.cancel()

    assert (await (await run.follow_up("Go on")).finished())["output"] == "Next."


async def test_cancel_stops_the_tool_revokes_approvals_and_answers_every_call(api, model, shop):
    model.script(calls(call("lookup", order=41, seconds=60), call("refund", order=41)), says("Next."))
    run = await api.start()
    await eventually(lambda: shop.ledger)
    [approval] = await api.items(f"/approvals?runId={run.id}")

    await run.cancel()

    await eventually(lambda: shop.orders("cancelled") == [41])
    cut, revoked = await run.outputs()
    assert cut["content"].startswith("outcome_unknown") and "cancelled" in cut["content"]
    assert revoked["denied_reason"] == "approval_revoked"
    assert (await api.decide(approval)).problem == (409, "approval_revoked")
    assert (await (await run.follow_up()).finished())["output"] == "Next."
    assert shop.refunds == []


async def test_steering_arrives_at_the_next_step_after_running_tools_finish(api, model, shop):
    model.script(calls(call("lookup", order=1, seconds=0.5)), says("In euros."))
    run = await api.start("Price?")
    await eventually(lambda: shop.ledger)

    assert (await run.steer("Use euros"))["id"] == run.id

    assert (await run.finished())["output"] == "In euros."
    assert spoken(model) == ["Price?", "", "Order 1 is paid.", "Use euros"]
    assert [event["origin"] for event in await run.events("message")] == ["user", "model", "steer", "model"]


async def test_steering_during_the_last_reply_is_heard_by_the_same_run_and_later_by_the_next(api, model):
    go_on = asyncio.Event()
    model.script(Stream([go_on, *says("Dollars.").pieces]), says("Euros."), says("Pounds."))
    run = await api.start("Price?")
    await eventually(lambda: model.requests)

    await run.steer("Use euros")
    go_on.set()
    assert (await run.finished())["output"] == "Euros."

    following = await run.steer("Now pounds")
    assert following["id"] != run.id and following["threadId"] == run.thread_id
    assert (await Run(api, following["id"], None).finished())["output"] == "Pounds."


async def test_steering_that_the_step_limit_leaves_no_room_for_starts_the_next_run(start, model):
    api, go_on = (await start(agent={"maxSteps": 1})).admin, asyncio.Event()
    model.script(Stream([go_on, *says("Dollars.").pieces]), says("Euros."), says("Queued."))
    run = await api.start("Price?")
    await eventually(lambda: model.requests)
    queued = await run.follow_up("Later")

    await run.steer("Use euros")
    go_on.set()

    await queued.finished()
    assert spoken(model) == ["Price?", "Dollars.", "Use euros", "Euros.", "Later"]


async def test_steering_revokes_a_waiting_approval(api, model, shop):
    model.script(calls(call("refund", order=7)), says("Order 8 then."))
    run = await api.start()
    approval = await run.approval()

    await run.steer("yes, and what about order 8?")

    assert (await run.outputs())[0]["denied_reason"] == "approval_revoked"
    assert (await api.decide(approval)).problem == (409, "approval_revoked")
    assert (spoken(model)[-1], shop.refunds) == ("yes, and what about order 8?", [])


async def test_compaction_carries_over_into_the_threads_next_run(start, model):
    sayso = await start(safety={"compaction": {"triggerTokens": 100, "keepRecentMessages": 1}})
    model.script(says("One.", tokens=(101, 1)), completes("Gist."), says("Two."), says("Three."))
    first = await sayso.admin.start("First")
    second = await first.follow_up("Second")
    await second.finished()

    await sayso.kill_and_restart()
    await (await first.follow_up("Third")).finished()

    assert spoken(model) == ["[COMPACTED CONTEXT]\nGist.", "Second", "Two.", "Third"]
    assert [event["purpose"] for event in await second.events("usage_updated")] == ["summary", "agent"]


async def test_a_compacted_thread_is_read_from_the_run_that_compacted_it(start, model, shop):
    compaction = {"triggerTokens": 100, "keepRecentMessages": 2}
    sayso = await start(mcpTools=[shop.config()], safety={**gated("refund"), "compaction": compaction})
    model.script(*[says("Short.")] * 7, says("Long.", tokens=(101, 1)), completes("Gist."))
    await (run := await sayso.admin.start("Old")).finished()
    for _ in range(7):
        await (await run.follow_up("Old")).finished()
    model.script(calls(call("refund", order=7)), says("Refunded."))
    held = await (run := await run.follow_up("Refund")).approval()

    sayso.query("UPDATE events SET fact = 'unreadable' WHERE seq <= 30")
    await sayso.kill_and_restart()
    await sayso.admin.approve(held)

    assert ((await run.finished())["output"], shop.refunds) == ("Refunded.", [7])
    assert [one["content"] for one in model.last_messages[1:4]] == [
        "[COMPACTED CONTEXT]\nGist.",
        "Long.",
        "Refund",
    ]


async def test_the_model_the_context_and_a_structured_answer(start, model):
    output = {"structured": True, "schema": {"type": "object"}}
    api = (
        await start(systemPrompt="For {{request.name}}", model={"fallbacks": ["spare"]}, output=output)
    ).admin
    model.script(says("no"), says('{"n":1}'))

    run = await api.start(model="spare", context={"name": "Ana"})

    assert (await run.finished())["output"] == {"n": 1}
    assert (model.requests[0]["model"], model.last_messages[0]["content"]) == ("spare", "For Ana")
    assert (await api.send("POST", "/runs", {"input": "x"})).problem == (422, "invalid_prompt_context")


async def test_text_and_numbers_survive_the_store(api, model):
    exact = '{"order":8123456789012345679,"seconds":0.000000000000000000001}'
    model.script(calls(call("refund", exact), preface="a\0b"), says("x\ud83d"))
    run = await api.start("nul \0 and \u2028")

    await api.approve(await run.approval())

    assert (await run.finished())["output"] == "x\ufffd"
    assert spoken(model) == ["nul \0 and \u2028", "a\0b", "Refunded 100 cents on order 8123456789012345679."]
    stored = await api.server.request("GET", f"/api/v1/runs/{run.id}/events", headers=api.headers)
    assert '"args":{"order":8123456789012345679,"seconds":1E-21}' in await stored.text()


async def test_threads_are_listed_in_pages_changed_and_deleted(start, model):
    sayso = await start()
    api, model.default = sayso.admin, says("Ok")
    runs = [await api.start(f"Thread {number}") for number in range(5)]
    await asyncio.gather(*(run.finished() for run in runs))

    titles, cursor = [], ""
    while cursor is not None:
        page = await api.get(f"/threads?limit=2&cursor={cursor}")
        titles, cursor = [*titles, [thread["title"][-1] for thread in page["items"]]], page["next"]
    assert titles == [["4", "3"], ["2", "1"], ["0"]]
    assert [run["id"] for run in await api.items("/runs?status=completed")] == [run.id for run in runs[::-1]]

    changed = await api.send("PATCH", f"/threads/{runs[0].thread_id}", {"title": "Mine", "archived": True})
    assert await api.items("/threads?archived=true") == [changed.body]
    assert (await api.send("DELETE", f"/threads/{runs[0].thread_id}")).status == 204
    assert (await api.send("GET", f"/runs/{runs[0].id}")).problem == (404, "not_found")
    assert sayso.query("SELECT count(DISTINCT thread_id) FROM events") == [(4,)]


async def test_deleting_a_thread_stops_its_run(api, model, shop):
    model.script(calls(call("lookup", order=43, seconds=60)))
    run = await api.start()
    await eventually(lambda: shop.ledger)

    assert (await api.send("DELETE", f"/threads/{run.thread_id}")).status == 204

    await eventually(lambda: shop.orders("cancelled") == [43])


@pytest.mark.parametrize(
    ("method", "path", "body", "problem"),
    [
        ("POST", "/runs", b"{", (400, "invalid_json")),
        ("POST", "/runs", b"[" * 100 + b"]" * 100, (400, "invalid_json")),
        ("POST", "/runs", b" " * (10 * 2**20 + 1), (413, "payload_too_large")),
        ("POST", "/runs", {}, (422, "invalid_request")),
        ("POST", "/runs", {"input": ""}, (422, "invalid_request")),
        ("POST", "/runs", {"input": "x", "threadID": "t"}, (422, "invalid_request")),
        ("POST", "/runs", {"input": [{"type": "image", "image": "!"}]}, (422, "invalid_request")),
        ("POST", "/runs", {"input": "x", "model": "other"}, (422, "unknown_model")),
        ("POST", "/runs", {"input": "x", "threadId": "nope"}, (404, "not_found")),
        ("GET", "/runs?limit=0", None, (422, "invalid_request")),
        ("GET", "/approvals?status=maybe", None, (422, "invalid_request")),
        ("GET", "/runs/%00%ff", None, (404, "not_found")),
        ("GET", "/nope", None, (404, "not_found")),
        ("PUT", "/runs", None, (405, "method_not_allowed")),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_bad_request_is_a_problem_document(api, model, method, path, body, problem):
    assert (await api.send(method, path, body)).problem == problem
    assert model.requests == []


async def test_steering_that_comes_before_a_gated_call_revokes_its_approval_too(api, model, shop):
    go_on = asyncio.Event()
    model.script(Stream([go_on, *calls(call("refund", order=7)).pieces]), says("Stopped."))
    run = await api.start()
    await eventually(lambda: model.requests)

    await run.steer("Do not refund")
    go_on.set()

    assert (await run.outputs())[0]["denied_reason"] == "approval_revoked"
    assert (spoken(model)[-1], shop.ledger) == ("Do not refund", [])


async def test_a_file_that_the_provider_refuses_does_not_spoil_later_turns(api, model):
    model.script(fails(400, "Unsupported image"), says("Fine."))
    image = base64.b64encode(picture()).decode()
    refused = await api.start([{"type": "text", "text": "See"}, {"type": "image", "image": image}])
    await refused.finished()

    await (await refused.follow_up()).finished()

    assert image in model.bodies[0] and image not in model.bodies[1]
    assert spoken(model)[0].startswith("See\n\n[A file was left out")


async def test_a_stream_from_an_id_in_the_future_still_ends_with_its_run(api, model):
    model.script(calls(call("refund", order=7)))
    run = await api.start()
    await run.approval()

    async with run.stream(after=999) as stream:
        await run.cancel()
        assert (await stream.rest())[-1]["type"] == "final"

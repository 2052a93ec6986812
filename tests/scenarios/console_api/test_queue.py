"""The messages that wait behind a run, and asking again after a failure."""

import asyncio

import pytest

from tests.support.api import Run
from tests.support.model import HANG, Stream, call, calls, fails, says
from tests.support.waiting import eventually


@pytest.fixture
def api(sayso):
    return sayso.admin


async def behind(api, model, reply, *texts):
    """A run whose model has been asked, and one queued for each text."""
    model.script(reply)
    model.default = says("Ok")
    run = await api.start("First")
    await eventually(lambda: model.requests)
    return run, *[await run.follow_up(text) for text in texts]


async def shown(run):
    """The queue as a client that opens the thread now would show it."""
    history = await run.client.get(f"/threads/{run.thread_id}/history?limit=1")
    listings = [one for one in (*history["standing"], *history["events"]) if one["type"] == "queue_updated"]
    thread = await run.client.get(f"/threads/{run.thread_id}")
    assert thread["queueHeld"] == listings[-1]["held"]
    return [item["text"] + "!" * item["steer"] for item in listings[-1]["items"]], listings[-1]["held"]


async def arrange(run, **body):
    assert (await run.client.send("PATCH", f"/threads/{run.thread_id}/queue", body)).status == 204


def heard(model):
    return [message["content"] for message in model.last_messages if message["role"] == "user"]


async def test_it_is_reworded_reordered_and_withdrawn_until_it_is_taken(api, model):
    go_on = asyncio.Event()
    run, a, b, c = await behind(api, model, Stream([go_on, *says("Ok").pieces]), "a", "b", "c")

    assert (await api.send("PATCH", f"/runs/{a.id}", {"input": "A"})).status == 200
    assert (await api.post(f"/runs/{b.id}/withdraw"))["status"] == "cancelled"
    await arrange(run, order=[c.id, b.id, "gone"])
    assert await shown(run) == (["c", "A"], False)
    go_on.set()
    await a.finished()

    assert (heard(model), await shown(run)) == (["First", "c", "A"], ([], False))
    assert (await api.send("PATCH", f"/runs/{a.id}", {"input": "x"})).problem == (409, "not_queued")
    assert (await api.send("POST", f"/runs/{a.id}/withdraw")).problem == (409, "not_queued")


async def test_a_long_message_is_cut_in_the_listing_alone(api, model):
    go_on = asyncio.Event()
    run, long = await behind(api, model, Stream([go_on, *says("Ok").pieces]), "x" * 9000)

    [item] = (await api.get(f"/threads/{run.thread_id}/history"))["events"][-1]["items"]
    go_on.set()
    await long.finished()

    assert (len(item["text"]), item["truncated"], len(heard(model)[-1])) == (8000, True, 9000)


async def test_a_stop_holds_it_through_a_new_message_and_a_crash_until_it_is_resumed(start, model):
    sayso = await start()
    run, a, b = await behind(sayso.admin, model, Stream([HANG]), "a", "b")

    await run.cancel()
    await (await run.follow_up("New")).finished()
    await sayso.kill_and_restart()
    assert (await shown(run), (await a.state())["status"]) == ((["a", "b"], True), "queued")

    await arrange(run, held=False)
    await b.finished()
    assert (heard(model), await shown(run)) == (["First", "New", "a", "b"], ([], False))


async def test_an_error_holds_it_and_an_empty_queue_is_never_held(api, model):
    go_on = asyncio.Event()
    run, a, b = await behind(api, model, Stream([go_on, *says("Cut", reason="length").pieces]), "a", "b")
    go_on.set()
    assert (await run.finished())["status"] == "failed"
    assert await shown(run) == (["a", "b"], True)

    assert (await api.post(f"/runs/{b.id}/promote"))["id"] == b.id
    await b.finished()
    assert await shown(run) == (["a"], True)
    await api.post(f"/runs/{a.id}/withdraw")
    await arrange(run, held=True)

    assert (heard(model), await shown(run)) == (["First", "b"], ([], False))


async def test_a_promoted_message_steers_once_and_revokes_what_waits(api, model, shop):
    run, a, b = await behind(api, model, calls(call("refund", order=7)), "a", "b")
    approval = await run.approval()

    answers = await asyncio.gather(*(api.post(f"/runs/{b.id}/promote") for _ in range(5)))
    await a.finished()

    assert [answer["id"] for answer in answers].count(run.id) == 1
    assert (await api.decide(approval)).problem == (409, "approval_revoked")
    assert (heard(model), shop.refunds) == (["First", "b", "a"], [])


async def test_steering_shows_until_it_is_heard_and_none_is_lost_by_promoting(api, model):
    go_on = asyncio.Event()
    run, a = await behind(api, model, Stream([go_on, *says("Ok").pieces]), "a")

    await a.steer("and this")
    await api.post(f"/runs/{a.id}/promote")
    assert await shown(run) == (["a!", "and this!"], False)
    go_on.set()
    await run.finished()

    assert (heard(model), await shown(run)) == (["First", "a", "and this"], ([], False))


@pytest.mark.parametrize("delay", [0, 0.003, 0.01, 0.03])
async def test_changes_that_race_with_the_turn_take_effect_wholly_or_not_at_all(api, model, delay):
    go_on = asyncio.Event()
    run, a, b, c, d = await behind(api, model, Stream([go_on, *says("Ok").pieces]), *"abcd")

    go_on.set()
    await asyncio.sleep(delay)
    reworded, withdrawn, *_ = await asyncio.gather(
        api.send("PATCH", f"/runs/{a.id}", {"input": "A"}),
        api.send("POST", f"/runs/{b.id}/withdraw"),
        api.post(f"/runs/{c.id}/promote"),
        arrange(run, order=[d.id]),
    )
    await (await run.follow_up("last")).finished()

    expected = ["A" if reworded.status == 200 else "a", *["b"] * (withdrawn.status != 200), "c", "d"]
    assert (sorted(heard(model)[1:-1]), await shown(run)) == (expected, ([], False))
    events = (await api.get(f"/threads/{run.thread_id}/history"))["events"]
    started = [event["runId"] for event in events if event["type"] == "run_started"]
    spoke = [event["runId"] for event in events if event["type"] == "message"]
    assert spoke == sorted(spoke, key=started.index)


async def test_a_retry_asks_the_model_again_and_repeats_no_call(api, model, shop):
    model.script(calls(call("refund", order=7)), fails(401), says("Refunded."))
    run = await api.start("First")
    approval, queued = await run.approval(), await run.follow_up("Never mind")
    await api.approve(approval)
    assert (await run.events())[-1]["retriable"]
    await api.post(f"/runs/{queued.id}/withdraw")

    answers = await asyncio.gather(*(api.send("POST", f"/runs/{run.id}/retry") for _ in range(5)))

    assert sorted(answer.status for answer in answers) == [201, *[409] * 4]
    [again] = (Run(api, answer.body["id"], run.thread_id) for answer in answers if answer.status == 201)
    assert (await again.finished())["output"] == "Refunded."
    assert (await again.events("run_started"))[0]["task"] == "retry"
    assert (model.requests[2]["messages"], shop.refunds) == (model.requests[1]["messages"], [7])
    for over in (run, again):
        assert (await api.send("POST", f"/runs/{over.id}/retry")).problem == (409, "not_retriable")

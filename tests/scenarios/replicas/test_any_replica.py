"""Whichever replica gets a request, it goes as it would on a single server."""

import asyncio
from collections import Counter

import pytest

from tests.support.api import key, key_of
from tests.support.gateway import HttpPeer
from tests.support.model import DONE, HANG, Stream, call, calls, finish, says, text
from tests.support.replicas import SHARED_KEYS
from tests.support.server import gated
from tests.support.waiting import eventually

pytestmark = pytest.mark.postgresql_only


@pytest.fixture(scope="module")
async def replicas(start_shared_replicas, shared_shop):
    return await start_shared_replicas(
        3,
        mcpTools=[shared_shop.config()],
        safety=gated("refund"),
        auth={"keys": [key("uma", "user"), key("ada", "approver")]},
    )


async def test_a_run_starts_on_one_streams_from_a_second_and_is_approved_on_a_third(replicas, model, shop):
    first, second, third = (one.admin for one in replicas)
    more, rest = asyncio.Event(), asyncio.Event()
    writing = Stream([text("Let me "), more, text("see, "), rest, *calls(call("refund", order=7)).pieces])
    model.script(writing, says("Refun", "ded."))
    run = await first.start()
    async with run.stream() as own:
        await own.until("content_delta")

    async with run.through(second).stream() as stream:
        await stream.until("content_delta", text="Let me ")
        more.set()
        await stream.until("content_delta", text="see, ")
        rest.set()
        approval = await run.through(third).approval()
        assert shop.refunds == []
        await third.approve(approval)
        seen = await stream.rest()

    assert stream.text == "Let me see, Refunded."
    assert [one for one in seen if "seq" in one] == await run.events()
    assert (shop.refunds, len(model.requests)) == ([7], 2)


async def test_watchers_that_join_anywhere_at_any_moment_see_each_word_once(replicas, model):
    words = [f"{number} " for number in range(150)]
    paced = [piece for word in words for piece in (text(word), 0.004)]
    step = Stream([*paced, *calls(call("lookup", order=1)).pieces])
    model.script(step, Stream([*paced, finish("stop"), DONE]))
    run = await replicas[0].admin.start()

    async def watch(number):
        await asyncio.sleep(number * 0.07)
        async with run.through(replicas[number % 3].admin).stream() as stream:
            await stream.rest()
        return stream

    streams = await asyncio.gather(*map(watch, range(18)))

    stored = await run.events()
    for stream in streams:
        assert [one for one in stream.seen if "seq" in one] == stored
        assert stream.text in ("", "".join(words), 2 * "".join(words))
    assert streams[1].text == 2 * "".join(words)


async def test_a_run_is_steered_and_cancelled_from_elsewhere(replicas, model, shop):
    go_on = asyncio.Event()
    model.script(Stream([text("Thinking"), go_on, finish("stop"), DONE]), Stream([text("Half a "), HANG]))
    run = await replicas[0].admin.start()
    await eventually(lambda: model.requests)

    async with run.stream() as stream:
        await run.through(replicas[1].admin).steer("In French")
        go_on.set()
        await stream.until("content_delta", text="Half a ")
    cancelled = await run.through(replicas[2].admin).cancel()

    assert model.last_messages[-1]["content"] == "In French"
    assert (cancelled["status"], cancelled["output"]) == ("cancelled", "Half a ")
    await eventually(lambda: model.abandoned == 1)


async def test_the_inbox_on_one_hears_of_an_approval_on_another_however_large(replicas, model, shop):
    note = "é\0" * 100_000
    model.script(calls(call("refund", order=7, note=note)), says("No."))
    async with replicas[1].admin.stream("/events") as stream:
        await stream.response.content.readuntil(b"listening")
        await stream.response.content.readuntil(b"\n\n")
        run = await replicas[0].admin.start()

        asked = await stream.until("tool_approval_requested", runId=run.id)
        await replicas[2].admin.deny({"id": asked["approvalId"]})

        await stream.until("tool_approval_resolved", runId=run.id)
    assert asked["args"]["note"] == note
    await run.finished()


async def test_an_invoke_resume_sent_to_all_at_once_runs_the_tool_once(replicas, model, shop):
    model.script(calls(call("refund", order=7, seconds=0.3)))
    model.default = says("Refunded.")
    paused = await replicas[0].client(key_of("uma")).invoke("Refund 7")

    resumed = await asyncio.gather(
        *(one.client(key_of("uma")).invoke(paused.approved()) for one in 2 * replicas)
    )

    assert shop.refunds == [7]
    assert {one.one("tool_result")["output"]["status"] for one in resumed} == {"succeeded"}


async def test_an_mcp_session_is_used_cancelled_and_closed_through_any(replicas, shop):
    peers = [await HttpPeer(replicas[0], key_of("uma")).start()]
    for replica in replicas[1:]:
        peers.append(peer := HttpPeer(replica, key_of("uma")))
        peer.headers = peers[0].headers
    stranger = HttpPeer(replicas[1], SHARED_KEYS["SAYSO_ADMIN_KEY"])
    ping = stranger.request("ping")[1]

    refunding = asyncio.create_task(peers[1].call("refund", order=7))
    [(approval_id,)] = await eventually(
        lambda: replicas.query("SELECT id FROM approvals WHERE status = 'pending'")
    )
    await replicas[2].client(key_of("ada")).approve({"id": approval_id})
    assert not (await refunding).get("isError") and shop.refunds == [7]

    number, slow = peers[2].request("tools/call", {"order": 8, "seconds": 60}, name="lookup")
    looking = asyncio.create_task(peers[2].post(slow))
    await eventually(lambda: shop.orders("lookup"))
    await peers[0].notify("notifications/cancelled", requestId=number)
    await eventually(lambda: shop.orders("cancelled"))
    await looking

    session = {"Mcp-Session-Id": peers[0].headers["Mcp-Session-Id"]}
    assert (await stranger.post(ping, session)).status == 404
    assert (await replicas[1].request("DELETE", "/mcp", headers=peers[0].headers)).status == 200
    async with asyncio.timeout(10):
        while [(await peer.post(ping)).status for peer in peers] != 3 * [404]:
            await asyncio.sleep(0.02)


async def test_one_idempotency_key_sent_to_all_at_once_makes_one_run(replicas, model):
    model.default = says("Hello.")
    posts = (
        one.admin.send("POST", "/runs", {"input": "Hi"}, {"Idempotency-Key": "k"}) for one in 3 * replicas
    )

    [run_id] = {answer.body["id"] for answer in await asyncio.gather(*posts)}

    await eventually(
        lambda: replicas.query("SELECT 1 FROM runs WHERE id = ? AND status = 'completed'", run_id)
    )
    assert len(model.requests) == 1


async def test_once_and_budget_hold_across_replicas(start_replicas, model, shop):
    once = {"tool": "void", "action": "allow", "resource": "args.order", "once": "1h"}
    budget = {
        "tool": "refund",
        "action": "ask",
        "budget": {"sum": "args.cents", "above": 200, "window": "1h", "per": "user"},
    }
    replicas = await start_replicas(
        2, mcpTools=[shop.config()], safety={"approval": {"rules": [once, budget]}}
    )
    both = calls(call("void", order=1), call("refund", order=2, cents=100))
    model.default = lambda request: both if request["messages"][-1]["role"] == "user" else says("Done.")

    runs = await asyncio.gather(*(one.admin.start() for one in 10 * replicas))

    await asyncio.gather(*(run.until("waiting", "completed") for run in runs))
    assert (shop.orders("void"), shop.refunds) == ([1], [2, 2])


async def test_replicas_count_requests_together(start_replicas):
    replicas = await start_replicas(2, safety={"limits": {"requestsPerMinute": 6}})

    answers = await asyncio.gather(*(one.admin.send("GET", "/threads") for one in 6 * replicas))

    assert Counter(answer.status for answer in answers) == {200: 6, 429: 6}
    assert {answer.headers.get("Retry-After") for answer in answers} <= {None, *map(str, range(1, 11))}


async def test_a_burst_of_runs_is_shared_out_and_none_seems_to_have_been_cut_off(replicas, model):
    go_on = asyncio.Event()
    model.default = Stream([go_on, *says("Hi").pieces])
    runs = await asyncio.gather(*(replicas[0].admin.start() for _ in range(80)))
    await eventually(lambda: len(model.requests) == len(runs))
    owners = replicas[0].query("SELECT DISTINCT owner FROM runs WHERE status = 'running'")
    go_on.set()

    assert len(owners) > 1
    assert [one for run in runs for one in await run.events("run_resumed")] == []

"""The real AI SDK and AG-UI clients, whose requests go to one replica and then to another."""

import asyncio

import pytest

from tests.support.front_ends import Agent, Chat, parts_of, texts_of
from tests.support.model import Stream, call, calls, says, text
from tests.support.replicas import slow_commits_of
from tests.support.server import gated

pytestmark = pytest.mark.postgresql_only


@pytest.fixture(scope="module")
async def replicas(start_shared_replicas, shared_shop):
    return await start_shared_replicas(2, mcpTools=[shared_shop.config()], safety=gated("refund"))


def script_a_refund(model):
    """Gives the event that the first reply waits for midway."""
    step, go_on = calls(call("refund", order=7)), asyncio.Event()
    model.script(Stream([text("One "), go_on, text("moment."), *step.pieces]), says("Done."))
    return go_on


def is_midway(held):
    return texts_of(held) == ["Refund it", "One "]


async def test_a_chat_begins_on_one_and_is_resumed_and_approved_on_the_other(replicas, node, model, shop):
    go_on, first = script_a_refund(model), await Chat.open(node, replicas[0].admin)
    sent = asyncio.create_task(first.send("Refund it"))
    await first.until(is_midway)
    await first.do("stop")
    second = await Chat.open(node, replicas[1].admin, first.id, messages=(await sent).messages[:1])

    resumed = asyncio.create_task(second.do("resumeStream"))
    await second.until(is_midway)
    go_on.set()
    [part] = parts_of(await resumed, "tool-refund")
    assert (part["state"], shop.refunds) == ("approval-requested", [])
    await second.decide(part)
    held = await second.at_rest()

    assert (held.error, texts_of(held)) == (None, ["Refund it", "One moment.Done."])
    late = await Chat.open(node, replicas[0].admin, first.id, messages=held.requests[-1]["messages"])
    assert (await late.do("sendMessage")).error is None
    assert (shop.refunds, len(model.requests)) == ([7], 2)


async def test_an_agent_begins_on_one_and_is_resumed_and_approved_on_the_other(replicas, node, model, shop):
    go_on, agent = script_a_refund(model), await Agent.open(node, replicas[0].admin)
    sent = asyncio.create_task(agent.send("Refund it"))
    await agent.until(is_midway)
    await agent.do("abortRun")
    seen = len((await sent).events)
    await agent.do(url=f"{replicas[1].url}/api/v1/agui")

    resumed = asyncio.create_task(agent.run())
    await agent.until(lambda held: any(event.get("delta") == "One " for event in held.events[seen:]))
    go_on.set()
    [interrupt] = (await resumed).interrupts
    assert shop.refunds == []
    held = await agent.resume((interrupt, True))

    assert texts_of(held) == ["Refund it", "One moment.", "Refunded 100 cents on order 7.", "Done."]
    await agent.do(url=f"{replicas[0].url}/api/v1/agui")
    assert (await agent.resume((interrupt, True))).messages == held.messages
    assert (shop.refunds, len(model.requests)) == ([7], 2)


async def test_the_same_first_request_to_both_at_once_makes_one_thread_and_one_run(replicas, node, model):
    def counts():
        return [replicas.query(f"SELECT count(*) FROM {table}")[0][0] for table in ("threads", "runs")]

    # So that each request finds no thread before the other's has been committed.
    replicas.query(slow_commits_of("threads"))
    for kind, method, content in (
        (Chat, "sendMessage", {"parts": [{"type": "text", "text": "Hi"}]}),
        (Agent, "runAgent", {"content": "Hi"}),
    ):
        model.script(says("Hello."))
        before, messages = counts(), [{"id": "m1", "role": "user", **content}]
        twins = [await kind.open(node, one.admin, kind.route, messages=messages) for one in replicas]

        helds = await asyncio.gather(*(twin.do(method) for twin in twins))

        assert [texts_of(held) for held in helds] == [["Hi", "Hello."]] * 2
        assert counts() == [count + 1 for count in before]
    replicas.query("DROP FUNCTION linger CASCADE")
    assert len(model.requests) == 2

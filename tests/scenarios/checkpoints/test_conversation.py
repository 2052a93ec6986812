"""Rewinding and forking where there is no workspace."""

import pytest

from tests.support.api import Run, key, key_of
from tests.support.model import HANG, Stream, call, calls, says, text
from tests.support.rewinds import Talk
from tests.support.server import gated, run_sayso

PEOPLE = [key("uma", "user"), key("ugo", "user"), key("abe", "approver"), key("ada", "admin")]


@pytest.fixture(scope="module")
async def server(start_shared, shared_shop):
    return await start_shared(
        checkpoints={"keep": 6},
        tasks={},
        modes={},
        goals={},
        subagents={"helper": {"description": "Helps.", "instructions": "Help."}},
        models=["small"],
        # Under the name that built-in tools have for their server, as another Sayso's gateway may be.
        mcpTools=[shared_shop.config(name="sayso")],
        safety=gated("refund"),
        auth={"keys": PEOPLE},
    )


@pytest.fixture
def talk(server, model, shop):
    return Talk(server.client(key_of("uma")), model)


def task(content):
    return call("task_write", tasks=[{"content": content, "activeForm": content, "status": "pending"}])


async def standing_of(talk):
    lists = [event["tasks"] for event in await talk.events() if event["type"] == "tasks_updated"]
    thread = await talk.api.get(f"/threads/{talk.id}")
    return [one["content"] for one in lists[-1]], thread["mode"] or "chat"


async def test_rewound_turns_leave_the_context_and_undo_brings_them_back(talk):
    await talk.turn("One", task("first"))
    second = await talk.turn("Two", task("second"))
    await talk.turn("Three", mode="plan")
    before = await talk.events()

    rewound = await talk.rewind(second)

    assert await standing_of(talk) == (["first"], "chat")
    await talk.turn("Four")
    assert talk.heard == ["One", "Four"]
    assert "second" not in str(talk.model.last_messages)
    assert (await talk.events())[: len(before)] == before

    await talk.rewind(rewound["undoCheckpointId"])

    assert await standing_of(talk) == (["second"], "plan")
    await talk.turn("Five")
    assert talk.heard == ["One", "Two", "Three", "Five"]


async def test_a_long_thread_is_read_on_from_its_last_turn_unless_it_was_rewound(talk, server, model, shop):
    texts = [f"Turn {number}" for number in range(7)]
    *_, last = [await talk.turn(text, call("lookup", order=1)) for text in texts]
    assert talk.heard == texts
    undo = (await talk.rewind(last))["undoCheckpointId"]
    await talk.turn("Instead")
    assert talk.heard == [*texts[:-1], "Instead"]
    await talk.rewind(undo)
    await talk.turn("Back")

    # Only a reading from the start would come across this.
    server.query("UPDATE events SET fact = replace(fact, 'Turn 0', 'Altered') WHERE thread_id = ?", talk.id)
    run = await talk.begin("Refund", call("refund", order=7))
    await server.client(key_of("abe")).approve(await run.approval())

    assert (await run.finished())["output"] == "Did: Refund"
    assert (talk.heard, shop.refunds) == ([*texts, "Back", "Refund"], [7])


async def test_a_message_is_sent_again_as_it_was_or_reworded_with_its_attachment(talk, model):
    upload = await talk.api.upload(b"ledger of May", "may.txt")
    await talk.turn("One")
    checkpoint = await talk.turn("Two", fileIds=[upload["id"]])
    first_request = model.last_messages
    model.script(says("Again."), says("Reworded."))

    again = (await talk.rewind(checkpoint, resend=True))["run"]
    await (run := Run(talk.api, again["id"], talk.id)).finished()
    assert model.last_messages == first_request

    reworded = (await talk.rewind(await talk.checkpoint_of(run), input="Deux"))["run"]
    await Run(talk.api, reworded["id"], talk.id).finished()
    sent = model.bodies[-1]
    assert "Deux" in sent and "ledger of May" in sent and "Two" not in sent and "Again." not in sent


async def test_a_rewind_erases_no_activity_and_revives_no_approval(server, talk, shop):
    refund = call("refund", order=7)
    run = await talk.begin("Refund it", refund)
    await talk.api.approve(used := await run.approval())
    await run.finished()
    checkpoint, auditor = await talk.checkpoint_of(run), server.client(key_of("ada"))
    before = await auditor.items("/activity?limit=1000")

    [lasting] = (await talk.preview(checkpoint))["irreversible"]
    assert (lasting["reach"], lasting["tool"], lasting["status"]) == ("mcp", "refund", "succeeded")
    await talk.rewind(checkpoint)

    record, *rest = await auditor.items("/activity?limit=1000")
    assert rest == before
    assert (record["type"], record["status"], record["user"]) == ("thread", "rewound", "uma")
    assert record["args"]["checkpointId"] == checkpoint
    again = await talk.begin("Refund it", refund)
    asked = await again.approval()
    assert asked["id"] != used["id"]
    await talk.api.decide(used)
    assert (await talk.api.get(f"/approvals/{used['id']}"))["status"] == "consumed"
    await talk.api.deny(asked)
    await again.finished()
    assert shop.refunds == [7]
    verified = await run_sayso("activity", "verify", cwd=server.folder)
    assert verified.code == 0, verified


async def test_a_thread_with_a_run_going_is_busy_but_a_held_queue_may_stay(talk, model):
    first = await talk.turn("One")
    model.script(Stream([text("Thinking"), HANG]))
    async with (run := await talk.run.follow_up("Two")).stream() as stream:
        await stream.until("content_delta")
    queued = await run.follow_up("Three")

    for method, path, body in [
        ("POST", "rewind", {"checkpointId": first}),
        ("GET", f"checkpoints/{first}/preview", None),
        ("POST", "checkpoints", {"label": "Halfway"}),
        ("POST", "fork", {}),
    ]:
        assert (await talk.api.send(method, f"/threads/{talk.id}/{path}", body)).problem == (
            409,
            "thread_busy",
        )

    await run.cancel()
    await talk.rewind(first)
    model.script(says("Done."))
    await talk.api.send("PATCH", f"/threads/{talk.id}/queue", {"held": False})
    await queued.finished()
    assert talk.heard == ["Three"]


async def test_a_named_checkpoint_can_be_gone_back_to_until_it_is_one_too_many(talk):
    await talk.turn("One")
    named = await talk.api.post(f"/threads/{talk.id}/checkpoints", label=" Café <b> ")
    assert (named["label"], named["cause"], named["hasFiles"]) == ("Café <b>", "user", False)
    await talk.turn("Two")
    assert (await talk.ask_to_rewind(named["id"], what="files")).problem == (409, "no_files")
    assert (await talk.ask_to_rewind(named["id"], resend=True)).problem == (422, "invalid_request")

    await talk.rewind(named["id"])
    for number in range(4):
        await talk.turn(f"More {number}")

    assert talk.heard[:2] == ["One", "More 0"]
    listed = await talk.items("checkpoints")
    announced = [event for event in await talk.events() if event["type"] == "checkpoint_created"]
    assert [(one["id"], one["seq"]) for one in listed[::-1]] == [
        (one["checkpointId"], one["seq"]) for one in announced[-6:]
    ]
    assert (await talk.ask_to_rewind(named["id"])).problem == (404, "not_found")


async def test_a_fork_has_the_living_conversation_and_nothing_that_leads_back(talk, model, shop):
    upload = await talk.api.upload(b"ledger of May", "may.txt")
    run = await talk.begin(
        "One", task("first"), call("refund", order=1), fileIds=[upload["id"]], model="small"
    )
    await talk.api.approve(await run.approval(), remember=True)
    await run.finished()
    await talk.rewind(await talk.turn("Regretted"))
    model.script(calls(call("subagent", agentType="helper", task="Look")), says("Found."))
    await talk.turn("Two", mode="plan")
    waiting = await talk.begin("Three", call("refund", order=2), mode="chat")
    await waiting.finished()
    old_runs = {event["runId"] for event in await talk.events()} - {None}

    fork = await talk.fork(checkpointId=await talk.checkpoint_of(waiting))
    await talk.api.send("DELETE", f"/threads/{talk.id}")

    copied = await fork.events()
    assert not any(run_id in str(copied) for run_id in old_runs)
    assert {"tool_approval_requested", "usage_updated", "thread_rewound"}.isdisjoint(
        one["type"] for one in copied
    )
    assert [one["seq"] for one in copied] == list(range(1, len(copied) + 1))
    assert await standing_of(fork) == (["first"], "chat")
    asking = await fork.begin("Four", call("refund", order=3))
    await fork.api.deny(await asking.approval())
    await asking.finished()
    sent = model.bodies[-1]
    assert model.requests[-1]["model"] == "small" and "ledger of May" in sent and "Found." in sent
    assert fork.heard[1:] == ["Two", "Four"]
    assert shop.refunds == [1, 2]

    await fork.rewind((await fork.items("checkpoints"))[1]["id"])
    await fork.turn("Five")
    assert fork.heard[1:] == ["Five"]


async def test_only_who_may_change_the_thread_may_rewind_or_fork_it(server, talk, model):
    foreign = await Talk(talk.api, model).turn("Another thread")
    checkpoint = await talk.turn("One")
    assert (await talk.ask_to_rewind(foreign)).problem == (404, "not_found")
    run = await talk.begin("Refund", call("refund", order=1))
    await run.approval()

    for method, path, body in [
        ("POST", "rewind", {"checkpointId": checkpoint}),
        ("POST", "fork", {"checkpointId": checkpoint}),
        ("POST", "checkpoints", {"label": "Mine"}),
        ("GET", f"checkpoints/{checkpoint}/preview", None),
        ("GET", f"checkpoints/{checkpoint}/diff?path=a", None),
    ]:
        for user, refusal in (("ugo", (404, "not_found")), ("abe", (403, "not_owner"))):
            answer = await server.client(key_of(user)).send(method, f"/threads/{talk.id}/{path}", body)
            assert answer.problem == refusal, (user, path)
    await run.cancel()


async def test_without_the_key_there_are_no_checkpoints(sayso, model):
    talk = Talk(sayso.admin, model)
    await (await talk.begin("One")).finished()

    assert "checkpoint_created" not in {event["type"] for event in await talk.events()}
    assert (await talk.ask_to_rewind("any")).problem == (409, "not_configured")

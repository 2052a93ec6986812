"""Requests that come late, twice, from a stale tab, or with more than one thing in them."""

import json
from urllib.parse import quote

import pytest

from tests.support.cast import text_in
from tests.support.front_ends import Chat, parts_of, texts_of
from tests.support.model import call, calls, says


def heard(model):
    return [text_in(message) for message in model.last_messages[1:]]


def code_of(error):
    return json.loads(error[error.index("{") :])["code"]


async def loaded(chat):
    return (await chat.client.get(f"/chat/{quote(chat.id, safe='')}/messages"))["messages"]


async def three_turns(chat, model):
    model.script(says("A"), says("B"), calls(call("refund", order=7)))
    for words in ("one", "two", "refund"):
        held = await chat.send(words)
    return held


async def test_an_earlier_request_again_shows_its_own_reply(open_chat, model):
    chat = await open_chat()
    model.script(says("Dropped"), says("Kept"))
    await chat.send("zero")
    await chat.do("regenerate")
    requests = (await three_turns(chat, model)).requests

    for request, reply in ((requests[0], "Kept"), (requests[2], "A")):
        held = await (await open_chat(id=chat.id, messages=request["messages"][:-1])).do(
            "sendMessage", request["messages"][-1]
        )
        assert (texts_of(held)[-1], parts_of(held, "tool-")) == (reply, [])
    assert len(model.requests) == 5


async def test_an_agent_that_is_behind_catches_up(open_agent, model):
    agent = await open_agent()
    held = await three_turns(agent, model)

    behind = await (await open_agent(id=agent.id, messages=held.messages[:1])).run()

    assert (behind.messages, behind.interrupts) == (held.messages, held.interrupts)


async def test_saving_an_earlier_message_unchanged_goes_back_to_it(open_chat, model):
    chat = await open_chat()
    first = (await three_turns(chat, model)).messages[0]
    model.script(says("Anew"))

    held = await chat.send("one", messageId=first["id"])

    assert (texts_of(held), heard(model), await loaded(chat)) == (["one", "Anew"], ["one"], held.messages)


@pytest.mark.parametrize("words", ["dos", "two", None])
async def test_a_stale_tab_cannot_bring_back_what_an_edit_took(open_chat, model, words):
    chat = await open_chat()
    model.default = says("Yes")
    await chat.send("one")
    messages = (await chat.send("two")).messages
    stale = await open_chat(id=chat.id, messages=messages)
    held = await chat.send("uno", messageId=messages[0]["id"])

    refused = await (stale.send(words, messageId=messages[2]["id"]) if words else stale.do("regenerate"))

    assert (code_of(refused.error), await loaded(chat)) == ("stale_input", held.messages)


async def test_after_an_edit_is_undone_the_first_wording_stands(node, start, model):
    api = (await start(checkpoints={})).admin
    chat, model.default = await Chat.open(node, api), says("Yes")
    first = await chat.send("one")
    thread = f"/threads/{first.messages[-1]['metadata']['threadId']}"
    await chat.send("uno", messageId=first.messages[0]["id"])
    *_, edit = (one for one in (await api.get(f"{thread}/history"))["events"] if "undoCheckpointId" in one)
    await api.post(f"{thread}/rewind", checkpointId=edit["undoCheckpointId"])

    held = await chat.do("sendMessage", messages=first.messages[:1])
    assert (held.messages, len(model.requests)) == (first.messages, 2)

    await api.post(f"{thread}/rewind", checkpointId=edit["checkpointId"])
    assert code_of((await chat.do("regenerate")).error) == "stale_input"


@pytest.mark.parametrize("route", ["chat", "agui"])
async def test_a_replay_after_an_edit_is_refused_and_editing_back_is_not(
    open_chat, open_agent, model, shop, route
):
    client = await (open_chat if route == "chat" else open_agent)()
    model.script(calls(call("lookup", order=7)), says("Paid"), says("Edited"), says("Back"))
    held = await client.send("look")

    async def edit(words):
        if route == "chat":
            return await client.send(words, messageId=held.messages[0]["id"])
        return await client.do("runAgent", {}, messages=[held.messages[0] | {"content": words}])

    await edit("other")

    assert (await client.client.send("POST", f"/{route}", held.requests[0])).problem == (409, "stale_input")
    assert (texts_of(await edit("look")), shop.orders("lookup")) == (["look", "Back"], [7])


async def test_an_approval_that_was_never_sent_is_refused_once(open_chat, model, shop):
    chat = await open_chat(sendsByItself=False)
    model.script(calls(call("refund", order=7)), says("Welcome"))
    [part] = parts_of(await chat.send("refund"), "tool-")
    await chat.decide(part)

    refused = await chat.send("thanks")

    assert (code_of(refused.error), "refund" in refused.error) == ("approval_revoked", True)
    assert (texts_of(await chat.do("regenerate"))[-2:], shop.ledger) == (["thanks", "Welcome"], [])
    assert (await chat.client.get(f"/approvals/{part['approval']['id']}"))["status"] == "revoked"


async def test_an_unsent_approval_of_a_closed_record_gets_a_notice(open_chat, model, shop):
    chat = await open_chat(sendsByItself=False)
    model.script(calls(call("refund", order=7)), says("Welcome"))
    [part] = parts_of(await chat.send("refund"), "tool-")
    await chat.client.post(f"/chat/{quote(chat.id, safe='')}/stop")
    await chat.decide(part)

    held = await chat.send("thanks")

    assert [one["message"] for one in held.events] == [
        "The approval of refund did not count. Nothing ran on it."
    ]
    assert (texts_of(held)[-1], shop.ledger) == ("Welcome", [])


async def test_an_empty_message_sends_the_approval(open_chat, model, shop):
    chat = await open_chat(sendsByItself=False)
    model.script(calls(call("refund", order=7)), says("Refunded"))
    await chat.decide(parts_of(await chat.send("refund"), "tool-")[0])

    assert (texts_of(await chat.do("sendMessage"))[-1], shop.refunds) == ("Refunded", [7])


@pytest.mark.parametrize(
    ("asking", "payload", "code"),
    [
        (call("refund", order=7), True, "approval_revoked"),
        (call("ask_user", question="Why?"), "Because", "already_resolved"),
    ],
)
async def test_resuming_with_a_new_message_is_refused_once(open_agent, model, shop, asking, payload, code):
    agent = await open_agent()
    model.script(calls(asking), says("Welcome"))
    [interrupt] = (await agent.send("go")).interrupts
    resume = [{"interruptId": interrupt["id"], "status": "resolved", "payload": payload}]

    assert code_of((await agent.send("thanks", resume=resume)).thrown) == code

    assert (texts_of(await agent.run(resume=resume))[-2:], shop.ledger) == (["thanks", "Welcome"], [])


@pytest.mark.parametrize("route", ["chat", "agui"])
async def test_a_denial_with_a_new_message_keeps_its_reason(open_chat, open_agent, model, shop, route):
    model.script(calls(call("refund", order=7)), says("Fine"))
    denial = {"approved": False, "reason": "Wrong order"}
    if route == "chat":
        client = await open_chat(sendsByItself=False)
        [part] = parts_of(await client.send("refund"), "tool-")
        await client.decide(part, **denial)
        asked, held = part["approval"], await client.send("Take 8")
    else:
        client = await open_agent()
        [asked] = (await client.send("refund")).interrupts
        entry = {"interruptId": asked["id"], "status": "resolved", "payload": denial}
        held = await client.send("Take 8", resume=[entry])

    record = await client.client.get(f"/approvals/{asked['id']}")
    assert (record["status"], record["decisions"][0]["reason"]) == ("denied", "Wrong order")
    assert (texts_of(held)[-1], shop.ledger) == ("Fine", [])
    assert "Wrong order" in model.last_results[0]


async def test_a_new_message_that_is_passed_over_gets_a_notice(open_chat, open_agent, model):
    model.default = says("Yes")
    chat = await open_chat(messages=[{"id": "m", "role": "user", "parts": [{"type": "text", "text": "one"}]}])
    agent = await open_agent(messages=[{"id": "m", "role": "user", "content": "one"}])

    by_chat, by_agent = await chat.send("two"), await agent.send("two")

    notices = [*by_chat.events, *(one["value"] for one in by_agent.events if one["type"] == "CUSTOM")]
    assert [(one["code"], "only the last" in one["message"]) for one in notices] == [
        ("input_ignored", True)
    ] * 2
    await chat.do(messages=by_chat.messages[:-1])
    assert (await chat.send("three")).events == by_chat.events

"""Rules that remember, bound arguments, triggers and stories, as the console shows them."""

import re

import pytest
from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.model import call, calls, says
from tests.support.rest import Rest, obeying, order, outcome, schema

BUDGET = {"sum": "args.amount", "per": "user", "window": "24h", "above": 200}


@pytest.fixture(scope="module")
async def api():
    yield (api := await Rest().start())
    await api.stop()


@pytest.fixture(scope="module")
async def company(start_shared, api):
    refund = {
        "name": "refund",
        "description": "Pays back.",
        "method": "POST",
        "url": f"{api.url}/{{customer}}",
    }
    rules = [
        {"tool": "refund", "action": "allow", "resource": "args.order", "once": "24h"},
        {"name": "daily", "tool": "refund", "action": "ask", "budget": BUDGET, "background": True},
    ]
    return await start_shared(
        httpTools=[
            {**refund, "inputSchema": schema(order="string", amount="number"), "bind": {"customer": "user"}}
        ],
        triggers=[
            {
                "name": "alert",
                "secret": "the-alert-secret",
                "runAs": {"user": "bot", "tenant": "acme"},
                "input": "Alert {{body.title}}",
            }
        ],
        checkpoints={},
        safety={"approval": {"rules": rules}},
        auth={"keys": [key("uma", "user"), key("ada", "admin")]},
    )


async def test_a_call_past_its_budget_waits_in_the_background_and_has_a_story(visit, company, model, api):
    obeying(model)
    uma = company.client(key_of("uma"))
    first = await order(uma, call("refund", order="A1", amount=150))
    await first.finished()
    await outcome(uma, call("refund", order="A1", amount=1), threadId=first.thread_id)
    await outcome(uma, call("refund", order="A2", amount=100), threadId=first.thread_id)

    tab = await visit(company, path=f"/threads/{first.thread_id}")
    await tab.shows("Not run: already done")
    for words in (
        "150 used so far, and this call adds 100",
        "200 of args.amount for each user in 1 day",
        "customer, from user",
    ):
        await expect(tab.card).to_contain_text(words)
    await tab.button("Edit arguments").click()
    await expect(tab.card.get_by_label("customer")).to_have_count(0)
    await tab.card.get_by_label("amount").fill("90")
    await tab.decide("Approve with changes")
    await tab.shows(re.compile("Background: done.*Heard", re.S))
    assert [(one.target, one.json["amount"]) for one in api.seen] == [("/uma", 150), ("/uma", 90)]
    await tab.button("Rewind to before this message").first.click()
    lasting = tab.page.get_by_role("list", name="Cannot be undone").get_by_role("listitem")
    await expect(lasting.first).to_have_text("refund: A1HTTP request")

    [record] = await uma.items("/activity?type=tool_call&limit=1")
    await tab.go(f"/activity/{record['id']}")
    story = tab.page.get_by_role("region", name="Story")
    await expect(story).to_contain_text(
        re.compile("Held by daily.*uma edited.*uma approved.*Sent once.*chain is whole", re.S)
    )
    await tab.go("/tools?tool=refund")
    await expect(tab.page.get_by_role("main")).to_contain_text(
        re.compile("REST APIs.*POST http.*Sayso fills in customer", re.S)
    )


async def test_a_triggers_run_says_where_it_came_from(visit, company, model):
    model.script(calls(call("refund", order="B1", amount=500)), says("Asked"))
    created = await company.client("the-alert-secret").post("/triggers/alert", title="<b>Disk</b>")

    tab = await visit(company, "ada", f"/threads/{created['threadId']}")
    await tab.shows(re.compile("Alert <b>Disk</b>"))
    await tab.shows("Sent by a trigger")
    await expect(tab.card).to_contain_text("bot through the trigger alert")
    await tab.shows("Asked")

"""Questions, plans and forms in the console, checked by what the model and the MCP server are told."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.console.conftest import PEOPLE
from tests.support.api import key_of
from tests.support.axe import faults_at_both_widths
from tests.support.bistro import Bistro, asked
from tests.support.model import call, calls, says
from tests.support.server import gated

OPTIONS = [{"label": "To the card", "description": "Takes three days"}, {"label": "As a voucher"}]


def question(text="How is it paid back?", **more):
    return call("ask_user", question=text, options=OPTIONS, **more)


def plan(*steps):
    return calls(call("submit_plan", title="Settle March", plan="\n".join(f"- {step}" for step in steps)))


@pytest.fixture(scope="module")
def desk_config(tmp_path_factory, forks, shared_shop):
    return {
        "mcpTools": [shared_shop.config(), Bistro(tmp_path_factory.mktemp("bistro"), forks).config()],
        "safety": gated("refund"),
        "auth": {"keys": PEOPLE},
        "askUser": {},
        "modes": {},
        "subagents": {
            "clerk": {"description": "Books", "instructions": "Book.", "tools": ["book", "refund"]}
        },
    }


@pytest.fixture
def uma(desk):
    return desk.client(key_of("uma"))


async def until_sent(tab, attempt):
    await tab.insist(attempt, "/answer")


async def send(tab, name):
    await until_sent(tab, tab.button(name).first.click)


async def test_a_question_and_a_plan_outlast_a_crash_which_closes_a_form(visit, desk, model, uma, shop):
    model.script(
        calls(question()), plan("List **orders**", "Refund all"), plan("List **orders**", "Refund 7")
    )
    model.script(calls(call("book")), says("It was cut off."), says("A voucher it is."))
    model.script(calls(call("refund", order=8)))
    tab = await visit(desk)
    await tab.say("Refund 7")
    card = tab.element("QuestionCard")
    await expect(card).to_contain_text(re.compile("Expires in 23 h.*How is it paid back"))
    await expect(tab.composer).to_be_focused()
    await card.get_by_role("radio", name="To the card").check()
    await card.get_by_role("radio", name="As a voucher").check()
    await card.get_by_label("In your own words").fill("<b>By post</b>")

    planning = await uma.start(mode="plan")
    review = await visit(desk, path=f"/threads/{planning.thread_id}")
    latest = review.element("PlanCard").last
    await expect(latest.get_by_role("listitem")).to_have_text(["List orders", "Refund all"])
    await expect(latest).to_contain_text("Approving a plan approves none of its tool calls.")
    await review.button("Request changes").click()
    await review.page.keyboard.type("Only order 7")
    await send(review, "Send request")
    await expect(latest).to_contain_text(re.compile(r"Version 2.*- - Refund all\+ - Refund 7", re.S))
    assert "Only order 7" in model.last_results[0]
    await asked(booking := await uma.start())

    await desk.kill_and_restart()

    await booking.finished()
    await expect(tab.button("Send answer")).to_be_enabled()
    await until_sent(tab, lambda: card.get_by_label("In your own words").press("Control+Enter"))
    await tab.shows("A voucher it is.")
    told = json.loads(model.last_results[0])
    assert (told["selected"], told["text"]) == (["As a voucher"], "<b>By post</b>")
    await expect(card).to_contain_text(re.compile(r"Answered.*As a voucher\s+<b>By post</b>"))
    await tab.go(f"/threads/{booking.thread_id}")
    await expect(card).to_contain_text("Closed unanswered")

    await review.page.reload()
    await latest.get_by_role("button", name="Edit", exact=True).click()
    await latest.get_by_label("The plan, in Markdown").fill("- Refund 8")
    await send(review, "Approve edited plan")
    await expect(review.card).to_be_visible()
    await expect(review.element("PlanCard")).to_contain_text(["Changes requested", "Plan approved"])
    assert model.last_results[1].endswith("- Refund 8") and shop.refunds == []


async def test_a_new_card_ignores_a_click_and_tells_when_another_answer_came_first(visit, desk, model, uma):
    tab = await visit(desk)
    await tab.page.evaluate("""() => new MutationObserver((_, watch) => {
        const skip = [...document.querySelectorAll("button")].find((one) => one.textContent === "Skip");
        if (skip) { skip.click(); watch.disconnect(); }
      }).observe(document.body, { childList: true, subtree: true })""")
    model.script(calls(question(multiSelect=True)), calls(question("Anything else?")), says("Done."))
    await tab.say("Go")
    for option in OPTIONS:
        await tab.page.get_by_role("checkbox", name=option["label"]).check()
    [record] = await uma.items("/questions?status=pending")

    onlooker = await visit(desk, "ada", f"/threads/{tab.thread_id}")
    await expect(onlooker.element("QuestionCard")).to_contain_text("Only uma, who started the run")
    await expect(onlooker.page.get_by_role("checkbox").first).to_be_disabled()
    await uma.post(f"/runs/{record['runId']}/answer", text="Neither")

    await tab.shows("uma answered first, somewhere else.")
    await send(tab, "Skip")
    await tab.shows("Done.")
    await expect(tab.element("QuestionCard").last).to_have_text("SkippedAnything else?")
    assert [json.loads(result)["status"] for result in model.last_results] == ["answered", "skipped"]


async def test_rejecting_a_plan_ends_the_run(visit, desk, model, uma):
    model.script(plan("Refund all"))
    run = await uma.start(mode="plan")
    tab = await visit(desk, path=f"/threads/{run.thread_id}")

    await tab.button("Reject").click()
    await tab.page.get_by_label("Reason").fill("Not now")
    await send(tab, "Reject and stop")

    await expect(tab.element("PlanCard")).to_have_text("Plan rejectedSettle MarchNot now")
    assert (await run.finished())["status"] == "cancelled"


async def test_a_form_has_defaults_and_inline_errors(visit, desk, model):
    code = {"type": "string", "title": "Code", "pattern": "^[A-Z]+$"}
    form = {
        "message": "<img src=x> **Now**",
        "requestedSchema": {"type": "object", "properties": {"code": code}},
    }
    model.script(calls(call("book")), calls(call("ask", form=form)))
    tab = await visit(desk)
    await tab.say("Book")
    card = tab.page.get_by_role("region", name="Form from bistro")
    await expect(card).to_contain_text("The MCP server bistro asks in its own words, for book:Who is coming?")
    await expect(card.get_by_label("Guests")).to_have_value("2")

    await card.get_by_label("Guests").fill("9")
    await tab.button("Send to the server").click()
    await expect(card.get_by_role("alert")).to_have_text(["This is required.", "Enter at most 8."])
    await expect(card.get_by_label("Name")).to_be_focused()
    await card.get_by_label("Name").fill("Zoë")
    await card.get_by_label("Guests").fill("4")
    await card.get_by_label("Seating").select_option(label="terrace")
    await card.get_by_label("cake").check()
    await send(tab, "Send to the server")

    await tab.shows("AnsweredWho is coming?")
    await expect(card).to_contain_text("<img src=x> **Now**")
    booked = {"name": "Zoë", "guests": 4, "seating": "terrace", "extras": ["cake"], "deposit": 12.5}
    assert json.loads(model.last_results[0]) == {**booked, "reminder": False}
    await card.get_by_label("Code").fill("abc")
    await send(tab, "Send to the server")
    await expect(card.get_by_label("Code")).to_have_accessible_description(re.compile("does not match"))


async def test_the_inbox_has_them_beside_approvals_and_axe_finds_nothing(
    visit, desk, model, uma, console_package
):
    model.script(calls(question()), plan("Refund all"), plan("Refund 7"))
    model.script(calls(call("subagent", agentType="clerk", task="Book")), calls(call("book")))
    model.script(calls(call("subagent", agentType="clerk", task="Pay")), calls(call("refund", order=7)))
    first = await asked(await uma.start())
    await asked(planning := await uma.start(mode="plan"))
    await uma.post(f"/runs/{planning.id}/answer", decision="request_changes", feedback="Less")
    review, form = await asked(planning), await asked(await uma.start())
    await (await uma.start()).approval()
    found = {}

    async def check(sign):
        await expect(page.get_by_text(sign).locator("visible=true").first).to_be_visible()
        found[sign] = await faults_at_both_widths(page, console_package)

    tab = await visit(desk, path="/approvals")
    page = tab.page
    rows = page.get_by_role("list", name="Waiting for a decision").get_by_role("link")
    await expect(rows).to_contain_text(["How is it paid", "Settle March", "Who is coming?", "Refund 7"])
    await page.get_by_label("Source").select_option(label="Subagents")
    await expect(rows).to_contain_text(["Agent → clerk · bistro", "Agent → clerk · shop"])
    await expect(rows).to_have_count(2)
    await rows.first.click()
    await page.wait_for_url(re.compile(f"/approvals/{form['id']}"))
    await tab.button("Send to the server").click()
    await check("This is required.")
    await tab.go(f"/threads/{review['threadId']}")
    await check("+ - Refund 7")

    await tab.go(f"/approvals/{first['id']}")
    await page.get_by_role("radio", name="To the card").check()
    await rows.nth(1).click()
    await rows.first.click()
    await expect(page.get_by_role("radio", name="To the card")).to_be_checked()
    await check("Send answer")
    model.script(says("Ok"))
    await send(tab, "Send answer")
    await check("Next that waits")

    assert json.loads(model.last_results[0])["selected"] == ["To the card"]
    assert {place: faults for place, faults in found.items() if faults} == {}

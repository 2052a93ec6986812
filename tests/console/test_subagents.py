"""Child runs as cards, and the graph of a run."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_on
from tests.support.browser import NARROW, WIDE
from tests.support.cast import cast, delegate, once_set
from tests.support.model import HANG, Stream, call, calls, says, text
from tests.support.server import gated

TYPES = {
    "billing": {"description": "Pays back.", "tools": ["lookup", "refund", "task_write"], "model": "small"},
    "manager": {"description": "Delegates.", "tools": ["subagent"]},
}
TASKS = [{"id": "1", "content": "Pay it back", "activeForm": "Paying it back", "status": "in_progress"}]


@pytest.fixture(scope="module")
async def team(start_shared, shared_shop):
    return await start_shared(
        subagents=TYPES,
        tasks={},
        goals={},
        modes={},
        background={"tools": ["lookup"]},
        mcpTools=[shared_shop.config()],
        safety=gated("refund"),
        auth={"keys": [key("uma", "user")]},
    )


def card_of(tab, agent_type):
    return tab.page.get_by_role("group", name=f"Subagent {agent_type}")


def header_of(card):
    return card.locator("[aria-expanded]").first


async def test_a_grandchilds_call_raises_a_card_in_a_closed_child_and_survives_a_crash(
    visit, team, model, shop
):
    cast(
        model,
        Go=[calls(delegate("manager", "Manage order 7")), says("Settled", tokens=(20_000, 2))],
        Manage=[calls(delegate("billing", "Settle order 7")), says("Managed")],
        Settle=[
            calls(call("task_write", tasks=TASKS), tokens=(90_000, 2)),
            calls(call("refund", order=7)),
            says("Paid back"),
        ],
    )
    tab = await visit(team)
    await tab.say("Go")
    manager = card_of(tab, "manager")
    await expect(manager.get_by_role("region")).to_contain_text(
        "the agent → subagent manager → subagent billing"
    )
    await expect(header_of(manager)).to_have_attribute("aria-expanded", "false")
    await expect(tab.page).to_have_title(re.compile(r"^\(1\)"))
    await expect(tab.element("ContextMeter")).to_have_text("0%")
    await expect(tab.element("TaskList")).to_have_count(0)

    await tab.outlive_a_crash_of(team)
    await tab.button(re.compile("^1 call waits")).click()
    await expect(tab.card).to_be_focused()
    assert shop.refunds == []
    await tab.decide("Approve once")

    await tab.shows(re.compile("Managed.*Settled.*Done", re.S))
    assert shop.refunds == [7]
    await expect(header_of(manager)).to_contain_text(re.compile("Done.*90(.1)?k tokens"))
    await tab.shows_the_same_after_a_reload()
    await header_of(manager).click()
    await header_of(billing := card_of(tab, "billing")).click()
    await expect(billing).to_contain_text(re.compile("small.*Approved.*Refund 7.*Paid back.*Tasks, 0 of 1"))


async def test_children_stream_at_once_and_one_is_stopped_alone(visit, team, model):
    go_on = asyncio.Event()
    cast(
        model,
        Go=[calls(delegate("billing", "First job"), delegate("manager", "Second job")), says("Both ended")],
        First=[Stream([text("Counting"), HANG])],
        Second=[Stream([text("Sorting"), go_on, *says(" is over").pieces])],
    )
    tab = await visit(team)
    await tab.say("Go")
    first, second = card_of(tab, "billing"), card_of(tab, "manager")
    await expect(first).to_contain_text(re.compile("Running.*Counting"))
    await expect(second).to_contain_text(re.compile("Running.*Sorting"))

    await tab.button("Stop subagent billing").click()
    await expect(first).to_contain_text(re.compile("Stopped.*Counting"))
    await expect(second).to_contain_text("Running")
    await expect(tab.page.locator("header")).to_contain_text("Working")
    go_on.set()

    await tab.shows(re.compile("Sorting is over.*Both ended.*Done", re.S))
    await tab.shows_the_same_after_a_reload()


async def test_the_graph_follows_the_run_and_leads_into_a_closed_card(visit, team, model):
    begin, go_on = asyncio.Event(), asyncio.Event()
    work = calls(delegate("billing", "Settle it"), call("lookup", order=1))
    cast(
        model,
        Go=[once_set(begin, work), says("Over.\n\n" * 60)],
        Settle=[calls(call("refund", order=2)), once_set(go_on, says("Paid"))],
    )
    tab = await visit(team)
    await tab.say("Go")
    await tab.shows("Working")
    begin.set()
    bench = tab.page.get_by_role("complementary", name="Workbench")
    await expect(tab.page.get_by_role("img", name="The workbench has news")).to_be_visible()
    await expect(bench).to_have_count(0)
    await tab.page.keyboard.press("Control+.")
    await expect(bench.get_by_role("tab")).to_have_text(["Graph"])
    nodes = bench.locator("[data-node]")
    await expect(nodes.filter(has_text="Approval")).to_contain_text("Needs approval")
    await tab.decide("Approve once")
    await expect(nodes.filter(has_text="Running").filter(has_text="Model")).to_have_count(1)
    go_on.set()
    await tab.shows(re.compile("Over.*Done", re.S))

    steps = [
        "Model",
        "Delegate to billing",
        "Model",
        "Approval",
        "Refund",
        "Model",
        "End",
        "Lookup",
        "Model",
        "End",
    ]
    await expect(nodes.locator("title")).to_have_text(steps)
    await expect(nodes.first).to_contain_text("12 tokens")
    await expect(nodes.first).not_to_be_in_viewport()
    await tab.button("Fit").click()
    await expect(nodes.first).to_be_in_viewport(ratio=0.99)
    await nodes.filter(has_text="Refund").click()
    await expect(card_of(tab, "billing").locator("[data-element=ToolRow]")).to_be_in_viewport()

    await tab.button("Show list").click()
    await expect(bench.get_by_role("list").get_by_role("button")).to_contain_text(steps)
    await expect(bench.get_by_role("list", name="Steps of billing").get_by_role("button")).to_contain_text(
        steps[2:7]
    )

    await bench.get_by_role("separator").press("Home")
    await expect(bench).to_have_css("width", "360px")
    await bench.get_by_role("separator").press("End")
    await expect(bench).to_have_css("width", "708px")


@pytest.mark.parametrize("viewport", [WIDE, NARROW], ids=["wide", "narrow"])
async def test_a_thread_at_work_has_no_serious_violation(visit, team, model, console_package, viewport):
    work = calls(
        call("task_write", tasks=TASKS),
        call("lookup", order=viewport["width"], seconds=300, background=True),
        delegate("billing", "Settle order 7, and say what was paid"),
    )
    cast(
        model,
        Go=[work],
        Settle=[calls(call("task_write", tasks=TASKS), call("refund", order=7), preface="I will.")],
    )
    api = team.client(key_of("uma"))
    run = await api.start("Go", goal={"objective": "Order 7 is settled"})
    tab = await visit(team, path=f"/threads/{run.thread_id}", viewport=viewport)
    found = {}

    async def check(name, sign):
        await expect(sign).to_be_visible()
        found[name] = await faults_on(tab.page, console_package)

    await tab.composer.fill("A draft")
    await check("closed", tab.card)
    await header_of(card_of(tab, "billing")).click()
    for line in ("^Goal", "^1 in the background"):
        await tab.button(re.compile(line)).click()
    await check("open", tab.button("Stop everything"))
    await tab.button("Workbench").click()
    await check("graph", tab.button("Fit"))
    await tab.button("Show list").click()
    await check("list", tab.button("Show graph"))
    await api.send("DELETE", f"/threads/{run.thread_id}")

    assert {place: faults for place, faults in found.items() if faults} == {}

"""The Schedules page, the card that makes a schedule, and what a fire leaves in the inbox."""

import re

import pytest
from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_at_both_widths
from tests.support.model import call, calls, says
from tests.support.schedules import FAR_OFF, make_due
from tests.support.server import gated


@pytest.fixture(scope="module")
async def office(start_shared, shared_shop):
    people = {"keys": [key("uma", "user"), key("bo", "user")]}
    return await start_shared(
        schedules={}, mcpTools=[shared_shop.config()], safety=gated("refund"), auth=people
    )


async def test_a_schedule_is_written_changed_paused_and_deleted(visit, office, console_package):
    tab = await visit(office, "bo", "/schedules", timezone_id="Asia/Tokyo")
    page, form = tab.page, tab.page.get_by_role("dialog")
    shown = page.get_by_role("article", name="Schedule")
    await tab.button("Create a schedule").click()
    await form.get_by_label("Prompt").fill("Count <b>sheep</b>")
    await form.get_by_label("Repeats").select_option(label="By a cron expression")
    await form.get_by_role("textbox", name="Cron").fill("0 0 30 2 *")
    await expect(form).to_contain_text("never fires")
    await form.get_by_role("textbox", name="Cron").fill("15 7 29 2 *")
    fires = form.get_by_role("list", name="Next fires").get_by_role("listitem")
    await expect(fires).to_have_text([re.compile(r"Feb 29.*07:15 GMT\+9")] * 3)
    assert await faults_at_both_widths(page, console_package) == []
    await tab.button("Create").click()
    await expect(shown.get_by_role("heading", level=2)).to_have_text("Count <b>sheep</b>")

    await page.reload()
    await tab.button("Pause").click()
    await expect(shown).to_contain_text("Paused by a person.")
    await tab.button("Edit").click()
    await form.get_by_label("Repeats").select_option(label="Never: run once")
    await form.get_by_label("Date and time").fill("2999-01-01T09:00")
    await tab.button("Save").click()
    await tab.button("Resume").click()
    await expect(shown).to_contain_text(re.compile("Active.*Once, at 09:00 on 1 January 2999"))
    [stored] = await (bo := office.client(key_of("bo"))).items("/schedules")
    assert stored["nextFires"] == ["2999-01-01T00:00:00.000Z"]

    await tab.button("Delete").click()
    await tab.button("Delete schedule").click()
    await expect(tab.button("Create a schedule")).to_be_visible()
    assert await bo.items("/schedules") == []


async def test_the_agents_schedule_fires_and_its_call_waits_in_the_inbox(
    visit, office, model, shop, console_package
):
    wish = call("start_schedule", name="Leap refund", prompt="Refund order 7", cron=FAR_OFF)
    model.script(calls(wish), says("Set."), calls(call("refund", order=7)), says("Refunded."))
    tab = await visit(office, timezone_id="America/New_York")
    page, history = tab.page, tab.page.get_by_role("list", name="History").get_by_role("listitem")
    await tab.say("Refund it every leap day")
    preview = tab.element("SchedulePreview")
    await expect(preview).to_contain_text(re.compile("Refund order 7.*February 29.*America/New_York"))
    await expect(preview.get_by_role("listitem")).to_have_text([re.compile("Feb 29.*00:00 EST")] * 3)
    assert await faults_at_both_widths(page, console_package) == []
    await tab.decide("Approve once")
    await tab.shows("Set.")

    await page.get_by_role("link", name="Schedules").click()
    await page.get_by_role("list", name="Schedules").get_by_role("link").click()
    await tab.button("Run now").click()
    await expect(history).to_have_text([re.compile("Waiting.*On request")])
    make_due(office, *await office.client(key_of("uma")).items("/schedules"))
    await expect(history).to_have_text([re.compile("Skipped.*not finished"), re.compile("Waiting")])
    assert await faults_at_both_widths(page, console_package) == []

    await page.get_by_role("link", name=re.compile("^Approvals")).click()
    await page.get_by_label("Source").select_option("schedule")
    await page.get_by_role("main").get_by_role("link", name=re.compile("Refund.*Leap refund")).click()
    await expect(tab.card).to_contain_text("uma through the schedule Leap refund")
    assert shop.refunds == []
    await tab.decide("Approve once")

    await page.get_by_role("link", name="Schedules").click()
    await page.get_by_role("list", name="Schedules").get_by_role("link").click()
    await expect(history.last).to_contain_text("Completed")
    await page.get_by_role("link", name="Open run").click()
    await tab.shows(re.compile("Sent by a schedule.*Refund order 7.*Refunded."))
    assert shop.refunds == [7]

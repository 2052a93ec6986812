import re

from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_at_both_widths
from tests.support.model import call, calls, fails, says
from tests.support.remembering import memory_config, notes_of, padded, say, takes_notes, until_noted
from tests.support.rewinds import Talk


async def test_a_person_reads_corrects_and_deletes_what_is_remembered(
    start, visit, model, scribe, console_package
):
    people = {"keys": [key("uma", "user"), key("ada", "admin")]}
    sayso = await start(memory=memory_config(scribe, observeTokens=500), auth=people)
    api = sayso.client(key_of("uma"))
    earlier = await say(Talk(api, model), padded("Drinks <b>fact:tea</b>"))
    await until_noted(api, "Noted fact:tea")

    tab = await visit(sayso)
    page, panel, dialog = tab.page, tab.element("MemoryPanel"), tab.page.get_by_role("dialog")
    notes = panel.get_by_role("region", name="Notes from your threads").get_by_role("listitem")
    profile = panel.get_by_role("region", name="Profile note")
    scribe.default = fails(400, "Out of order.")
    model.script(
        calls(call("recall", query="tea"), call("update_working_memory", content="Name: Uma")), says("Ok")
    )
    await tab.say(padded("Has a fact:cat"))
    await tab.shows("Ok")
    await tab.button("Workbench").click()
    await expect(panel.get_by_role("region", name="Recent cycles")).to_contain_text("Out of order.")
    scribe.default = takes_notes
    await expect(notes).to_contain_text(["Noted fact:cat", "Noted fact:tea"])
    sizes = await api.get(f"/threads/{tab.thread_id}/memory")
    for name, size in (("Messages", "messageTokens"), ("Notes", "observationTokens")):
        await expect(panel.get_by_role("meter", name=name)).to_have_attribute(
            "aria-valuenow", str(sizes[size])
        )

    await tab.button(re.compile("^Recall")).click()
    await expect(tab.element("RecallResult")).to_contain_text("Drinks <b>fact:tea</b>")
    await tab.button(re.compile("^Update profile note")).click()
    await expect(tab.element("ProfileChange")).to_contain_text("+Name: Uma")
    await expect(profile).to_contain_text("Name: Uma")
    await profile.get_by_role("button", name="Last change").click()
    assert await faults_at_both_widths(page, console_package) == []
    await tab.element("ProfileChange").get_by_role("button", name="Revert").click()
    await expect(profile).to_contain_text("Nothing yet")

    await tab.button("Edit profile note").click()
    await dialog.get_by_role("textbox").fill("Name: Una")
    await api.send("PUT", "/memory/profile", {"content": "From elsewhere", "version": 2})
    await expect(dialog.get_by_role("alert")).to_contain_text("+ From elsewhere")
    await tab.button("Save anyway").click()
    await expect(profile).to_contain_text("+ Name: Una")
    await profile.get_by_role("button", name="Revert").click()
    await expect(profile).to_contain_text("+ From elsewhere")

    await notes.last.get_by_role("button", name="Edit note").click()
    await dialog.get_by_role("textbox").fill("Drinks <i>coffee</i>")
    await dialog.get_by_role("radio", name="Low").check()
    await page.keyboard.press("Control+Enter")
    await expect(notes.last).to_contain_text("Drinks <i>coffee</i>LowCorrected by you")

    excluded = panel.get_by_role("checkbox", name="Exclude this thread from memory")
    for count in (1, 2):
        await excluded.click()
        await expect(notes).to_have_count(count)
        await expect(excluded).to_be_checked(checked=count == 1)
    await notes.first.get_by_role("button", name="Delete note").click()
    await tab.button("Delete").click()
    await expect(panel.get_by_role("heading", name="Notes from your threads")).to_be_focused()
    assert set(await notes_of(api)) == {"Drinks <i>coffee</i>"}

    own_thread = tab.thread_id
    await notes.get_by_role("link").click()
    await page.wait_for_url(re.compile(f"/threads/{earlier.id}#"))
    await tab.shows("Drinks <b>fact:tea</b>")

    admin = await visit(sayso, "ada", f"/threads/{own_thread}")
    await admin.button(re.compile("^Update profile note")).click()
    await admin.button("Workbench").click()
    await expect(admin.page.get_by_role("tabpanel")).to_contain_text("Only a thread's owner")
    await expect(admin.element("ProfileChange")).to_contain_text("+Name: Uma")
    assert [one.url for one in admin.requests if "/memory/" in one.url] == []

"""Rewinding, editing, regenerating and forking in the browser."""

import shutil

import pytest
from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_at_both_widths
from tests.support.model import call, says
from tests.support.rewinds import Talk, allowing_writes, put, read, texts_in, write
from tests.support.waiting import eventually

HOSTILE = "<img src=x onerror=alert(1)>.txt"


@pytest.fixture(scope="module")
async def server(start_shared, shared_shop):
    return await start_shared(
        workspace={"sandbox": "none"},
        mcpTools=[shared_shop.config()],
        safety=allowing_writes({"tool": "refund", "action": "ask"}),
        auth={"keys": [key("uma", "user")]},
    )


@pytest.fixture
def folder(server):
    (path := server.folder / "workspace" / "acme" / "uma").mkdir(parents=True)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def talk(server, model, shop, folder):
    return Talk(server.client(key_of("uma")), model)


async def act_on(tab, text, action):
    message = tab.element("Message").filter(has=tab.page.get_by_text(text, exact=True))
    await expect(button := message.get_by_role("button", name=action)).to_be_enabled()
    await button.press("Enter")


async def test_a_rewind_is_previewed_carried_out_and_undone(visit, server, talk, folder, console_package):
    put(folder, before := {".gitignore": "*.log", "debug.log": "x", "totals.py": "total = sum(prices)\n"})
    await talk.turn("Hello")
    steps = read("totals.py"), write("totals.py", "total = round(sum(prices))\n"), write(HOSTILE, "new")
    run = await talk.begin(
        "Round the totals", *steps, write("notes.md", "Rounded.\n"), call("refund", order=7)
    )
    approval = await run.approval()
    await server.kill_and_restart()
    tab = await visit(server, path=f"/threads/{talk.id}")
    rewind, dialog = tab.button("Rewind to before this message").last, tab.page.get_by_role("dialog")
    await expect(rewind).to_be_disabled()
    await talk.api.approve(approval)
    await tab.button("3 files changed").click()
    await dialog.get_by_role("button", name="totals.py").click()
    await expect(dialog).to_contain_text("total = round(sum(prices))")
    assert await faults_at_both_widths(tab.page, console_package) == []
    await tab.button("Close").click()
    put(folder, {"notes.md": "A person's words.\n"})

    await rewind.click()

    await expect(dialog.get_by_role("list", name="Files to put back")).to_contain_text(HOSTILE)
    await expect(dialog.get_by_role("list", name="Conflicts")).to_contain_text("A person's words.")
    await expect(dialog.get_by_role("list", name="Cannot be undone")).to_contain_text("refund")
    assert await faults_at_both_widths(tab.page, console_package) == []
    tick = dialog.get_by_role("checkbox", name="Overwrite notes.md")
    await tick.check()
    put(folder, {"notes.md": "Second thoughts.\n"})
    await tab.button("Rewind").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("changed since the preview")
    await expect(dialog).to_contain_text("Second thoughts.")
    await expect(tick).not_to_be_checked()
    after = texts_in(folder)
    await tick.check()
    await tab.button("Rewind").click()

    await expect(folded := tab.button("Rewound · 1 turn · 3 files put back")).to_be_focused()
    await expect(tab.transcript).not_to_contain_text("Round the totals")
    assert texts_in(folder) == before
    await tab.page.reload()
    await folded.click()
    await tab.shows("Round the totals")
    assert await faults_at_both_widths(tab.page, console_package) == []

    await tab.button("Undo").click()

    await expect(tab.button("Redo")).to_be_visible()
    await expect(tab.button("Rewind to before this message")).to_have_count(2)
    assert texts_in(folder) == after


async def test_a_marker_that_loads_late_leaves_the_focus_where_it_has_gone(visit, server, talk, model):
    await talk.turn("One")
    tab = await visit(server, path=f"/threads/{talk.id}")
    held = []
    await tab.page.route("**/RewindMarker*.js", lambda route: held.append(route))
    model.script(says("Again."))
    await act_on(tab, "Did: One", "Regenerate")
    await tab.shows("Again.")
    await tab.composer.focus()

    await (await eventually(lambda: held))[0].continue_()

    await expect(tab.element("RewindMarker")).to_be_visible()
    await tab.page.keyboard.type("Next")
    await expect(tab.composer).to_have_value("Next")


async def test_a_message_is_edited_regenerated_and_forked(visit, server, talk, folder, model):
    await talk.turn("One")
    await talk.turn("Two", write("two.txt", "2"))
    tab = await visit(server, path=f"/threads/{talk.id}")
    model.script(says("First try."), says("Second try."))

    await act_on(tab, "Two", "Edit and send again")
    await expect(text := tab.page.get_by_role("textbox", name="Edited message")).to_have_value("Two")
    await expect(tab.page.get_by_role("dialog")).to_contain_text("two.txt")
    await text.fill("Deux")
    await text.press("Control+Enter")
    await tab.shows("First try.")
    assert (talk.heard, texts_in(folder)) == (["One", "Deux"], {})

    await act_on(tab, "First try.", "Regenerate")
    await tab.shows("Second try.")
    await expect(tab.element("RunFooter")).to_have_count(2)
    assert "First try." not in model.bodies[-1]

    await tab.composer.fill("/checkpoint")
    await tab.composer.press("Enter")
    await tab.page.get_by_role("textbox", name="Name").fill("Tests pass")
    await tab.button("Save").click()
    await expect(tab.button("Rewind to Tests pass")).to_be_visible()

    await act_on(tab, "Did: One", "Fork from after this turn")
    await eventually(lambda: tab.thread_id != talk.id)
    await expect(tab.element("Message")).to_have_count(2)
    model.script(says("On the fork."))
    await tab.say("Three")
    await tab.shows("On the fork.")
    assert talk.heard == ["One", "Three"]

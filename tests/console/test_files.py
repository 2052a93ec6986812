"""The Files tab, the file tools' results and previews, and `@` in the composer."""

import re
import shutil

import pytest
from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_on
from tests.support.browser import NARROW, WIDE
from tests.support.desks import Desk
from tests.support.model import call, calls, says
from tests.support.pictures import picture

APP = 'def total(cents):\n\t"""In dollars."""\n\treturn cents / 10\n'
HOSTILE = "<img src=x onerror=alert(1)>.html"


@pytest.fixture(scope="module")
async def server(start_shared):
    return await start_shared(workspace={}, auth={"keys": [key("uma", "user")]})


@pytest.fixture
async def files(server, model):
    shutil.rmtree(server.folder / "workspace", ignore_errors=True)
    desk = await Desk.open(server.client(key_of("uma")), model, is_own=False)
    desk.put({"src/app.py": APP, "my notes.txt": "", "logo.png": picture(), "old/a": "a", ".env": "A=1"})
    return desk


@pytest.fixture
def audit(console_package):
    async def check(tab, name):
        assert await faults_on(tab.page, console_package) == [], name

    return check


def row(tab, path):
    return tab.page.get_by_role("list", name="Workspace files").get_by_title(path, exact=True)


async def test_an_edit_is_approved_by_its_diff_after_a_crash_and_shows_in_the_files_tab(
    visit, files, server, audit
):
    await files.do("read_file", path="src/app.py")
    await files.ask("edit_file", path="src/app.py", oldString="/ 10", newString="/ 100")
    tab = await visit(server, path=f"/threads/{files.thread_id}")
    await expect(diff := tab.card.locator("[data-element=Diff]")).to_contain_text(
        "+1 lines added-1 lines removed"
    )
    await server.kill_and_restart()
    await tab.page.reload()
    await tab.button("Split").click()
    await expect(diff).to_contain_text(re.compile(r"3-\s+return cents / 103\+\s+return cents / 100"))
    await tab.page.locator("#workbench-toggle").click()
    await row(tab, "src").click()
    await expect(row(tab, "src/app.py")).to_have_text("app.py")
    await expect(tab.element("WorkspaceStatus")).to_contain_text("sandbox")

    await audit(tab, "card")
    await tab.decide("Approve once")
    await expect(row(tab, "src/app.py")).to_contain_text("modified")
    await row(tab, "src/app.py").click()
    await expect(viewer := tab.element("FileViewer")).to_contain_text("return cents / 100")
    await expect(viewer.locator("span[style*=keyword]").first).to_have_text("def")
    async with tab.page.expect_download() as started:
        await viewer.get_by_role("link", name="Download").click()
    assert (await (await started.value).path()).read_bytes() == files.read("src/app.py")
    await viewer.get_by_label("Compare with a checkpoint").select_option(index=1)
    await expect(viewer.locator("[data-element=Diff]")).to_contain_text(
        re.compile(r"-\s+return cents / 10\d")
    )
    await audit(tab, "comparison")
    await tab.button("Back to files").click()
    await expect(row(tab, "src/app.py")).to_be_focused()


async def test_results_have_their_views_and_lead_to_the_line(visit, files, server, audit):
    files.put({"long.txt": "filler\n" * 4999 + "needle\n" + "filler\n" * 99, HOSTILE: HOSTILE})
    files.put({f"many/{number:04}": "" for number in range(1500)})
    files.model.script(
        calls(call("read_file", path=HOSTILE), call("read_file", path="logo.png")),
        calls(
            call("list_files", exclude="many"), call("grep", pattern="needle", contextLines=1), preface="Next"
        ),
        says("Done"),
    )
    await (await files.client.start(threadId=files.thread_id)).finished()
    tab = await visit(server, path=f"/threads/{files.thread_id}", viewport={**WIDE, "height": 1500})
    # These load on demand and move the rows below them, away from under a click.
    await expect(tab.button("Rewind to before this message")).to_have_count(2)
    for name in ("^Read <img", "^Read logo", "^List files", "^Search for"):
        await tab.button(re.compile(name)).click()
    await expect(tab.element("CodeBlock")).to_contain_text(f"1{HOSTILE}")
    await expect(tab.element("Image").get_by_role("img")).to_have_js_property("naturalWidth", 40)
    await expect(tab.element("FileTree")).to_contain_text("src/app.py")
    await tab.element("Matches").get_by_role("button", name="needle").click()
    await expect(line := tab.element("FileViewer").locator("[aria-current]")).to_have_text("5000needle")
    await expect(line).to_be_in_viewport()
    await audit(tab, "results")
    await tab.page.get_by_label("Go to line").fill("7")
    await tab.page.keyboard.press("Enter")
    await expect(line).to_have_text("7filler")

    await tab.button("Back to files").click()
    await row(tab, "many").press("ArrowRight")
    await expect(row(tab, "many/0000")).to_be_visible()
    assert await tab.page.locator("[data-path]").count() < 100
    await tab.page.get_by_label("Find a file").fill("logo")
    await row(tab, "logo.png").click()
    await expect(tab.element("FileViewer").get_by_role("img")).to_have_js_property("naturalWidth", 40)


async def test_a_phone_shows_what_is_created_and_deleted(visit, files, server, audit):
    content = "is_admin = False  # \u202e on a line that is much too long for the screen of a phone\n"
    run = await files.start(
        call("write_file", path="new.py", content=content), call("delete", path="old", recursive=True)
    )
    approvals = await run.approvals()
    tab = await visit(server, path=f"/threads/{files.thread_id}", viewport={**NARROW, "height": 1500})
    await expect(tab.element("NewFile")).to_contain_text("is_admin = False  # \\u202E on a line")
    await expect(tab.element("Deletion")).to_contain_text("Deletes the folder old1 item, 1 byteold/a")
    await audit(tab, "phone-cards")
    for approval in approvals:
        await files.client.approve(approval)
    await tab.page.locator("#workbench-toggle").click()
    await expect(row(tab, "new.py")).to_contain_text("added")
    await audit(tab, "phone-tree")
    await tab.button(re.compile(r"^\d changed")).click()
    await row(tab, "old/a").click()
    await expect(tab.element("FileViewer")).to_contain_text("not in the workspace now")


async def test_an_at_sign_completes_paths_in_a_new_thread(visit, files, server, audit):
    tab = await visit(server)
    options = tab.page.get_by_role("listbox", name="Workspace paths").get_by_role("option")
    await tab.composer.press_sequentially("Fix @sr")
    await expect(options).to_have_text(["src/", "src/app.py"])
    await audit(tab, "completion")
    await tab.composer.press("ArrowDown")
    await tab.composer.press("Enter")
    await tab.composer.press_sequentially("by @note")
    await options.filter(has_text="my notes.txt").click()
    await expect(tab.composer).to_have_value('Fix @src/app.py by @"my notes.txt" ')
    await tab.composer.press_sequentially("@lo")
    await expect(options).to_have_text(["logo.png"])
    await tab.composer.press("Escape")
    await expect(options).to_have_count(0)

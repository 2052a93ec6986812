import re

import pytest
from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_on
from tests.support.browser import NARROW
from tests.support.commands import Sleeper, need_sandbox, sh, start_calls
from tests.support.model import calls, says


@pytest.fixture(scope="module")
async def bench(start_shared):
    need_sandbox()
    rules = [{"tool": "execute_command", "when": "args.background", "action": "allow"}]
    return await start_shared(
        workspace={}, auth={"keys": [key("uma", "user")]}, safety={"approval": {"rules": rules}}
    )


async def open_terminal(tab):
    await tab.page.locator("#workbench-toggle").click()
    await tab.page.get_by_role("tab", name="Terminal").click()
    return tab.page.get_by_role("tabpanel", name="Terminal").get_by_role("region", name="Output")


async def test_a_command_is_approved_after_a_crash_and_its_output_outlasts_another(
    visit, bench, model, console_package
):
    command = f"printf '\\033[32mfine\\033[0m <img src=x>\\n'\necho broken >&2 # {'long ' * 60}\nexit 1"
    model.script(calls(sh(command, network=True, timeoutSeconds=90)), says("It failed."))
    run = await bench.client(key_of("uma")).start()
    await run.approval()
    await bench.kill_and_restart()
    tab = await visit(bench, path=f"/threads/{run.thread_id}")
    preview = tab.element("CommandPreview")
    await expect(preview).to_contain_text(re.compile("(long ){60}.*exit 1.*1 min 30 s.*every address", re.S))
    await expect(tab.card.get_by_text("Uses the network")).to_be_visible()
    assert await faults_on(tab.page, console_package) == []
    await tab.decide("Approve once")
    await tab.shows("It failed.")

    await bench.kill_and_restart()
    tab = await visit(bench, path=f"/threads/{run.thread_id}")
    await tab.element("ToolRow").get_by_role("button").first.click()
    await expect(tab.element("CommandResult")).to_contain_text(
        re.compile(r"Ran printf[\s\S]*, exit 1, [\d.]+ m?s")
    )
    await tab.button("Open in terminal").click()
    output = tab.page.get_by_role("region", name="Output")
    await expect(output.locator("[data-channel=stdout]")).to_have_text("fine <img src=x>")
    await expect(output.locator(".text-green")).to_have_text("fine")
    await expect(output.locator("[data-channel=stderr]")).to_contain_text("broken")
    await expect(tab.element("Terminal")).to_contain_text("exit 1")
    assert await faults_on(tab.page, console_package) == []


async def test_a_background_process_is_followed_copied_and_killed_on_a_phone(
    visit, bench, model, console_package
):
    uma, sleeper, flag = bench.client(key_of("uma")), Sleeper(), "hold"
    first = await start_calls(uma, model, sh("echo earlier", background=True))
    await first.finished()
    command = f"seq 50000; touch {flag}; while [ -e {flag} ]; do sleep 0.02; done; echo later; {sleeper}"
    await (await start_calls(uma, model, sh(command, background=True), threadId=first.thread_id)).finished()
    options = {
        "viewport": NARROW,
        "permissions": ["clipboard-read", "clipboard-write"],
    }
    tab = await visit(bench, path=f"/threads/{first.thread_id}", **options)
    output = await open_terminal(tab)
    await expect(output).to_contain_text("50000")
    assert len(await output.inner_text()) < 5000

    await output.evaluate("(one) => one.scrollTo(0, 0)")
    await expect(output).to_contain_text(re.compile(r"^1\s2\s3\s"))
    assert await faults_on(tab.page, console_package) == []
    await tab.button("Follow").click()
    next(bench.folder.glob(f"workspace/**/{flag}")).unlink()
    await expect(output).to_contain_text("later")
    await expect(tab.button("Follow")).to_have_count(0)
    await tab.button("Copy output").click()
    copied = await tab.page.evaluate("navigator.clipboard.readText()")
    assert copied.split() == [*map(str, range(1, 50001)), "later"]

    await tab.element("Terminal").get_by_role("button", name="Kill").click()
    await expect(tab.element("Terminal")).to_contain_text("killed")
    assert sleeper.alive == []
    await tab.button("echo earlier exit 0").click()
    await expect(output).to_have_text("earlier")

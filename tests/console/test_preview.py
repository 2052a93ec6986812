"""The Preview tab, and what a page in it can and cannot do."""

import json
import re
import socket
from functools import partial

import pytest
from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_on
from tests.support.browser import NARROW, find_chromium
from tests.support.commands import ALLOW_ALL, need_sandbox, perform, sh, start_calls
from tests.support.previews import open_preview, plant, start_dev_server
from tests.support.waiting import free_port

FILES = {
    "app/index.html": """<!doctype html><html lang="en"><title>Shop</title><h1>Loading</h1>
        <script type="module" src="/app/main.js"></script>""",
    "app/main.js": """const line = new WebSocket(`ws://${location.host}/socket`, "hmr");
        line.onopen = () => line.send("live");
        line.onmessage = (event) => (document.querySelector("h1").textContent = event.data);""",
    "site/page #1.html": """<!doctype html><html lang="en"><title>Page</title><h1>Loading</h1>
        <script type="module" src="../shared/title.js"></script>""",
    "shared/title.js": 'document.querySelector("h1").textContent = await (await fetch("title.txt")).text();',
    "site/title.txt": "First",
}
# Gives what each attempt came to.
REACH_OUT = """async ({ outside, api }) => {
  const came = (attempt) => Promise.resolve().then(attempt).then(() => "done", () => "refused");
  return {
    outside: await came(() => fetch(outside, { mode: "no-cors" })),
    api: await came(() => fetch(api, { mode: "no-cors", credentials: "include" })),
    console: await came(() => parent.document.title),
    popup: await came(() => open(outside).closed),
    storage: await came(() => localStorage.setItem("cart", "1")),
  };
}"""
REFUSED = dict.fromkeys(("outside", "api", "console", "popup", "storage"), "refused")


@pytest.fixture
def outside():
    """Stands in for another host. Nothing is to connect to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture
def start_studio(start, tmp_path):
    need_sandbox()
    workspace, auth = {"seed": plant(tmp_path, FILES)}, {"keys": [key("uma", "user")]}
    return partial(start, workspace=workspace, auth=auth, safety=ALLOW_ALL)


async def frame_of(tab):
    return await (await tab.page.locator("iframe").element_handle()).content_frame()


async def credentials_sent_by(frame, tab):
    """For the page itself, and for all that it has loaded."""
    sent = [await one.all_headers() for one in tab.requests if one.frame == frame]
    assert len(sent) > 1 and all("sec-fetch-dest" in headers for headers in sent)
    return [headers[name] for headers in sent for name in ("cookie", "authorization") if name in headers]


async def test_a_dev_server_runs_in_its_frame_and_reaches_nothing_else(
    visit, start_studio, model, outside, console_package
):
    studio = await start_studio(
        preview={"origin": f"http://*.localhost:{(port := free_port())}"},
        browser={"executable": find_chromium(), "allowHosts": ["127.0.0.1"]},
    )
    uma = studio.client(key_of("uma"))
    thread_id, process_id = await start_dev_server(uma, model, "127.0.0.1", 5173)
    await perform(uma, model, open_preview(processId=process_id, port=5173), threadId=thread_id)
    linked = await uma.send("POST", f"/threads/{thread_id}/images", {"url": f"http://127.0.0.1:{port}/"})
    assert "is this Sayso server itself" in linked.body["detail"]
    # Under this name, the console is as near to the previews as it can get.
    url = f"http://localhost:{studio.port}"
    tab = await visit(studio, path=f"/threads/{thread_id}", url=url)
    await tab.element("ToolRow").last.get_by_role("button").first.click()
    await tab.button("Open preview").click()
    page = tab.page.frame_locator("iframe")
    await expect(page.get_by_role("heading")).to_have_text("LIVE")
    await expect(tab.element("PreviewTab")).to_contain_text("Made by the agent")
    assert await faults_on(tab.page, console_package) == []

    frame = await frame_of(tab)
    assert re.fullmatch(r"http://\w{63}\.localhost:\d+", await frame.evaluate("origin"))
    assert await credentials_sent_by(frame, tab) == []
    await tab.button("Desktop, 1280 px").click()
    await frame.wait_for_function("innerWidth === 1280")
    [session] = await tab.page.context.cookies()
    shadow = f"{session['name']}=x; Domain=localhost; Path=/api/v1; SameSite=None; Secure; Partitioned"
    await frame.evaluate("(cookie) => { document.cookie = cookie }", shadow)
    assert await tab.page.context.cookies() == [session]
    await frame.evaluate("fetch('/reply?Set-Cookie=cart=1')")
    await tab.page.get_by_role("textbox", name="Path").fill("/echo")
    await tab.page.keyboard.press("Enter")
    await expect(page.locator("pre")).to_contain_text("headers")
    assert json.loads(await page.locator("pre").inner_text())["headers"]["Cookie"] == "cart=1"
    assert tab.faults == []

    frame = await frame_of(tab)
    came = await frame.evaluate(REACH_OUT, {"outside": outside, "api": f"{url}/api/v1/me"})
    assert came == REFUSED | {"storage": "done"}
    async with tab.page.expect_event("framenavigated"):
        await frame.evaluate("(outside) => { location = outside }", outside)
    await uma.post(f"/threads/{thread_id}/processes/{process_id}/kill")
    await expect(tab.element("PreviewTab")).to_contain_text("port 5173 has ended")
    tab.faults[:] = [one for one in tab.faults if not one.startswith("the CSP blocked")]


async def test_without_an_origin_a_page_follows_its_files_on_a_phone(
    visit, start_studio, model, outside, console_package
):
    studio = await start_studio(preview={})
    uma = studio.client(key_of("uma"))
    await (run := await start_calls(uma, model, open_preview(path="site/page #1.html"))).finished()
    tab = await visit(studio, path=f"/threads/{run.thread_id}", viewport=NARROW)
    await tab.element("ToolRow").get_by_role("button").first.click()
    await tab.button("Open preview").click()
    heading = tab.page.frame_locator("iframe").get_by_role("heading")
    await expect(heading).to_have_text("First")
    await perform(uma, model, sh("echo Second > site/title.txt"), threadId=run.thread_id)
    await expect(heading).to_have_text("Second")
    assert await faults_on(tab.page, console_package) == [] == tab.faults

    frame = await frame_of(tab)
    assert (await frame.evaluate("origin"), await credentials_sent_by(frame, tab)) == ("null", [])
    assert await frame.evaluate(REACH_OUT, {"outside": outside, "api": f"{studio.url}/api/v1/me"}) == REFUSED
    await tab.page.get_by_role("textbox", name="Path").fill("../../.env")
    await tab.button("Reload").click()
    await expect(tab.page.frame_locator("iframe").locator("body")).to_contain_text("protectedPaths")
    tab.faults[:] = [one for one in tab.faults if not one.startswith("the CSP blocked")]

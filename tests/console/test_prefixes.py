"""The console under a path prefix."""

import html
import re
import sys

import aiohttp
import pytest
from playwright.async_api import expect
from starlette.routing import Router
from yarl import URL

from sayso.server.console import console_routes
from sayso.server.mounting import without_prefix
from tests.support.model import call, calls, says
from tests.support.needs import ROOT
from tests.support.pictures import picture
from tests.support.rogue import listening
from tests.support.server import agent_config, gated, write_config
from tests.support.waiting import free_port

SERVICE = ROOT / "tests" / "support" / "mounting_service.py"


async def page_at(path, root_path):
    sent = []

    async def send(message):
        sent.append(message.get("body", b""))

    scope = {"type": "http", "method": "GET", "path": path, "root_path": root_path, "headers": []}
    await Router(console_routes(None))(without_prefix(scope), None, send)
    return b"".join(sent).decode()


@pytest.mark.parametrize(
    ("shown", "path", "root_path", "prefix"),
    [
        ("/agent/", "/agent/", "/agent", "/agent"),
        ("/team/agent/threads/x", "/team/agent/threads/x", "/team/agent", "/team/agent"),
        ("/agent/threads/x", "/threads/x", "/agent", "/agent"),
        ("/agent/", "/", "/agent/", "/agent"),
        ("/proxy/agent/threads/x", "/agent/threads/x", "/agent", "/proxy/agent"),
        ("/threads/x", "/threads/x", "/", ""),
        ("/@ana/", "/@ana/", "/@ana", "/@ana"),
        ("/", "/", '/"><script src="//elsewhere.example/x">', ""),
    ],
)
async def test_the_page_finds_its_assets_under_any_prefix(shown, path, root_path, prefix):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', await page_at(path, root_path))

    here = URL(f"https://example.com{shown}")
    folders = {str(here.join(URL(html.unescape(one), encoded=True)).parent) for one in addresses}
    assert folders == {f"https://example.com{prefix}/assets"}


@pytest.fixture
async def link(tmp_path, model):
    """The one-time link of an agent that is mounted at /agent."""
    write_config(tmp_path, agent_config(model, safety=gated("refund")))
    async with (
        listening(port := free_port(), sys.executable, SERVICE, str(port), tmp_path),
        aiohttp.request("GET", f"http://127.0.0.1:{port}/link") as answer,
    ):
        yield await answer.json()


async def test_a_mounted_console_never_leaves_its_prefix(link, visit, model, tmp_path):
    model.script(calls(call("refund", order=7)), says("Paid back:\n\n```python\nprint(7)\n```"))
    url, fragment = link.split("/#")
    tab = await visit(None, None, f"/#{fragment}", url=url)
    await expect(tab.composer).to_be_visible()
    photo = {"name": "photo.png", "mimeType": "image/png", "buffer": picture()}
    await tab.page.locator("input[type=file]").set_input_files(photo)
    await expect(tab.page.get_by_role("img", name="photo.png")).to_have_js_property("naturalWidth", 40)
    await tab.say("Refund order 7")
    await tab.decide("Approve once")
    await tab.shows("Paid back")
    assert (tmp_path / "refunds").read_text() == "7\n"

    await tab.page.reload()
    assert re.fullmatch(rf"{url}/threads/\w+", tab.page.url)
    await expect(tab.transcript.locator("code span", has_text="print")).to_be_visible()
    await expect(tab.page.get_by_role("img", name="photo.png")).to_have_js_property("naturalWidth", 40)
    assert await tab.page.evaluate(
        "document.fonts.load('1em \"Geist Mono Variable\"').then((all) => all.length)"
    )

    await tab.page.get_by_role("link", name="Activity").click()
    async with tab.page.expect_download() as download:
        await tab.button("Export").click()
        await tab.page.get_by_role("menuitem", name="CSV").click()
    assert "refund" in (await (await download.value).path()).read_text()
    await tab.page.get_by_role("link", name="Tools", exact=True).click()
    await expect(tab.page.get_by_role("heading", name="Python functions")).to_be_visible()

    links = await tab.page.evaluate("[...document.links].map((one) => one.href)")
    addresses = [*links, *(request.url for request in tab.requests)]
    assert [one for one in addresses if not one.startswith(f"{url}/")] == []

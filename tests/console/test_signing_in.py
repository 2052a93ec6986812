"""Getting into the console, and being put out of it."""

import re

import aiohttp
import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.support.api import key_of
from tests.support.example import REQUEST, copy_example, refunds, without_models
from tests.support.issuer import Issuer
from tests.support.model import says
from tests.support.terminal import serving_on_a_terminal

PREFIX = "/team/agent"


async def test_the_example_leads_from_its_link_to_one_refund_and_the_link_works_once(visit, tmp_path):
    example = copy_example(tmp_path)
    async with serving_on_a_terminal(example, **without_models(tmp_path)) as link:
        url, fragment = link.split("/#")
        tab = await visit(None, None, f"/#{fragment}", url=url, reduced_motion="no-preference")
        await tab.button(REQUEST).click()
        assert tab.page.url == f"{url}/"
        await tab.button("Send").click()
        await tab.decide("Approve once")
        await tab.shows("Refunded $89.00 on order A17.")
        assert refunds(example) == [("A17", 8900)]

        late = await visit(None, None, f"/#{fragment}", url=url)
        await expect(late.page.get_by_role("alert")).to_contain_text("That link has been used")


async def test_a_key_leads_back_to_the_same_place_and_draft_and_is_kept_nowhere(visit, desk, model):
    model.script(says("Hello."))
    run = await desk.client(key_of("uma")).start()
    tab = await visit(desk, None, f"/threads/{run.thread_id}")

    async def sign_in(key):
        await tab.page.get_by_label("Key").fill(key)
        await tab.button("Sign in with key").click()

    await sign_in("not-the-key")
    await expect(tab.page.get_by_role("alert")).to_contain_text("That key is not valid")
    await sign_in(key_of("uma"))
    await tab.shows("Hello.")
    await tab.composer.fill("Half a thought")
    kept = await tab.page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    [cookie] = await tab.page.context.cookies()
    assert key_of("uma") not in kept and cookie["value"] not in kept

    await tab.page.context.clear_cookies()
    await tab.composer.press("Enter")
    await sign_in(key_of("abe"))
    await expect(tab.page.get_by_text("you may no longer read it")).to_be_visible()
    await tab.button(re.compile("^Account and settings: abe")).click()
    await tab.page.get_by_role("menuitem", name="Sign out").click()
    await sign_in(key_of("uma"))
    await expect(tab.composer).to_have_value("Half a thought")


async def test_signing_in_as_somebody_else_in_one_tab_leaves_nothing_behind_in_another(visit, desk, model):
    model.script(says("For Uma only."))
    first = await visit(desk)
    await first.say("Private")
    await first.shows("For Uma only.")

    headers = {"Authorization": f"Bearer {key_of('abe')}"}
    await first.page.context.request.post(f"{desk.url}/api/v1/session", headers=headers)
    await visit(desk, beside=first)

    await expect(first.button(re.compile("^Account and settings: abe"))).to_be_visible()
    await expect(first.page.get_by_text("you may no longer read it")).to_be_visible()
    await expect(first.page.locator("body")).not_to_contain_text(re.compile("Private|For Uma"))


@pytest.fixture
async def proxy():
    """Serves `target[0]` under a prefix, as a reverse proxy does."""
    target = []

    async def forward(request):
        url = f"{target[0]}{request.raw_path.removeprefix(PREFIX)}"
        options = {"data": await request.read(), "headers": request.headers, "allow_redirects": False}
        async with client.request(request.method, url, **options) as answer:
            headers = [
                header for header in answer.headers.items() if header[0].lower() != "transfer-encoding"
            ]
            await (response := web.StreamResponse(status=answer.status, headers=headers)).prepare(request)
            async for data in answer.content.iter_any():
                await response.write(data)
            return response

    app = web.Application()
    app.router.add_route("*", PREFIX + "/{path:.*}", forward)
    await (runner := web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    async with aiohttp.ClientSession(auto_decompress=False, cookie_jar=aiohttp.DummyCookieJar()) as client:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}{PREFIX}", target
        await runner.cleanup()


async def test_single_sign_on_and_a_chat_work_under_a_path_prefix(proxy, start, model, visit):
    (public_url, target), issuer = proxy, await Issuer().start()
    server = await start(auth={"oidc": issuer.config()}, server={"publicUrl": public_url})
    target.append(server.url)
    model.script(says("Hello, Olga."))
    try:
        tab = await visit(server, None, "/tools?tool=todowrite", url=public_url)
        await tab.page.get_by_role("link", name="Continue with single sign-on").click()
        await expect(tab.page.get_by_role("heading", name="todowrite")).to_be_visible()
    finally:
        await issuer.stop()
    assert tab.page.url == f"{public_url}/tools?tool=todowrite"

    await tab.page.get_by_role("link", name="New thread").click()
    await tab.say("Hello")
    await tab.page.reload()
    await tab.shows("Hello, Olga.")
    assert re.fullmatch(rf"{public_url}/threads/\w+", tab.page.url)
    assert [cookie["path"] for cookie in await tab.page.context.cookies()] == [f"{PREFIX}/api/v1"]

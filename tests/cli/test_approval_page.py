"""The page that a notification links to, as HTTP sees it."""

import base64
import hashlib
import re

from tests.support.model import call, calls


async def test_the_page_holds_no_data_decides_nothing_and_runs_only_its_own_code(sayso, model, shop):
    model.script(calls(call("refund", order=1)))
    run = await sayso.admin.start()
    approval = await run.approval()

    page = await sayso.request("GET", f"/approvals/{approval['id']}", headers=sayso.admin.headers)
    other = await sayso.request("GET", "/approvals/none")

    html, headers = await page.text(), page.headers
    assert (page.status, page.content_type, html) == (200, "text/html", await other.text())
    assert (await run.approval())["decisions"] == shop.ledger == []
    policy = dict(part.split(" ", 1) for part in headers["Content-Security-Policy"].split("; "))
    for tag in ("script", "style"):
        [code] = re.findall(rf"<{tag}[^>]*>(.+?)</{tag}>", html, re.DOTALL)
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        assert policy[f"{tag}-src"] == f"'sha256-{digest}'"
    assert policy["default-src"] == policy["frame-ancestors"] == policy["form-action"] == "'none'"
    assert headers["Referrer-Policy"] == "no-referrer"
    await run.cancel()

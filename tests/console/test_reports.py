"""Test results, stack traces and inspections, on the coder example."""

import re

import pytest
from playwright.async_api import expect

from tests.support.api import key
from tests.support.axe import faults_on
from tests.support.browser import NARROW
from tests.support.coder import STARTER, serve_coder
from tests.support.language_servers import TY

INSPECTION = {"tool": "lsp_inspect", "args": {"path": "test_invoice.py", "line": 8, "symbol": "parse_price"}}


@pytest.fixture(scope="module")
async def coder(start_shared, tmp_path_factory):
    return await serve_coder(
        start_shared,
        tmp_path_factory.mktemp("example"),
        turns=[{"when": "^Inspect", "replies": [{"call": [INSPECTION]}, {"say": "Inspected."}]}],
        auth={"keys": [key("uma", "user")]},
        workspace={"languageServers": {"python": TY}},
    )


async def test_the_failure_is_shown_first_and_its_frame_opens_the_file(visit, coder, console_package):
    tab = await visit(coder)
    await tab.button(STARTER).click()
    await tab.button("Send").click()
    await expect(tab.card).to_contain_text('dollars.replace(",", "")')
    await tab.decide("Approve once")
    await tab.shows("That is all.")
    await tab.button(re.compile("^Run python3 run_tests.py .*exit 1")).click()

    tests, trace = tab.element("TestResults"), tab.element("StackTrace")
    await expect(tests).to_contain_text("5 tests1 failed4 passed")
    await expect(tests.get_by_role("listitem")).to_have_text(
        [re.compile("^Errortest_total_of_a_large_order")]
    )
    await tests.get_by_role("button", name="4 more cases").click()
    await expect(tests.get_by_role("listitem")).to_have_count(5)
    await tests.get_by_role("button", name="Details").click()
    await expect(tests).to_contain_text("in <genexpr>")
    await expect(trace).to_contain_text("ValueError: invalid literal for int() with base 10: '1,299'")
    assert await faults_on(tab.page, console_package) == []

    await trace.get_by_role("button", name="invoice.py:7").click()
    await expect(tab.page.get_by_role("tabpanel")).to_contain_text("def parse_price")


async def test_an_inspection_fits_a_phone(visit, coder, console_package):
    tab = await visit(coder, viewport=NARROW)
    await tab.say("Inspect it")
    await tab.shows("Inspected.")
    await tab.button(re.compile("^Inspect parse_price")).click()

    found = tab.element("LspResult")
    await expect(found).to_contain_text("def parse_price(text: str) -> int")
    await expect(found.get_by_role("button", name="invoice.py:4").first).to_be_visible()
    await expect(found).to_contain_text("DiagnosticsNone")
    assert await faults_on(tab.page, console_package) == []

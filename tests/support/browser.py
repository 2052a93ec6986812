"""Real Chromium, and a tab on the console that notes all that a page must never do."""

import os
import re
import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

WIDE, NARROW = {"width": 1440, "height": 900}, {"width": 375, "height": 740}
# The shell is the same engine without the browser around it, and takes a third less CPU.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# Pages get a microphone that beeps, and nobody is asked about it.
_FLAGS = ["--disable-gpu", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
_SHORT_LIVED = "--js-flags=--no-turbofan --no-maglev"
"""A test's page is closed before optimised code could pay for its compiling."""
_NOTE_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  window.noteFault(`the CSP blocked ${event.blockedURI} (${event.violatedDirective})`));
"""

expect.set_options(timeout=20_000)


def find_chromium():
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)


@asynccontextmanager
async def chromium(*, is_for_tests=False):
    async with async_playwright() as playwright:
        # Without its sandbox Playwright passes --no-sandbox, which only root needs.
        browser = await playwright.chromium.launch(
            executable_path=find_chromium(),
            chromium_sandbox=os.geteuid() != 0,
            args=[*_FLAGS, *([_SHORT_LIVED] if is_for_tests else [])],
        )
        try:
            yield browser
        finally:
            await browser.close()


class Tab:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.faults = []
        """Uncaught errors, violations of the CSP, and dialogs that a script opened."""
        self.requests = []

    @classmethod
    async def open(cls, context, url):
        tab = cls(page := await context.new_page(), url)
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: tab.faults.append(str(error)))
        page.on("dialog", lambda dialog: tab.faults.append(f"a dialog said {dialog.message}"))
        page.on("request", lambda request: tab.requests.append(request))
        await page.expose_function("noteFault", lambda text: tab.faults.append(text))
        await page.add_init_script(_NOTE_VIOLATIONS)
        return tab

    async def go(self, path="/"):
        await self.page.goto(self.url + path)
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=isinstance(name, str))

    def element(self, name):
        return self.page.locator(f"[data-element={name}]")

    @property
    def composer(self):
        return self.page.get_by_role("textbox", name="Message", exact=True)

    @property
    def transcript(self):
        return self.page.get_by_role("region", name="Transcript")

    @property
    def card(self):
        return self.page.get_by_role("region", name=re.compile("^Approval of "))

    @property
    def thread_id(self):
        return re.search(r"/threads/(\w+)", self.page.url)[1]

    async def say(self, text, key="Enter"):
        await self.composer.fill(text)
        await self.composer.press(key)
        await self.page.wait_for_url(re.compile("/threads/"))
        await expect(self.composer).to_have_value("")

    async def shows(self, text):
        await expect(self.transcript).to_contain_text(text)

    async def shows_the_same_after_a_reload(self):
        main = self.page.get_by_role("main")
        live = await main.inner_text()
        await self.page.reload()
        await expect(main).to_have_text(live, use_inner_text=True)

    async def outlive_a_crash_of(self, server):
        """The server comes back at the same address, and the tab is loaded anew."""
        await server.kill_and_restart()
        await self.page.reload()

    async def decide(self, name):
        """A card ignores a click that comes just after it has moved. A person would then click again."""
        await self.insist(self.button(name).first.click)

    async def insist(self, attempt, route="/decision"):
        before = self._sent_to(route)
        for _ in range(10):
            await attempt()
            await self.page.wait_for_timeout(200)
            if self._sent_to(route) > before:
                return
        raise AssertionError(f"the card sent nothing to {route}")

    @property
    def decisions_sent(self):
        return self._sent_to("/decision")

    def _sent_to(self, route):
        return sum(request.url.endswith(route) for request in self.requests)


async def signed_in(browser, url, key, **options):
    """A browser profile with the session cookie of that key."""
    context = await browser.new_context(**{"viewport": WIDE, "locale": "en-US", **options})
    if key:
        answer = await context.request.post(
            f"{url}/api/v1/session", headers={"Authorization": f"Bearer {key}"}
        )
        assert answer.status == 204, await answer.text()
    return context

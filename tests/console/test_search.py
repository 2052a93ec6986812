from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_at_both_widths
from tests.support.model import says

HIGHLIGHTED = """(text) => [...CSS.highlights.get("found") ?? []].some((range) => {
  const match = range.getBoundingClientRect();
  const view = document.querySelector("[aria-label=Transcript]").getBoundingClientRect();
  return range.toString() === text && match.top >= view.top && match.bottom <= view.bottom;
})"""


async def test_the_palette_and_find_lead_to_unloaded_messages(start, visit, model, console_package):
    sayso, model.default = await start(auth={"keys": [key("uma", "user")]}), says("Noted.")
    model.script(says("**Hello** there."), says("The <img src=x> wálrus sleeps."))
    run = await sayso.client(key_of("uma")).start("Zoo")
    for text in ["News?", *(f"Note {n}" for n in range(36)), "A line\n" * 80 + "Walrus again", "Bye"]:
        await run.finished()
        run = await run.follow_up(text)
    await run.finished()
    tab = await visit(sayso, path="/tools")
    page, old = tab.page, tab.transcript.get_by_text("wálrus sleeps")

    async def choose(typed, option):
        await page.keyboard.press("Control+k")
        await page.get_by_role("combobox").fill(typed)
        await expect(page.get_by_role("option")).to_have_text([option])

    await expect(page.get_by_role("heading", name="Tools")).to_be_visible()
    await choose("walrus sle", "ZooAgent: The <img src=x> wálrus sleeps.")
    await expect(page.locator("mark")).to_have_text(["wálrus", "sleeps"])
    await expect(page.get_by_text("Search by keyword only.")).to_be_visible()
    assert await faults_at_both_widths(page, console_package) == []
    await page.keyboard.press("Enter")
    await expect(old).to_be_in_viewport()

    await tab.go(f"/threads/{run.thread_id}")
    await tab.shows("Bye")
    await choose("find in", "Find in this thread")
    await page.keyboard.press("Enter")
    bar = page.get_by_role("search", name="Find in thread")
    await expect(bar.get_by_role("textbox")).to_be_focused()
    await page.keyboard.type("walrus")
    await expect(bar.get_by_role("status")).to_have_text("1 of 2")
    await page.wait_for_function(HIGHLIGHTED, arg="Walrus")
    await page.keyboard.press("Enter")
    await expect(bar.get_by_role("status")).to_have_text("2 of 2")
    await expect(old).to_be_in_viewport()
    assert await faults_at_both_widths(page, console_package) == []

    await page.keyboard.press("Escape")
    await expect(bar).to_have_count(0)
    await page.keyboard.press("Control+f")
    await bar.get_by_role("textbox").fill("hello there")
    await page.wait_for_function(HIGHLIGHTED, arg="Hello there")
    await bar.get_by_role("textbox").fill("narwhal")
    await expect(bar.get_by_role("status")).to_have_text("No matches")

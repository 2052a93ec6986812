"""Images in the transcript, screen capture, dictation and reading aloud."""

import base64
import json
import re

import pytest
from playwright.async_api import expect

from tests.support.api import key, key_of
from tests.support.axe import faults_at_both_widths, faults_on
from tests.support.browser import NARROW, find_chromium
from tests.support.media import draws, hears, sound
from tests.support.model import Plain, call, calls, fails, says
from tests.support.pictures import picture
from tests.support.waiting import eventually

FOX = picture(size=(600, 400))
WATCH_MICROPHONE = """() => {
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  window.tracks = [];
  navigator.mediaDevices.getUserMedia = async (wanted) => {
    const stream = await open(wanted);
    tracks.push(Object.assign(stream.getTracks()[0], { enabled: !window.isMuted }));
    return stream;
  };
}"""
SHARE_SCREEN = """() => {
  const share = navigator.mediaDevices.getDisplayMedia.bind(navigator.mediaDevices);
  const refusals = ["Permission denied by system", "Permission denied"];
  navigator.mediaDevices.getDisplayMedia = async (wanted) => {
    if (refusals.length) throw new DOMException(refusals.shift(), "NotAllowedError");
    return (window.shared = await share(wanted));
  };
}"""


@pytest.fixture(scope="module")
async def studio(start_shared, shared_media, ops, browser):
    return await start_shared(
        images=shared_media.endpoint("painter"),
        voice={"stt": shared_media.endpoint("ear"), "tts": shared_media.endpoint("mouth")},
        browser={"executable": find_chromium(), "allowHosts": [shared_media.host]},
        mcpTools=[ops.config()],
        auth={"keys": [key("uma", "user")]},
    )


async def capture_the_screen(tab):
    """The system refuses, then the person closes the picker, and the third attempt works."""
    await tab.page.evaluate(SHARE_SCREEN)
    refusal = tab.page.get_by_role("alert").filter(has_text="does not let this browser record")
    for refusals_shown in (1, 0, 0):
        await tab.button("Attach").click()
        await tab.page.get_by_role("menuitem", name="Capture the screen").click()
        await expect(refusal).to_have_count(refusals_shown)
    await expect(tab.button("screen.png").get_by_role("img")).to_have_js_property("naturalWidth", 1440)
    assert await tab.page.evaluate("shared.active") is False


async def test_images_show_after_a_restart_a_remote_one_on_a_click_and_a_capture_before_it_is_sent(
    visit, studio, model, media, console_package
):
    def reply(body):
        file_id = json.loads(body["messages"][3]["content"])["fileId"]
        return says(f"![Again]({file_id})\n\n![Far]({media.url}/far.png)")

    chart = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture()).decode()}
    media.script(draws(FOX))
    drawing = call("generate_image", prompt="A red fox"), call("act", result=json.dumps({"content": [chart]}))
    model.script(calls(*drawing), reply, says("Seen."))
    run = await (uma := studio.client(key_of("uma"))).start()
    await uma.approve(await run.approval())
    await run.finished()
    await studio.kill_and_restart()
    tab = await visit(studio, path=f"/threads/{run.thread_id}")

    def image(name):
        return tab.transcript.get_by_role("img", name=name)

    for name, width in (("A red fox", 600), ("Image 1 from the tool", 40), ("Again", 600)):
        await expect(image(name)).to_have_js_property("naturalWidth", width)
    await tab.shows(f"Image not loaded: Far{media.url}/far.png")
    assert media.visits == []
    await tab.button("Load").click()
    await expect(tab.transcript.get_by_role("alert")).to_contain_text("HTTP 404")
    await tab.button(re.compile("^Generate image")).click()
    await tab.shows("600 × 400 pixels")
    await capture_the_screen(tab)
    assert await faults_at_both_widths(tab.page, console_package) == []
    media.pages["/far.png"] = Plain(200, picture(size=(90, 60)))
    await tab.button("Retry").click()
    await expect(image("Far")).to_have_js_property("naturalWidth", 90)
    assert [one.url for one in tab.requests if not one.url.startswith(studio.url)] == []

    await image("A red fox").click()
    async with tab.page.expect_download() as downloading:
        await tab.page.get_by_role("dialog", name="A red fox").get_by_role("link", name="Download").click()
    download = await downloading.value
    assert (download.suggested_filename, (await download.path()).read_bytes()) == ("a-red-fox.png", FOX)

    await tab.page.keyboard.press("Escape")
    await tab.button("screen.png").click()
    await tab.page.get_by_role("dialog", name="screen.png").get_by_role("button", name="Close").click()
    await tab.say("Look")
    await tab.shows("Seen.")
    assert model.last_messages[-1]["content"][-1]["image_url"]["url"].startswith("data:image/png;base64,")


async def test_dictation_lands_in_the_composer_and_decides_nothing(
    visit, studio, model, media, console_package
):
    model.script(calls(call("generate_image", prompt="Costly")))
    run = await studio.client(key_of("uma")).start()
    approval = await run.approval()
    tab = await visit(studio, path=f"/threads/{run.thread_id}", viewport=NARROW)
    panel = tab.page.get_by_role("region", name="Dictation")
    await tab.page.evaluate(WATCH_MICROPHONE)

    async def dictate():
        await tab.button("Dictate").click()
        await tab.page.wait_for_function("() => document.querySelector('meter')?.value > 0.3")

    media.script(fails(503, "Overloaded"), hears("Yes, approve it."))
    await tab.composer.fill("Well:")
    await dictate()
    assert await faults_on(tab.page, console_package) == []
    await tab.page.evaluate(
        "() => { const now = performance.now.bind(performance); performance.now = () => now() + 300_000 }"
    )
    await expect(panel).to_contain_text(re.compile("Overloaded.*The recording is kept"))
    await tab.button("Retry").click()
    await expect(tab.composer).to_have_value("Well: Yes, approve it.")
    first, second = media.requests
    assert first == second and first["file"][0] == "clip.webm"

    await dictate()
    await tab.page.keyboard.press("Escape")
    await tab.page.evaluate("window.isMuted = true")
    await tab.button("Dictate").click()
    await tab.button("Done").click()
    await expect(panel).to_contain_text("Nothing was heard")
    assert await tab.page.evaluate("tracks.map((one) => one.readyState)") == ["ended"] * 3
    assert (len(media.requests), await run.approval()) == (2, approval)

    refuse = (
        "navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', 'NotAllowedError'))"
    )
    for obstacle, words in (
        (refuse, "site's settings"),
        ("Object.defineProperty(window, 'isSecureContext', { value: false })", "HTTPS"),
    ):
        await tab.page.evaluate(f"() => {{ {obstacle} }}")
        await tab.button("Dictate").click()
        await expect(panel.get_by_role("alert")).to_contain_text(words)


async def test_one_message_at_a_time_is_read_without_its_code(visit, studio, model, media, console_package):
    model.script(
        says("Long one. Next. Never."), says("It is so[^src_1].\n\n```sh\nmake\n```\n\nThat is all.")
    )
    await (run := await studio.client(key_of("uma")).start()).finished()
    await (await run.follow_up()).finished()
    tab = await visit(studio, path=f"/threads/{run.thread_id}")
    bar = tab.page.get_by_role("region", name="Reading aloud")

    async def read(index, *replies):
        media.reset()
        media.script(*replies)
        await (message := tab.page.get_by_role("article", name="Agent message").nth(index)).hover()
        await message.get_by_role("button", name="Read aloud").click()
        await eventually(lambda: len(media.requests) >= 2)

    await read(0, sound(60), sound())
    await expect(bar).to_contain_text("Sentence 1 of 3")
    await read(1, sound(), fails(500), sound(60))
    await expect(bar).to_have_text(re.compile("HTTP 500"))
    assert await faults_on(tab.page, console_package) == []
    await bar.get_by_role("button", name="Retry").click()
    await eventually(lambda: len(media.requests) == 3)
    assert [one["input"] for one in media.requests] == ["It is so.", "That is all.", "That is all."]
    await bar.get_by_role("button", name="Stop reading").click()
    await expect(bar).to_have_count(0)


async def test_reading_goes_on_when_its_message_scrolls_away(visit, studio, model, media):
    model.script(says("Long one. Next."), *(says("Line\n\n" * 40) for _ in range(4)))
    await (run := await studio.client(key_of("uma")).start()).finished()
    for _ in range(4):
        await (await run.follow_up()).finished()
    media.script(sound(60), sound())
    tab = await visit(studio, path=f"/threads/{run.thread_id}")
    messages = tab.page.get_by_role("article", name="Agent message")
    await messages.last.wait_for()
    await tab.transcript.press("Home")
    await (first := messages.filter(has_text="Long one")).hover()
    await first.get_by_role("button", name="Read aloud").click()
    await eventually(lambda: len(media.requests) == 2)

    await tab.button(re.compile("^Jump to latest")).click()
    await expect(tab.button(re.compile("^Jump to latest"))).to_have_count(0)
    await messages.last.focus()
    await tab.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    await expect(tab.page.get_by_role("region", name="Reading aloud")).to_contain_text("Sentence 1 of 2")
    await tab.page.get_by_role("region", name="Reading aloud").get_by_role("button").click()
    await expect(first.get_by_role("button", name="Read aloud")).to_be_focused()
    await messages.last.focus()
    await expect(first).to_have_count(0)

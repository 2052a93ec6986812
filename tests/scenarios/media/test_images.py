"""Generated, viewed, fetched and outside tools' images: where their bytes go, and where they never do."""

import base64
import json

import pytest

from tests.support.api import key, key_of
from tests.support.browser import find_chromium
from tests.support.media import KEY, FakeMedia, draws
from tests.support.model import DROP, HANG, Plain, call, calls, fails, says
from tests.support.needs import unavailable
from tests.support.pictures import opened, picture
from tests.support.rewinds import Talk
from tests.support.rogue import Rogue
from tests.support.waiting import eventually

LARGE, SMALL = picture(size=(2000, 1000)), picture()


@pytest.fixture(scope="module")
async def site():
    """The one host that the file allows."""
    async with FakeMedia() as site:
        yield site


@pytest.fixture(scope="module")
async def sayso(start_shared, shared_media, site, tmp_path_factory):
    browser = {"executable": find_chromium(), "allowHosts": [site.host]}
    namesake = key("uma", "admin", tenant="globex") | {"key": key_of("namesake")}
    free = {"tool": "generate_image", "when": "args.quality == 'auto'", "action": "allow"}
    return await start_shared(
        images=shared_media.endpoint(
            "painter", providerOptions={"moderation": "low", "n": None, "size": "1x1"}
        ),
        mcpTools=[Rogue(tmp_path_factory.mktemp("rogue")).config()],
        checkpoints={},
        agent={"maxSteps": 20},
        files={"maxBytes": 50_000},
        safety={"approval": {"rules": [free]}},
        auth={"keys": [key("uma", "user"), key("uli", "user"), namesake]},
        **({"browser": browser} if browser["executable"] else {}),
    )


@pytest.fixture
async def uma(sayso):
    yield (client := sayso.client(key_of("uma")))
    for thread in await client.items("/threads"):
        await client.send("DELETE", f"/threads/{thread['id']}")


@pytest.fixture
async def unlisted():
    async with FakeMedia() as unlisted:
        yield unlisted


def links_to(url):
    return Plain(200, {"data": [{"url": url}]})


def unasked(prompt):
    return call("generate_image", prompt=prompt, quality="auto")


def encoded(data):
    return base64.b64encode(data).decode()


def images_sent(model):
    parts = (
        part for one in model.last_messages if isinstance(one["content"], list) for part in one["content"]
    )
    return [
        base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in parts if "image_url" in part
    ]


def is_on_record(sayso, data):
    rows = (sayso.query(f"SELECT * FROM {table}") for table in ("events", "calls", "runs", "activity"))
    return any(encoded(data)[:60] in str(one) for one in rows)


async def test_an_approved_image_is_stored_by_id_outlasts_a_crash_and_goes_with_its_last_thread(
    sayso, uma, model, media
):
    model.script(calls(call("generate_image", prompt="A red fox, asleep")), says("Here."))
    media.script(draws(LARGE), HANG)
    run = await uma.start()
    approval = await run.approval()
    assert media.requests == []
    await uma.approve(approval)
    [result] = await run.events("tool_result")
    path = f"/images/{(file_id := result['data']['fileId'])}"

    asked = {"model": "painter", "prompt": "A red fox, asleep", "size": "1024x1024", "quality": "low"}
    assert media.requests == [asked | {"moderation": "low"}]
    described = {"fileId": file_id, "mediaType": "image/png", "width": 2000, "height": 1000}
    assert (json.loads(model.last_results[0]), images_sent(model)) == (described, [])
    talk = Talk(uma, model, run.thread_id)
    [lasting] = (await talk.preview(await talk.checkpoint_of(run)))["irreversible"]
    assert (lasting["reach"], lasting["target"]) == ("image", "A red fox, asleep")
    fork = await uma.post(f"/threads/{run.thread_id}/fork")

    model.script(calls(unasked("Cut off")), says("Lost."))
    cut_off = await run.follow_up()
    await eventually(lambda: len(media.requests) == 2)
    await sayso.kill_and_restart()
    assert ((await cut_off.outputs())[0]["code"], len(media.requests)) == ("outcome_unknown", 2)
    await uma.send("DELETE", f"/threads/{run.thread_id}")
    assert await uma.download(path) == LARGE

    viewing = calls(call("view_image", fileId=file_id))
    for other in (sayso.client(key_of(name)) for name in ("uli", "namesake")):
        model.script(viewing, says("Nothing."))
        assert (await (await other.start()).outputs())[0]["code"] == "not_found"
        for route in (path, f"/files/{file_id}"):
            assert (await other.send("GET", route)).problem == (404, "not_found")
    assert not any("base64" in body or encoded(LARGE)[:12] in body for body in model.bodies)

    model.script(viewing, says("A fox."))
    await (viewer := await uma.start()).finished()
    assert [opened(one).size for one in images_sent(model)] == [(1568, 784)]
    assert not is_on_record(sayso, LARGE) and not is_on_record(sayso, images_sent(model)[0])

    await uma.send("DELETE", f"/threads/{fork['id']}")
    assert await uma.download(path) == LARGE
    await uma.send("DELETE", f"/threads/{viewer.thread_id}")
    assert sayso.query("SELECT id FROM file_contents WHERE id = ?", file_id) == []
    assert (await uma.send("GET", path)).problem == (404, "not_found")


async def test_each_reply_of_the_endpoint_has_its_result_and_nothing_is_sent_twice(
    sayso, uma, model, media, unlisted
):
    media.pages["/made.png"] = Plain(200, SMALL)
    media.pages["/away"] = Plain(302, b"", {"Location": f"{unlisted.url}/made.png"})
    cases = [
        (links_to(f"{media.url}/made.png"), None),
        (fails(400, f"Refused by the safety system. Your key: {KEY}"), "provider_error"),
        (links_to(f"{unlisted.url}/made.png"), "provider_error"),
        (links_to(f"{media.url}/away"), "provider_error"),
        (fails(500), "provider_error"),
        (Plain(200, b"<html>"), "provider_error"),
        (Plain(200, {"data": []}), "provider_error"),
        (draws(b"<svg/>"), "provider_error"),
        (draws(LARGE[:100]), "provider_error"),
        (fails(504), "outcome_unknown"),
        (DROP, "outcome_unknown"),
    ]
    media.script(*(reply for reply, _ in cases))
    model.script(*(calls(unasked(f"Case {n}")) for n in range(len(cases))))
    model.script(calls(unasked(" "), call("generate_image", prompt="Fox", size="huge")), says("Done."))

    outputs = await (await uma.start()).outputs()

    assert [one.get("code") for one in outputs] == [code for _, code in cases] + ["invalid_arguments"] * 2
    assert "safety system" in outputs[1]["content"] and KEY not in model.bodies[-1]
    assert (len(media.requests), unlisted.visits) == (len(cases), [])
    assert sayso.query("SELECT size FROM files") == [(len(SMALL),)]


async def test_images_of_outside_tools_and_of_messages_reach_the_model_but_not_the_journal(sayso, uma, model):
    from_tool, inline = picture("GIF"), picture("JPEG")
    content = [
        {"type": "image", "mimeType": "image/png", "data": encoded(one)} for one in (from_tool, b"No image")
    ]
    # The escapes keep the bytes out of the call's arguments, which are on record.
    written = json.dumps({"content": content}).replace("R0lG", r"\u00520lG")
    model.script(calls(call("act", result=written)), says("Seen."))

    run = await uma.start([{"type": "text", "text": "Compare"}, {"type": "image", "image": encoded(inline)}])
    [result] = await run.events("tool_result")

    [image] = result["data"]["images"]
    assert (image["mediaType"], await uma.download(f"/images/{image['fileId']}")) == ("image/gif", from_tool)
    assert [one["role"] for one in model.last_messages[-2:]] == ["tool", "user"]
    assert images_sent(model) == [inline, from_tool] and "Image 2 is left out" in model.last_results[0]
    assert not is_on_record(sayso, from_tool) and not is_on_record(sayso, inline)

    model.script(fails(500, "image input is not supported"), says("Unseen."))
    assert (await (await run.follow_up()).finished())["output"] == "Unseen."
    assert from_tool not in images_sent(model) and "refused them" in model.last_results[0]


async def test_without_a_thread_the_image_is_the_callers(sayso, uma, model, media):
    media.script(draws(SMALL))
    model.script(
        calls(unasked("Fox")),
        lambda body: calls(call("view_image", fileId=json.loads(body["messages"][-1]["content"])["fileId"])),
        says("A fox."),
    )

    made, _ = (await uma.invoke("Draw")).outputs

    assert await uma.download(f"/images/{json.loads(made['content'])['fileId']}") == SMALL
    assert images_sent(model) == [SMALL]


async def test_a_remote_image_is_fetched_once_under_the_address_rules(
    sayso, uma, model, media, site, unlisted
):
    if not find_chromium():
        unavailable("needs Chromium, without which a file cannot have browser.allowHosts")
    model.script(says("Look."))
    await (run := await uma.start()).finished()
    path = f"/threads/{run.thread_id}/images"
    site.pages |= {
        "/fox.jpg": Plain(200, SMALL, {"Content-Type": "text/html"}),
        "/away": Plain(302, b"", {"Location": f"{unlisted.url}/fox.png"}),
        "/loop": Plain(302, b"", {"Location": "/loop"}),
        "/page.png": Plain(200, b"<svg/>", {"Content-Type": "image/png"}),
        "/huge.png": Plain(200, SMALL + bytes(50_000)),
    }
    refusals = {
        f"{unlisted.url}/fox.png": (422, "blocked_address"),
        f"{site.url}/away": (422, "blocked_address"),
        f"{media.url}/made.png": (422, "blocked_address"),
        f"{sayso.url}/health": (422, "blocked_address"),
        f"{site.url}/page.png": (422, "unsupported_type"),
        f"{site.url}/huge.png": (413, "too_large"),
        f"{site.url}/loop": (502, "fetch_failed"),
        f"{site.url}/gone": (502, "fetch_failed"),
        "data:image/png;base64,AAAA": (422, "invalid_request"),
        "http://[": (422, "invalid_request"),
    }
    assert {url: (await uma.send("POST", path, {"url": url})).problem for url in refusals} == refusals
    assert unlisted.visits == media.visits == []

    site.visits.clear()
    wanted = {"url": f"{site.url}/fox.jpg"}
    assert (await sayso.client(key_of("uli")).send("POST", path, wanted)).problem == (404, "not_found")
    file, again = await uma.post(path, **wanted), await uma.post(path, **wanted)
    assert (file, file["filename"], await uma.download(f"/images/{file['id']}")) == (again, "fox.png", SMALL)
    assert ["Authorization" in one.headers for one in site.visits] == [False]
    await uma.send("DELETE", f"/threads/{run.thread_id}")
    assert (await uma.send("GET", f"/images/{file['id']}")).problem == (404, "not_found")

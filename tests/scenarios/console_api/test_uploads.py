"""Uploaded files: what is taken, what is kept, what the model gets, and when they go."""

import base64
import json
import random
import struct
import zlib

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from tests.support.model import fails, output_of, says
from tests.support.pictures import opened, picture
from tests.support.rogue import tool
from tests.support.waiting import eventually

LIMIT = 8 * 2**20
PDF = b"%PDF-1.7\n\xe2\xe3\n%%EOF"
PLACE = "Secret Cove"
XMP = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><exif:GPSLatitude>{PLACE}</exif:GPSLatitude></x:xmpmeta>'


@pytest.fixture(scope="module")
async def sayso(start_shared, shared_model):
    blind = {"provider": "openai-compatible", "baseUrl": shared_model.url, "vision": False}
    return await start_shared(
        files={"maxBytes": LIMIT},
        model={"fallbacks": [{**blind, "name": "spare"}]},
        models=[{**blind, "name": "blind"}],
    )


@pytest.fixture
def api(sayso):
    return sayso.admin


async def kept(api, data):
    return await api.download(f"/files/{(await api.upload(data))['id']}")


async def send(api, model, /, *files, **body):
    model.default = says("Seen.")
    run = await api.start("Look", fileIds=[file["id"] for file in files], **body)
    assert (await run.finished())["status"] == "completed"
    return run


def image_in(part):
    return base64.b64decode(part["image_url"]["url"].partition(",")[2])


def located():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = PLACE
    return exif.tobytes()


def png_with_text(name):
    (notes := PngImagePlugin.PngInfo()).add_text(name, XMP)
    return picture(pnginfo=notes)


def png_that_claims(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + picture()[24:29]
    return picture()[:12] + header + struct.pack(">I", zlib.crc32(header)) + picture()[33:]


def jpeg_with_segment(marker):
    segment = bytes([0xFF, marker]) + struct.pack(">H", len(PLACE) + 2) + PLACE.encode()
    return picture("JPEG")[:2] + segment + picture("JPEG")[2:]


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        *((picture(kind), f"image/{kind.lower()}") for kind in ("PNG", "JPEG", "WEBP", "GIF")),
        (
            picture("GIF", save_all=True, loop=0, append_images=[Image.new("RGB", (40, 20), "red")]),
            "image/gif",
        ),
        (PDF, "application/pdf"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"><script/></svg>', "text/plain"),
        (b"<!doctype html><script></script>", "text/plain"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_the_type_comes_from_the_bytes_and_no_browser_runs_them(api, data, media_type):
    file = await api.upload(data, 'a "b"\r\n/ü.html')

    download = await api.server.request("GET", f"/api/v1/files/{file['id']}", headers=api.headers)
    shown = await api.server.request("GET", f"/api/v1/images/{file['id']}", headers=api.headers)

    assert (file["mediaType"], download.content_type, file["size"]) == (media_type, media_type, len(data))
    assert await api.download(f"/files/{file['id']}") == data
    assert (
        download.headers["Content-Disposition"]
        == "attachment; filename*=UTF-8''a%20%22b%22%0D%0A%2F%C3%BC.html"
    )
    assert download.headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in download.headers["Content-Security-Policy"]
    is_image = media_type.startswith("image/")
    assert (shown.status, file["width"]) == ((200, 40) if is_image else (404, None))


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        pytest.param(b"", (422, "invalid_request"), id="empty"),
        pytest.param(b"PK\x03\x04\x14\x00\x00\x00", (422, "unsupported_type"), id="zip"),
        pytest.param(picture("BMP"), (422, "unsupported_type"), id="bmp"),
        pytest.param(picture("JPEG")[:200], (422, "unsupported_type"), id="cut short"),
        pytest.param("Привет".encode() + b"\xe9", (422, "unsupported_type"), id="damaged UTF-8"),
        pytest.param(b"x" * (LIMIT + 1), (413, "too_large"), id="bytes"),
        *(
            pytest.param(png_that_claims(10_000, rows), (413, "too_large"), id=f"{rows // 100} megapixels")
            for rows in (5_100, 10_000, 100_000)
        ),
    ],
)
async def test_what_cannot_be_taken_is_refused_by_its_cause(api, data, problem):
    assert (await api.send("POST", "/files?filename=a.png", data)).problem == problem
    assert not [record for record in api.server.logs if "Bomb" in str(record)]


async def test_a_damaged_image_is_read_or_refused_and_never_an_internal_error(api):
    chance = random.Random(1)
    for kind in ("JPEG", "PNG", "WEBP", "GIF") * 40:
        data = bytearray(picture(kind, exif=located()))
        for _ in range(3):
            data[chance.randrange(12, min(len(data), 140))] = chance.choice((0, 1, 2, 5, 7, 12, 255))
        assert (await api.send("POST", "/files?filename=a", bytes(data))).status in (201, 413, 422), data
    assert api.server.logs


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
async def test_the_place_goes_and_the_picture_stays_upright(api, model, kind):
    file = await api.upload(original := picture(kind, exif=located(), icc_profile=b"colours"))
    await send(api, model, file)

    assert PLACE.encode() in original
    for data in (await api.download(f"/images/{file['id']}"), image_in(model.last_messages[1]["content"][1])):
        image = opened(data)
        assert PLACE.encode() not in data and not image.getexif()
        assert (image.size, image.info["icc_profile"]) == ((file["width"], file["height"]), b"colours")
    assert (file["width"], file["height"]) == (20, 40)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(picture("JPEG", xmp=XMP.encode()), id="XMP in JPEG"),
        pytest.param(picture("JPEG", comment=PLACE), id="comment in JPEG"),
        pytest.param(jpeg_with_segment(0xEB), id="content credentials in JPEG"),
        pytest.param(picture("WEBP", xmp=XMP.encode()), id="XMP in WebP"),
        pytest.param(picture("GIF", comment=PLACE), id="comment in GIF"),
        *(
            pytest.param(png_with_text(name), id=f"{name} in PNG")
            for name in ("XML:com.adobe.xmp", "exif:GPSLatitude", "Raw profile type xmp")
        ),
    ],
)
async def test_the_place_goes_wherever_a_program_has_put_it(api, data):
    assert PLACE.encode() in data and PLACE.encode() not in await kept(api, data)


@pytest.mark.parametrize(
    ("kind", "mode"), [("JPEG", "CMYK"), ("PNG", "RGBA"), ("PNG", "I;16"), ("PNG", "1"), ("GIF", "P")]
)
async def test_the_model_gets_a_smaller_copy_of_a_large_image(api, model, kind, mode):
    file = await api.upload(original := picture(kind, (7840, 400), mode))

    await send(api, model, file)

    assert opened(image_in(model.last_messages[1]["content"][1])).size == (1568, 80)
    assert await api.download(f"/files/{file['id']}") == original


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
async def test_text_is_kept_as_utf_8(api, encoding):
    assert (await kept(api, "Zoë;5 €\r\nJosé;7 €\r\n".encode(encoding))).decode() == "Zoë;5 €\nJosé;7 €\n"


async def test_the_model_gets_the_bytes_on_every_turn_and_the_journal_only_ids(api, model):
    files = [await api.upload(*one) for one in ((picture(), "a.png"), (PDF, "b.pdf"), (b"Plain", "c.txt"))]

    run = await send(api, model, *files)
    await (await run.follow_up()).finished()

    words, image, document, text = model.last_messages[1]["content"]
    assert (words["text"], image_in(image), document["file"]["filename"]) == ("Look", picture(), "b.pdf")
    assert document["file"]["file_data"].endswith(base64.b64encode(PDF).decode())
    assert "c.txt" in text["text"] and text["text"].endswith("\nPlain")
    parts = (await run.events("message"))[0]["parts"]
    assert [part["fileId"] for part in parts[1:]] == [file["id"] for file in files]
    journal = str(api.server.query("SELECT fact FROM events WHERE thread_id = ?", run.thread_id))
    assert base64.b64encode(picture()).decode() not in journal and "Plain" not in journal


async def test_a_model_without_vision_gets_a_note_also_as_a_fallback(api, model):
    file = await api.upload(picture(), "cat.png")

    await send(api, model, file, model="blind")
    model.script(fails(401))
    await send(api, model, file)

    seen = [(request["model"], "image_url" in json.dumps(request)) for request in model.requests]
    assert seen == [("blind", False), ("fake", True), ("spare", False)]
    assert "cat.png is left out" in model.last_messages[1]["content"]


async def test_a_message_takes_ten_files_and_needs_no_text(api, model):
    model.default, file = says("Seen."), await api.upload(b"text", "notes.txt")

    too_many = await api.send("POST", "/runs", {"input": "x", "fileIds": [file["id"]] * 11})
    unknown = await api.send("POST", "/runs", {"input": "x", "fileIds": ["nope"]})
    await (run := await api.start("", fileIds=[file["id"]])).finished()

    assert (too_many.problem, unknown.problem) == ((422, "invalid_request"), (404, "not_found"))
    assert (await api.get(f"/threads/{run.thread_id}"))["title"] == "notes.txt"


async def test_a_file_goes_with_its_last_thread(api, model):
    file = await api.upload(b"text")
    statuses = []

    for run in [await send(api, model, file) for _ in range(2)]:
        await api.send("DELETE", f"/threads/{run.thread_id}")
        response = await api.server.request("GET", f"/api/v1/files/{file['id']}", headers=api.headers)
        statuses.append(response.status)

    assert statuses == [200, 404]
    assert api.server.query("SELECT id FROM file_contents WHERE id = ?", file["id"]) == []


async def test_unsent_files_are_bounded_in_number_and_age_and_sent_ones_outlast_a_crash(start, model):
    sayso = await start()
    api = sayso.admin
    await send(api, model, sent := await api.upload(picture()))
    unsent = [(await api.upload(b"text"))["id"] for _ in range(52)]

    assert sayso.query("SELECT id FROM file_contents ORDER BY id") == [(sent["id"],), *zip(unsent[2:])]
    sayso.query("UPDATE files SET created_at = created_at - 25 * 3600 * 1000 WHERE id < ?", unsent[-1])
    await sayso.kill_and_restart()
    await eventually(lambda: len(sayso.query("SELECT id FROM file_contents")) == 2)
    assert await api.download(f"/images/{sent['id']}") == picture()


async def test_a_model_without_vision_is_told_of_a_tools_image(start, rogue, model):
    upstream = await rogue(tools=[tool("chart")])
    sayso = await start(mcpTools=[upstream.config()], model={"vision": False})
    image = {"type": "image", "data": base64.b64encode(picture()).decode(), "mimeType": "image/png"}

    await output_of(sayso, model, "chart", result=json.dumps({"content": [image]}))

    assert model.last_results[0].endswith("[The images are left out: this model takes none.]")

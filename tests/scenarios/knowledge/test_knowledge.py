"""Folders, uploads, `search_knowledge` and the sources of a thread."""

import json
import re

import pytest

from tests.support.api import key, key_of
from tests.support.cast import cast, delegate
from tests.support.documents import cites, endless_pdf, pdf, put, settled
from tests.support.model import call, calls, says
from tests.support.server import Server, agent_config, run_sayso, write_config

SECRET = "sk-a-key-of-the-server"
FILES = {
    "returns.md": "# Returns\n\n## Refunds\n\nA refund takes five days.\n\n## Postage\n\nWe pay shipping.",
    "care/wool.html": "<title>Wool</title><h2>Washing</h2><p>Never tumble a jumper.",
    "manual.pdf": pdf("Contents", "The kettle descales with vinegar."),
    "notes.txt": f"The walrus key is {SECRET}.",
    "endless.pdf": endless_pdf(),
    "cut.pdf": pdf("Lost")[:200],
    "huge.txt": "walrus " * 50_000,
    "slides.pptx": "walrus",
    ".hidden/plan.md": "walrus",
    "drafts/plan.md": "walrus",
    "staff/pay.md": "# Pay\n\nThe walrus bonus is paid in March.",
}
COLLECTIONS = {
    "handbook": {"folder": ".", "exclude": ["drafts/", "serve-*"], "description": "How the shop works"},
    "staff": {"folder": "staff", "tenants": ["acme"]},
    "notes": {"uploads": True, "editors": ["librarian"]},
}
PEOPLE = [key("uma", "user"), key("lib", "user", "librarian"), key("oli", "admin", tenant="other")]


class _WithVisibleData(Server):
    """The usual `.sayso` would be left out of a collection for its dot alone."""

    @property
    def database_path(self):
        return self.folder / "data" / "sayso.db"


@pytest.fixture(scope="module")
async def server(start_shared, shared_model, tmp_path_factory):
    """Its handbook is the very folder that holds its file, its `.env` and its data."""
    folder = put(tmp_path_factory.mktemp("agent"), FILES | {".env": f"OPENAI_API_KEY={SECRET}"})
    outside = put(tmp_path_factory.mktemp("outside"), {"private.md": "walrus"})
    limits = {"rescanEvery": "100ms", "readTimeout": "500ms", "maxFileBytes": 300_000, "maxUploadBytes": 2000}
    config = agent_config(
        shared_model,
        knowledge={"collections": COLLECTIONS, **limits},
        auth={"keys": PEOPLE},
        checkpoints={},
        subagents={},
    )
    (folder / "config.txt").hardlink_to(write_config(folder, config))
    (folder / "env.txt").hardlink_to(folder / ".env")
    (folder / "link.md").symlink_to(outside / "private.md")
    (folder / "elsewhere").symlink_to(outside)
    put(folder, {"data/kept.txt": "walrus"})
    return await start_shared.serve(_WithVisibleData(folder, {"SAYSO_DATA_DIR": folder / "data"}))


@pytest.fixture
def people(server):
    return [server.client(key_of(name)) for name in ("uma", "lib", "oli")]


def search(query, **more):
    return call("search_knowledge", query=query, **more)


async def results(client, model, *wanted):
    """In the order of the calls."""
    model.script(calls(*wanted), says("Done"))
    events = await (await client.start()).events()
    by_id = {one["id"]: one for one in events if one["type"] == "tool_result"}
    return [by_id[one["id"]] for one in events if one["type"] == "tool_call"]


def places(result):
    return [(one["uri"].removeprefix("knowledge://"), one["location"]) for one in result["data"]["passages"]]


async def sources(client, thread_id, *ids):
    return {one["id"]: one for one in await client.items(f"/threads/{thread_id}/sources?ids={','.join(ids)}")}


async def test_a_folder_is_searched_without_what_is_unreadable_private_or_elsewhere(server, people, model):
    uma, _, oli = people
    documents = await settled(uma, "handbook")
    assert {name: one["status"] for name, one in documents.items()} == {
        **dict.fromkeys(["returns.md", "care/wool.html", "manual.pdf", "notes.txt"], "indexed"),
        **dict.fromkeys(["endless.pdf", "cut.pdf", "huge.txt"], "failed"),
        **dict.fromkeys(["slides.pptx", "link.md", "elsewhere"], "skipped"),
    }
    for name, cause in {
        "endless.pdf": "readTimeout",
        "cut.pdf": "damaged",
        "huge.txt": "maxFileBytes",
    }.items():
        assert cause in documents[name]["fault"]
    page = await uma.get("/knowledge/handbook/documents?status=failed&limit=2")
    [last] = await uma.items(f"/knowledge/handbook/documents?status=failed&cursor={page['next']}")
    assert last["name"] == "huge.txt"

    refunds, kettle, wool, few, walrus, odd, nothing, unknown = await results(
        uma,
        model,
        search("How long do refunds take?"),
        search("descaling"),
        search("jumpers", collection="handbook"),
        search("returns shipped", limit=1),
        search("walrus"),
        search('"kettle" NEAR( * scope:x \0'),
        search("zeppelin"),
        search("walrus", collection="nope"),
    )
    assert places(refunds) == [("handbook/returns.md", "Returns › Refunds")]
    assert places(kettle) == places(odd) == [("handbook/manual.pdf", "Page 2")]
    assert places(wool) == [("handbook/care/wool.html", "Washing")]
    assert places(few) == [("handbook/returns.md", "Returns › Postage")]
    assert sorted(places(walrus)) == [("handbook/notes.txt", "Line 1"), ("staff/pay.md", "Pay")]
    assert server.query("SELECT id FROM knowledge_passages WHERE text LIKE ?", f"%{SECRET}%") == []
    assert (nothing["output"]["status"], places(nothing)) == ("succeeded", [])
    assert "are: handbook, staff, notes." in unknown["output"]["content"]
    cited = refunds["data"]["passages"][0]["sourceId"]
    assert re.search(
        rf"<(data-\w+)>\n\[\^{cited}\] .*\nA refund takes five days.\n</\1>", model.last_results[0]
    )

    walrus, staff = await results(oli, model, search("walrus"), search("walrus", collection="staff"))
    assert places(walrus) == [("handbook/notes.txt", "Line 1")]
    assert "are: handbook, notes." in staff["output"]["content"]
    described = model.offered["search_knowledge"]["description"]
    assert "handbook: How the shop works" in described and "staff" not in described
    assert [one["name"] for one in await oli.items("/knowledge")] == ["handbook", "notes"]
    assert (await oli.send("GET", "/knowledge/staff/documents")).problem == (404, "not_found")


async def test_words_are_found_in_any_script_and_a_mended_file_is_read(server, people, model):
    uma = people[0]
    wanted = {
        "Crème brûlée": "creme",
        "Зелёный чай": "ЧАЙ",
        "我们喜欢绿茶和点心": "绿茶",
        "コーヒーを飲む": "コーヒー",
        "보리차를 마신다": "보리차",
        "Painter 👩\u200d🎨 at work": "🎨",
        "Sieve of 70 µm": "μm",
        "At six o\u2019clock": "o'clock",
    }
    names = [f"Thé 茶 (copy {number})/Note.MD" for number in range(len(wanted))]
    put(server.folder, dict(zip(names, wanted, strict=True)) | {names[0]: b""})
    documents = await settled(uma, "handbook", lambda found: found.keys() >= set(names))
    assert [documents[name]["fault"] for name in names] == ["It has no text.", *[None] * 7]
    assert names[0] in [one["file"] for one in server.logged("a knowledge file cannot be read")]

    put(server.folder, {names[0]: "Crème brûlée"})
    await settled(uma, "handbook", lambda found: found[names[0]]["status"] == "indexed")
    found = await results(uma, model, *map(search, wanted.values()))
    assert [[one["snippet"] for one in result["data"]["passages"]] for result in found] == [
        [text] for text in wanted
    ]


async def test_a_long_file_is_revised_completed_and_removed(server, people):
    uma = people[0]

    def stored():
        return dict(server.query("SELECT text, id FROM knowledge_passages WHERE text LIKE 'Clause %'"))

    async def save(numbers):
        put(server.folder, {"terms.md": "".join(f"# {n}\nClause {n}\n" for n in [0, *numbers])})
        size = (server.folder / "terms.md").stat().st_size
        found = await settled(uma, "handbook", lambda found: found.get("terms.md", {}).get("size") == size)
        assert found["terms.md"]["passages"] == len(numbers) + 1
        assert stored().keys() == {f"Clause {n}" for n in [0, *numbers]}
        return stored()

    before, after = await save(range(1, 80)), await save(range(60, 150))
    assert before["Clause 70"] == after["Clause 70"]

    # What a crash between two commits leaves. Any change wakes the reader.
    server.query("DELETE FROM knowledge_passages WHERE text LIKE 'Clause 1__'")
    server.query("UPDATE knowledge_documents SET status = 'pending' WHERE name = 'terms.md'")
    assert (await people[2].send("POST", "/knowledge/notes/reindex")).status == 202
    await settled(uma, "handbook")
    assert stored().keys() == after.keys()

    (server.folder / "terms.md").unlink()
    await settled(uma, "handbook", lambda found: "terms.md" not in found)
    assert stored() == {}


async def test_a_citation_outlives_its_file_and_goes_with_its_thread(server, people, model):
    uma, lib, _ = people

    async def ask(thread_id=None):
        model.script(calls(search("opening hours")), cites("See {0}"))
        run = await uma.start(**({"threadId": thread_id} if thread_id else {}))
        [result] = await run.events("tool_result")
        return run.thread_id, result["data"]["passages"][0]["sourceId"]

    put(server.folder, {"hours.md": "Opening is at nine."})
    await settled(uma, "handbook", lambda found: "hours.md" in found)
    thread, first = await ask()
    put(server.folder, {"hours.md": "Opening is at ten."})
    await settled(uma, "handbook", lambda found: found["hours.md"]["size"] == 18)
    _, second = await ask(thread)
    (server.folder / "hours.md").unlink()
    await settled(uma, "handbook", lambda found: "hours.md" not in found)
    [gone] = await results(uma, model, search("opening hours"))
    assert places(gone) == []

    kept = await sources(uma, thread, first, second, "src_invented")
    assert {name: one["passage"] for name, one in kept.items()} == {
        first: "Opening is at nine.",
        second: "Opening is at ten.",
    }
    assert await sources(uma, gone["threadId"], first) == {}
    assert (await lib.send("GET", f"/threads/{thread}/sources?ids={first}")).problem == (404, "not_found")
    between = max(one["id"] for one in await uma.items(f"/threads/{thread}/checkpoints"))
    fork = await uma.post(f"/threads/{thread}/fork", checkpointId=between)
    await uma.send("DELETE", f"/threads/{thread}")
    assert await sources(uma, fork["id"], first, second) == {first: kept[first]}
    assert server.query("SELECT id FROM sources WHERE thread_id = ?", thread) == []
    assert server.query("SELECT result FROM calls WHERE thread_id = ?", thread) == [(None,)] * 2


async def test_subagents_and_invoke_search_too(server, people, model):
    uma = people[0]
    await settled(uma, "handbook")
    cast(
        model,
        Go=[calls(delegate("research", "Look for the kettle")), says("Done")],
        Look=[calls(search("kettle")), cites("Vinegar.{0}")],
    )
    await (run := await uma.start("Go")).finished()
    [cited] = re.findall(r"src_\w+", model.last_results[0])
    assert "vinegar" in (await sources(uma, run.thread_id, cited))[cited]["passage"]

    stored = server.query("SELECT count(*) FROM sources")
    await uma.invoke("Look")
    assert f"[^{cited}]" in model.last_results[0]
    assert server.query("SELECT count(*) FROM sources") == stored


async def test_uploads_are_a_tenants_own_and_survive_a_crash(server, people, model):
    uma, lib, oli = people

    async def upload(client, name, data=b"text", collection="notes"):
        return await client.send("POST", f"/knowledge/{collection}/documents?filename={name}", data)

    async with oli.stream("/events") as stream:
        assert (await upload(oli, "locker.md", b"The locker code is 1111.")).status == 202
        await stream.until("resource_updated", kind="index", id="notes")
    first = (await upload(lib, "locker.md", b"The locker code is 2222.")).body
    await settled(lib, "notes")
    assert (await upload(lib, "locker.md", b"The locker code is 3333.")).body["id"] == first["id"]
    await server.kill_and_restart()
    assert (await settled(uma, "notes"))["locker.md"]["uploadedBy"] == "lib"
    for client, code in ((uma, "3333"), (oli, "1111")):
        [found] = await results(client, model, search("locker"))
        assert [one["snippet"] for one in found["data"]["passages"]] == [f"The locker code is {code}."]

    own = f"/knowledge/notes/documents/{first['id']}"
    assert [
        answer.problem
        for answer in (
            await upload(uma, "a.md"),
            await upload(lib, "a.docx"),
            await upload(lib, "a%00.md"),
            await upload(lib, "a.md", b"x" * 300_001),
            await upload(lib, "a.md", b"x" * 1990),
            await upload(oli, "a.md", collection="handbook"),
            await uma.send("DELETE", own),
            await oli.send("DELETE", own),
        )
    ] == [
        (403, "missing_role"),
        (422, "unsupported_type"),
        (422, "invalid_request"),
        (413, "too_large"),
        (409, "collection_full"),
        (409, "folder_collection"),
        (403, "missing_role"),
        (404, "not_found"),
    ]
    assert (await lib.send("DELETE", own)).status == 204
    assert places((await results(uma, model, search("locker")))[0]) == []
    assert len(server.query("SELECT document_id FROM knowledge_uploads")) == 1


async def test_a_single_run_indexes_and_finds_by_meaning_and_check_names_faults(tmp_path, model, endpoint):
    files = {"a.md": "Walk the dog.", "b.md": "Wash the car.", "c.md": "An unspeakable word.", "d.md": " "}
    put(tmp_path / "docs", files)
    knowledge = {"collections": {"docs": {"folder": "docs"}}}
    path = write_config(tmp_path, agent_config(model, knowledge=knowledge, embeddings=endpoint.config()))
    request = json.dumps({"messages": [{"role": "user", "content": "Go"}]})

    async def run(*queries):
        model.script(calls(*map(search, queries)), says("Done"))
        finished = await run_sayso("run", "--config", path, stdin=request, cwd=tmp_path)
        assert finished.code == 0, finished.stderr
        return [re.findall(r"knowledge://docs/(\S+)", result) for result in model.last_results]

    assert await run("puppy", "word") == [["a.md"], ["c.md"]]

    put(tmp_path / "docs", {"b.md": "Wash the car.\n\n# Weather\n\nExpect rain."})
    endpoint.passages.clear()
    assert await run("drizzle") == [["b.md"]]
    assert not any("dog" in text for _, text in endpoint.passages)

    model.default = says("Hello")
    checked = await run_sayso("check", "--json", cwd=tmp_path)
    [check] = (one for one in json.loads(checked.stdout)["checks"] if one["subject"] == "knowledge docs")
    assert check["detail"] == "1 of 4 documents cannot be read.\n  d.md: It has no text."

    endpoint.is_down = True
    assert await run("dog") == [["a.md"]]
    assert "by keyword only" in model.last_results[0]

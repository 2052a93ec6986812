"""Search by meaning, through an endpoint and with the real local model."""

import asyncio
import signal
from urllib.parse import quote

import psutil

from tests.support.api import key, key_of
from tests.support.embeddings import KEY, hub_environment
from tests.support.model import says
from tests.support.needs import unavailable
from tests.support.rewinds import Talk
from tests.support.server import agent_config, write_config
from tests.support.waiting import eventually

_VECTORS_WITHOUT_ENTRY = (
    "SELECT thread_id, seq FROM search_vectors EXCEPT SELECT thread_id, seq FROM search_entries"
)
AUTH = {"keys": [key("uma", "user"), key("uli", "user")]}


async def said(api, text, **body):
    run = await api.start(text, **body)
    assert (await run.finished())["status"] == "completed"
    return run.thread_id


async def once_indexed(api, words):
    async with asyncio.timeout(150):
        while (found := await api.get(f"/threads/search?q={quote(words)}"))["indexing"]:
            await asyncio.sleep(0.05)
    return found


def ids(found):
    return [one["id"] for one in found["items"]]


async def test_an_endpoint_that_stalls_refuses_fails_or_changes_holds_nothing_up(start, model, endpoint):
    sayso, model.default = await start(auth=AUTH, embeddings=endpoint.config()), says("Ok")
    api = sayso.client(key_of("uma"))
    dog = await said(api, "Notes")
    await said(api, "Nothing yet. " * 100 + "The dog barks.", threadId=dog)
    both = await said(api, "A puppy")
    refused = await said(api, "Something unspeakable")
    await said(sayso.client(key_of("uli")), "My dog")

    found = await once_indexed(api, "puppy")
    assert (ids(found), found["mode"]) == ([both, dog], "keyword and meaning")
    assert found["items"][1]["match"]["snippet"][0]["text"].endswith("The dog barks.")
    assert ids(await once_indexed(api, "unspeakable")) == [refused]
    if sayso.is_on_postgres:
        not_created = "SELECT name FROM pg_available_extensions WHERE installed_version IS NULL"
        assert ("vector",) not in sayso.query(not_created)

    endpoint.answers.clear()
    car = await said(api, "The car goes slowly")
    await eventually(lambda: endpoint.held)
    rain = await said(api, "Some rain")
    found = await api.get("/threads/search?q=puppy")
    assert (ids(found), found["indexing"]) == ([both, dog], True)

    await sayso.stop(signal.SIGKILL)
    write_config(sayso.folder, agent_config(model, auth=AUTH, embeddings=endpoint.config("other")))
    endpoint.answers.set()
    await sayso.start()
    assert [ids(await once_indexed(api, words)) for words in ("automobile", "drizzle", "puppy")] == [
        [car],
        [rain],
        [both, dog],
    ]
    assert sayso.query("SELECT DISTINCT space FROM search_vectors") == [("other 3",)]

    await api.send("DELETE", f"/threads/{dog}")
    assert ids(await once_indexed(api, "puppy")) == [both]
    assert sayso.query("SELECT id FROM search_vectors WHERE thread_id = ?", dog) == []

    endpoint.is_down = True
    late = await said(api, "Another puppy")
    found = await once_indexed(api, "puppy")
    assert (set(ids(found)), found["mode"]) == ({both, late}, "keyword only")
    [warning] = await eventually(lambda: sayso.logged("search index is behind"))
    assert "401" in str(warning) and KEY not in sayso.stderr


async def test_with_the_real_model_a_query_that_shares_no_word_finds_its_thread(start, model):
    sayso, model.default = await start(hub_environment(), embeddings={}, checkpoints={}), says("Ok")
    asked = {
        "sick puppy": "My dog keeps vomiting and will not eat",
        "money back": "Please refund this purchase to my credit card",
        "postgres outage": "Our database server crashed last night",
    }
    threads = [await said(sayso.admin, text) for text in asked.values()]

    found = [await once_indexed(sayso.admin, words) for words in asked]

    if found[0]["mode"] == "keyword only":
        unavailable(f"needs the default embedding model: {sayso.logged('search index is behind')}")
    assert list(map(ids, found)) == [[thread] for thread in threads]
    assert ids(await once_indexed(sayso.admin, "medieval tapestry")) == []

    talk = Talk(sayso.admin, model)
    await talk.turn("Water the plants")
    before_the_flight = await talk.turn("Book me a flight to Lisbon")
    assert ids(await once_indexed(sayso.admin, "airplane tickets")) == [talk.id]
    await talk.rewind(before_the_flight)
    await sayso.admin.send("DELETE", f"/threads/{threads[0]}")
    for words in ("airplane tickets", "sick puppy"):
        assert (await once_indexed(sayso.admin, words))["items"] == []
    assert sayso.query(_VECTORS_WITHOUT_ENTRY) == []

    [worker] = psutil.Process(sayso.process.pid).children()
    await sayso.stop(signal.SIGKILL)
    await eventually(lambda: _has_ended(worker))


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

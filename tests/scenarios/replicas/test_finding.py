"""Search, knowledge and memory, when the replica that is asked is not the one that does the chores."""

import asyncio
import signal
from urllib.parse import quote

import pytest

from tests.support.api import key, key_of
from tests.support.documents import put, settled
from tests.support.model import call, calls, says
from tests.support.needs import unavailable
from tests.support.remembering import (
    Held,
    memory_config,
    padded,
    say,
    until_cycle,
    until_noted,
)
from tests.support.replicas import Replicas
from tests.support.rewinds import Talk
from tests.support.server import agent_config
from tests.support.waiting import eventually, until

pytestmark = pytest.mark.postgresql_only


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    return put(tmp_path_factory.mktemp("documents"), {"pets.md": "Walk the dog."})


@pytest.fixture(scope="module")
async def replicas(tmp_path_factory, postgres, shared_model, endpoint, scribe, documents):
    """Their role owns the database, but may create no extension."""
    postgres.query("postgres", "CREATE ROLE plain LOGIN")
    database = postgres.empty_database("OWNER plain")
    collections = {"docs": {"folder": str(documents)}, "notes": {"uploads": True}}
    config = agent_config(
        shared_model,
        storage={"url": postgres.url(database).replace("sayso@", "plain@"), "lease": "2s"},
        embeddings=endpoint.config(),
        knowledge={"collections": collections, "rescanEvery": "1h"},
        memory=memory_config(scribe, observeTokens=500, recallTopK=0),
        auth={"keys": [key(name, "user", "admin") for name in ("uma", "uli", "mia", "max")]},
    )
    replicas = Replicas(tmp_path_factory.mktemp("replicas"), postgres, config, database)
    try:
        yield await replicas.add(2)
    finally:
        await replicas.close()


def clients(replicas, name):
    """The leader's comes first."""
    serving = replicas.query("SELECT id FROM replicas WHERE serving_since IS NOT NULL ORDER BY serving_since")
    return [replicas.with_process(process)[0].client(key_of(name)) for (process,) in serving]


async def found(api, words):
    answer = await until(
        lambda: api.get(f"/threads/search?q={quote(words)}"), lambda one: not one["indexing"]
    )
    assert answer["mode"] == "keyword and meaning"
    return [one["id"] for one in answer["items"]]


async def passages(replica, model, query):
    """Through /invoke, which runs where it is asked."""
    model.script(calls(call("search_knowledge", query=query)), says("Done"))
    await replica.client(key_of("uma")).invoke("Go")
    return model.last_results[0]


async def ready(api):
    listed = await until(
        lambda: api.items("/knowledge"), lambda all_: {one["status"] for one in all_} == {"ready"}
    )
    return {one["name"]: (one["passages"], one["embedded"], one["fault"]) for one in listed}


async def test_each_finds_at_once_what_the_other_has_written(replicas, model):
    leader, other = clients(replicas, "uli")
    for number in range(6):
        writer = (leader, other)[number % 2]
        talk = await say(Talk(writer, model), f"Word{number}x")
        answers = [api.items(f"/threads/search?q=word{number}x") for api in (leader, other) * 2]
        assert [[one["id"] for one in items] for items in await asyncio.gather(*answers)] == [[talk.id]] * 4

    await leader.send("DELETE", f"/threads/{talk.id}")
    assert await other.items("/threads/search?q=word5x") == []
    assert not any(one.logged("index is behind") for one in replicas)


async def test_uploads_and_rescans_reach_the_leader_and_its_findings_the_others(replicas, model, documents):
    leader, other = clients(replicas, "uma")
    assert await ready(other) == {"docs": (1, 1, None), "notes": (0, 0, None)}

    await other.send("POST", "/knowledge/notes/documents?filename=cars.md", b"Wash the car.")
    await settled(other, "notes")
    put(documents, {"weather.md": "Expect rain.", f"{'/'.join(['d' * 250] * 12)}/deep.md": "Too deep."})
    await other.send("POST", "/knowledge/docs/reindex")
    listed = await settled(other, "docs", lambda found: len(found) == 3)

    assert ["path is over" in one["fault"] for one in listed.values() if one["fault"]] == [True]
    assert await ready(other) == await ready(leader) == {"docs": (2, 2, None), "notes": (1, 1, None)}
    assert "Wash the car." in await passages(replicas[1], model, "automobile")


async def test_meaning_is_found_without_pgvector_and_with_it_once_it_is_installed(replicas, postgres, model):
    leader, other = clients(replicas, "uma")
    dog, car = [(await say(Talk(leader, model), text)).id for text in ("The dog barks", "My car")]
    await ready(other)

    async def answers():
        return await found(other, "puppy"), "Walk the dog." in await passages(replicas[1], model, "puppy")

    assert [one["pgvector"] for one in replicas[1].logged("search by meaning")] == [False]
    assert await answers() == ([dog], True)

    if not postgres.query("postgres", "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
        unavailable("needs a PostgreSQL with pgvector")
    replicas.query("CREATE SCHEMA extras; GRANT USAGE ON SCHEMA extras TO plain")
    replicas.query("CREATE EXTENSION vector SCHEMA extras")
    # Sketches in memory would still lead to the vectors, but not under other ids.
    replicas.query("UPDATE search_vectors SET id = -id")
    assert await answers() == ([dog], True)
    assert await found(other, "automobile") == [car]
    await leader.send("DELETE", f"/threads/{dog}")
    assert await found(other, "puppy") == []


async def test_a_turn_waits_for_the_cycle_of_another_replica_which_a_start_leaves_alone(
    replicas, model, scribe
):
    leader, other = clients(replicas, "mia")
    held, asked = Held(scribe), len(scribe.requests)
    talk = await say(Talk(other, model), padded("fact:oak", 300))
    await held.asked.wait()
    await say(talk, padded("Second", 220))
    await replicas[1].stop()
    await replicas[1].start()

    model.script(says("Ok"))
    run = await other.start(padded("Third", 200), threadId=talk.id)
    await until(lambda: other.get(f"/threads/{talk.id}/memory"), lambda meters: meters["messageTokens"] > 700)
    await asyncio.sleep(0.3)
    assert (len(scribe.requests), len(model.requests)) == (asked + 1, 2)
    held.released.set()
    await run.finished()

    assert "Noted fact:oak" in str(model.last_messages)
    assert sum("fact:oak" in str(one) for one in scribe.requests) == 1
    assert "failed" not in str((await leader.get(f"/threads/{talk.id}/memory"))["cycles"])
    await eventually(lambda: not replicas.query("SELECT id FROM memory_marks WHERE due_at IS NOT NULL"))


async def test_the_chores_go_on_when_the_leader_freezes_and_when_it_leads_again(replicas, model, scribe):
    first, second = clients(replicas, "max")
    held = Held(scribe)
    talk = await say(Talk(second, model), padded("fact:elm"))
    await held.asked.wait()

    async def chores_are_done(api, name):
        await api.send("POST", f"/knowledge/notes/documents?filename={name}.md", name.encode())
        assert (await settled(api, "notes"))[f"{name}.md"]["status"] == "indexed"
        assert all(count == embedded for count, embedded, _ in (await ready(api)).values())
        return await say(Talk(api, model), padded(f"fact:{name} rain"))

    replicas[0].process.send_signal(signal.SIGSTOP)
    assert "stopped" in (await until_cycle(second, talk.id, status="failed"))["error"]
    [note] = (await until_noted(second, "Noted fact:elm")).values()
    await second.send("PATCH", f"/memory/notes/{note['id']}", {"text": "Corrected"})
    ash = await chores_are_done(second, "ash")
    await until_noted(second, "Corrected", "Noted fact:ash")

    held.released.set()
    replicas[0].process.send_signal(signal.SIGCONT)
    await eventually(lambda: len(clients(replicas, "max")) == 2)
    await replicas[1].stop()
    yew = await chores_are_done(first, "yew")
    await until_noted(first, "Corrected", "Noted fact:ash", "Noted fact:yew")
    assert set(await found(first, "drizzle")) == {ash.id, yew.id}

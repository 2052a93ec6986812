"""What each release has stored opens, whole, in this version. `record.py` adds a release."""

import json
import sqlite3
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from sayso.store.direct import connected_to
from sayso.store.location import Location
from sayso.store.migrations import migrate, schema_of
from sayso.store.prepared import run_sql
from tests.support import databases
from tests.support.api import Run, key_of
from tests.support.cast import answer
from tests.support.model import call, calls, completes, says
from tests.support.releases import AUDIT_KEY, RELEASES, TOOLS, configure
from tests.support.rewinds import Talk, put, texts_in
from tests.support.rogue import Rogue
from tests.support.schedules import WallClock
from tests.support.server import SAYSO_ON_A_SET_CLOCK, Server, run_sayso
from tests.support.waiting import until

RECORDED = sorted(path.parent for path in RELEASES.glob("*/database.sql"))


def copy_to_postgres(file, url):
    """In the schema of that release, so that the server has PostgreSQL's own migrations to do."""
    from sayso.store.postgres.moving import copy_into

    with connected_to(Location(file)) as source, connected_to(Location(file, url)) as target:
        run_sql(target, "BEGIN")
        migrate(target, until=schema_of(source))
        copy_into(source, target)
        run_sql(target, "COMMIT")


@pytest.fixture(scope="module", params=RECORDED, ids=lambda release: release.name)
async def upgraded(request, start_shared, shared_model, postgres, tmp_path_factory):
    """This version on that data, a minute after the recording, so that nothing in it has expired."""
    release, folder = request.param, tmp_path_factory.mktemp("upgraded")
    known = json.loads((release / "setting.json").read_text())
    server = Server(folder, {"SAYSO_AUDIT_KEY": AUDIT_KEY}, SAYSO_ON_A_SET_CLOCK)
    server.database_path.parent.mkdir(mode=0o700)
    with closing(sqlite3.connect(server.database_path)) as database:
        database.executescript((release / "database.sql").read_text("utf-8"))
    if postgres:
        databases.give(folder, postgres, postgres.empty_database())
        copy_to_postgres(server.database_path, databases.url_for(folder))
    configure(folder, known["agent"], shared_model, shop := Rogue(folder, tools=TOOLS))
    put(folder, {"workspace/acme/ana/a.txt": "two\n"})
    WallClock(folder).set(known["time"])
    await start_shared.serve(server)

    ana, then = server.client(key_of("ana")), json.loads((release / "answers.json").read_text())
    # A new way of reading, or other secrets, has documents read again after the start.
    for path in (one for one in then if "/documents?" in one):
        await until(
            partial(ana.get, path), lambda page: all(one["status"] != "pending" for one in page["items"])
        )
    now = {path: await ana.get(path) for path in then}
    return SimpleNamespace(server=server, ana=ana, shop=shop, known=known, then=then, now=now)


@pytest.fixture
def shop(upgraded):
    upgraded.shop.forget()
    return upgraded.shop


def without_additions(now, then):
    """A later version may add fields, and nothing else."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_additions(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


async def run_of(upgraded, name):
    state = await upgraded.ana.get(f"/runs/{upgraded.known[name]}")
    return Run(upgraded.ana, state["id"], state["threadId"])


def test_every_list_and_history_reads_as_it_did(upgraded):
    for path, then in upgraded.then.items():
        assert without_additions(upgraded.now[path], then) == then, path


async def test_its_key_its_upload_and_its_indexes_still_serve(upgraded):
    ana, talked = upgraded.ana, upgraded.known["conversation"]
    assert (await upgraded.server.client(upgraded.known["key"]).get("/me"))["user"] == "di"
    assert await ana.download(f"/files/{talked['file']}") == "Grüße, 世界".encode()
    assert talked["thread"] in str(await ana.items("/threads/search?q=walrus"))


async def test_a_run_that_waited_for_a_second_vote_pays_once_and_the_chain_goes_on(upgraded, model, shop):
    paying, server = await run_of(upgraded, "paying"), upgraded.server
    model.script(says("Paid."), says("Next."))
    approval = await paying.approval()
    assert (await server.client(key_of("bo")).approve(approval))["status"] == "pending"
    await server.client(key_of("root")).approve(approval)

    assert (await paying.finished())["output"] == "Paid."
    assert (await (await run_of(upgraded, "queued")).finished())["output"] == "Next."
    assert [one["params"]["arguments"] for one in shop.received("tools/call")] == [{"order": 3, "cents": 900}]
    verified = await run_sayso("activity", "verify", cwd=server.folder, env=server.env)
    assert verified.code == 0, verified.stdout + verified.stderr


async def test_a_history_that_a_client_held_is_resumed_and_its_call_runs_once(upgraded, model, shop):
    model.default = says("Voided.")
    for _ in range(2):
        resumed = await upgraded.ana.invoke(upgraded.known["invoke"])
        assert [output["content"] for output in resumed.outputs] == ["void ran"]
    assert shop.calls == ["void"]


async def test_a_question_that_waited_is_answered(upgraded, model):
    model.script(says("Blue and small."), completes('{"passed": true, "reason": "It is known."}'))
    assert (await answer(asking := await run_of(upgraded, "asking"), text="Small")).status == 200
    assert (await asking.finished())["output"] == "Blue and small."
    assert (await upgraded.ana.get(f"/threads/{asking.thread_id}/goal"))["status"] == "done"


async def test_a_compacted_thread_goes_on_under_its_grant_and_its_rules(upgraded, model, shop):
    steps = (call("refund", order=1, cents=5), call("ship", order=1), call("search_knowledge", query="days"))
    model.script(calls(*steps), says("Ok"))
    run = await upgraded.ana.start("Again", threadId=upgraded.known["conversation"]["thread"])
    assert (await run.finished())["status"] == "completed"
    _, shipped, found = model.last_results
    assert shop.calls == ["refund"] and "already_done" in shipped and "takes five days" in found
    assert "Noted fact:tusk" in str(model.last_messages) and "Name: Ana" in str(model.last_messages)


async def test_a_checkpoint_brings_its_files_back(upgraded, model):
    files = upgraded.known["files"]
    await Talk(upgraded.ana, model, files["thread"]).rewind(files["checkpoint"], what="files")
    assert texts_in(upgraded.server.folder / "workspace" / "acme" / "ana") == {"a.txt": "one\n"}

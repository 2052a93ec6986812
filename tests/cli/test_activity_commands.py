"""`sayso activity` against a real server."""

import asyncio
import csv
import json
import shutil

import pytest

from tests.support.model import call, calls, says
from tests.support.rogue import Rogue, tool
from tests.support.server import SAYSO, clean_environment, run_sayso

FORMULA = "=HYPERLINK(1)\x1b[2Jé"
WRONG = '{"content":[],"structuredContent":{"n":"x"}}'


@pytest.fixture(scope="module")
async def busy(start_shared, shared_model, tmp_path_factory):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    upstream = Rogue(tmp_path_factory.mktemp("upstream"), tools=[tool("act", outputSchema=schema)])
    server = await start_shared(mcpTools=[upstream.config()], safety={"outputValidation": {"mode": "strict"}})
    shared_model.reset()
    shared_model.script(calls(call("act", result=WRONG), call(FORMULA)), says("Ok"))
    await (await server.admin.start()).finished()
    return server


async def activity(server, *arguments):
    finished = await run_sayso("activity", *arguments, cwd=server.folder)
    assert finished.code == 0 and "\x1b" not in finished.stdout, finished
    return finished.stdout


async def test_list_show_and_summary(busy):
    [blocked] = json.loads(
        await activity(busy, "list", "--type", "policy_decision", "--since", "1h", "--json")
    )

    assert blocked["id"] in await activity(busy, "list")
    assert await activity(busy, "list", "--until", "2020-01-01") == ""
    shown = await activity(busy, "show", blocked["id"])
    assert all(part in shown for part in ("blocked", "strict", "act", '$.n is not of type "integer"'))
    summary = await activity(busy, "summary", "--status", "blocked")
    assert summary.splitlines()[1].split()[:5] == ["1", "policy_decision", "blocked", "rogue", "act"]
    refused = await run_sayso("activity", "list", "--since", "yesterday", cwd=busy.folder)
    assert refused.code == 2 and "an age such as 2h" in refused.stderr


async def test_exports_hold_every_record_as_text(busy, tmp_path):
    records = await busy.admin.items("/activity?order=asc")

    lines = await activity(busy, "export")
    await activity(busy, "export", "--format", "csv", "--output", tmp_path / "log.csv")
    again = await run_sayso("activity", "export", "--output", tmp_path / "log.csv", cwd=busy.folder)

    assert [json.loads(line) for line in lines.splitlines()] == records
    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["id"], list(row)) for row in rows] == [(one["id"], list(one)) for one in records]
    assert "'=HYPERLINK(1)\\u001b[2Jé" in [row["tool"] for row in rows]
    assert again.code == 2 and "exists already" in again.stderr


async def test_watch_prints_only_what_is_new(busy, model):
    pipe = asyncio.subprocess.PIPE
    watcher = await asyncio.create_subprocess_exec(
        *(*SAYSO, "activity", "watch", "--tool", "act", "--json"),
        stdout=pipe,
        stderr=pipe,
        env=clean_environment(),
        cwd=busy.folder,
    )
    try:
        assert b"Watching" in await asyncio.wait_for(watcher.stderr.readline(), 30)
        model.script(calls(call("act", order=9)), says("Ok"))
        await (await busy.admin.start()).finished()

        assert json.loads(await asyncio.wait_for(watcher.stdout.readline(), 30))["args"] == {"order": 9}
    finally:
        watcher.kill()
        await watcher.wait()


async def test_verify_prints_the_head_and_names_an_altered_record(busy, tmp_path):
    newest, victim = await busy.admin.items("/activity?limit=2")
    head = f"{newest['seq']}:{newest['hash']}"
    assert head in await activity(busy, "verify", "--head", head)

    copy = tmp_path / "a copy?"
    copy.mkdir()
    assert (await run_sayso("backup", copy / "sayso.db", cwd=busy.folder)).code == 0
    keyless = await run_sayso("activity", "verify", env={"SAYSO_DATA_DIR": copy}, cwd=tmp_path)
    assert keyless.code == 2 and "SAYSO_AUDIT_KEY" in keyless.stderr
    shutil.copy(busy.folder / ".sayso" / "audit.key", copy)
    assert (await run_sayso("activity", "verify", env={"SAYSO_DATA_DIR": copy}, cwd=tmp_path)).code == 0

    busy.query("UPDATE activity SET actor = 'somebody else' WHERE id = ?", victim["id"])
    broken = await run_sayso("activity", "verify", cwd=busy.folder)
    assert broken.code == 1 and victim["id"] in broken.stdout

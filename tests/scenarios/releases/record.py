"""Records what this version stores, for every later one to open. Run it once for each release:

    python -m tests.scenarios.releases.record

The new folder has the agent's file, its database as SQL, what the server answered about it, and the public
names. A folder that has been released is never changed.
"""

import asyncio
import json
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sayso import __version__
from tests.support.api import Run, key, key_of
from tests.support.cast import answer, delegate, open_question
from tests.support.documents import cites, settled
from tests.support.model import FakeModel, Stream, call, calls, completes, delta, fails, says
from tests.support.public_names import public_names
from tests.support.releases import AUDIT_KEY, RELEASES, TOOLS, configure
from tests.support.remembering import takes_notes, until_noted
from tests.support.rewinds import WRITERS, Talk, shell, write
from tests.support.rogue import Rogue
from tests.support.schedules import FAR_OFF
from tests.support.server import Server, run_sayso
from tests.support.waiting import until

RULES = [
    *({"tool": name, "action": "allow"} for name in WRITERS),
    {"tool": "refund", "action": "ask", "resource": "args.order"},
    {"name": "large", "tool": "refund", "when": "args.cents > 500", "action": "ask", "quorum": 2},
    {"tool": "ship", "action": "allow", "resource": "args.order", "once": "24h"},
    {"tool": "void", "action": "ask"},
]
AGENT = {
    "systemPrompt": "Be brief.",
    "agent": {"maxSteps": 20},
    "auth": {"keys": [key("ana", "user"), key("bo", "approver"), key("root", "admin")]},
    "safety": {"approval": {"rules": RULES}, "compaction": {"keepRecentMessages": 1}},
    "workspace": {"root": "workspace", "sandbox": "none"},
    "knowledge": {"collections": {"notes": {"uploads": True}}},
    **{name: {} for name in ("askUser", "tasks", "modes", "goals", "checkpoints", "schedules", "memory")},
    "subagents": {"helper": {"description": "Helps."}},
}
LISTS = (
    *("/threads", "/runs", "/approvals", "/calls", "/grants", "/questions", "/schedules", "/activity"),
    *("/memory/notes", "/knowledge/notes/documents"),
)
OF_A_THREAD = ("history?limit=500", "checkpoints", "changes", "sources", "processes")


async def hold_a_conversation(ana, bo, model):
    root, document = ana.server.client(key_of("root")), b"# Returns\n\nA refund takes five days."
    await root.send("POST", "/knowledge/notes/documents?filename=returns.md", document)
    await settled(ana, "notes")
    file = await ana.upload("Grüße, 世界".encode(), "note.txt")
    tasks = [{"content": "Pay", "activeForm": "Paying", "status": "completed"}]
    model.script(
        Stream([delta(reasoning_content="A refund."), *calls(call("task_write", tasks=tasks)).pieces]),
        calls(delegate("helper", "Ship order 1")), calls(call("ship", order=1)), says("Shipped."),
        calls(call("refund", '{"order": 12345678901234567890, "cents": 7.10}'), call("void", order=1)),
        calls(call("update_working_memory", content="Name: Ana")),
        calls(call("search_knowledge", query="refund")), cites("Five days {0}"),
    )  # fmt: skip
    run = await ana.start("Refund the walrus, fact:tusk", fileIds=[file["id"]])
    waiting = {one["tool"]: one for one in await until(run.approvals, lambda found: len(found) == 2)}
    await bo.approve(waiting["refund"], args={"order": 1, "cents": 70}, remember=True)
    await bo.deny(waiting["void"], reason="Not this one.")
    assert (await run.finished())["status"] == "completed"

    model.script(takes_notes)
    await ana.post(f"/threads/{run.thread_id}/memory/observe")
    await until_noted(ana, "Noted fact:tusk")
    model.default = completes("A refund was paid.")
    await Run(ana, (await ana.post(f"/threads/{run.thread_id}/compact"))["id"], run.thread_id).finished()
    model.default = None
    return {"thread": run.thread_id, "file": file["id"]}


async def change_files(ana, model):
    talk = Talk(ana, model)
    await talk.turn("Write", write("a.txt", "one\n"))
    checkpoint = await talk.turn("Change", shell("echo two | tee a.txt"))
    await talk.rewind(await talk.turn("Regret"), what="conversation")
    return {"thread": talk.id, "checkpoint": checkpoint}


async def go_wrong(ana, model):
    model.script(calls(call("ship", order=2, exit=True)), fails(400, "Too long."))
    await (await ana.start("Ship order 2")).until("failed")


async def leave_waiting(ana, bo, model):
    model.script(calls(call("ask_user", question="Which colour?")), calls(call("ask_user", question="Size?")))
    asking = await ana.start("Ask me", mode="plan", goal={"objective": "The colour is known"})
    await open_question(asking)
    await answer(asking, text="Blue")
    await until(lambda: ana.items("/questions"), lambda found: len(found) == 2)
    await asking.until("waiting")

    model.script(calls(call("refund", order=3, cents=900)))
    paying = await ana.start("Refund order 3")
    await bo.approve(await paying.approval())
    queued = await paying.follow_up()

    model.script(calls(call("void", order=4)))
    paused = await ana.invoke("Void order 4")
    return {"asking": asking.id, "paying": paying.id, "queued": queued.id, "invoke": paused.approved()}


async def answers_of(ana):
    paths = [f"{path}?limit=100" for path in LISTS] + ["/memory/profile"]
    paths += [f"/threads/{one['id']}/{part}" for one in await ana.items("/threads") for part in OF_A_THREAD]
    return {path: await ana.get(path) for path in paths}


def dump(path):
    """The full-text tables are left to their triggers."""
    with closing(sqlite3.connect(path)) as database:
        kinds = {name: kind for _, name, kind, *_ in database.execute("PRAGMA main.table_list")}
        made = database.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
        made = {name: sql for name, sql in made if kinds.get(name) != "shadow" and name != "sqlite_sequence"}
        yield from (f"{' '.join(sql.split())};" for sql in made.values())
        for table in (name for name in made if kinds.get(name) == "table"):
            columns = [f'quote("{row[1]}")' for row in database.execute(f"PRAGMA table_info({table})")]
            for row in database.execute(f"SELECT {', '.join(columns)} FROM {table}"):
                yield f"INSERT INTO {table} VALUES({','.join(row)});"


async def record(folder, release):
    model = await FakeModel().start()
    configure(folder, AGENT, model, Rogue(folder, tools=TOOLS))
    server = Server(folder, {"SAYSO_AUDIT_KEY": AUDIT_KEY})
    try:
        await server.start()
        ana, bo = server.client(key_of("ana")), server.client(key_of("bo"))
        made = await run_sayso(
            "keys", "create", "--user", "di", "--tenant", "acme", cwd=folder, env=server.env
        )
        await ana.post("/schedules", prompt="Remind me", cron=FAR_OFF)
        known = {
            "key": made.stdout.strip(),
            "conversation": await hold_a_conversation(ana, bo, model),
            "files": await change_files(ana, model),
        }
        await go_wrong(ana, model)
        known |= await leave_waiting(ana, bo, model)
        answers = await answers_of(ana)
        assert model.refusals == []
    finally:
        await server.stop()
        await model.stop()

    known |= {"time": f"{datetime.now(UTC) + timedelta(minutes=1):%Y-%m-%dT%H:%M:%S}", "agent": AGENT}
    lines = (
        f"{json.dumps(path)}: {json.dumps(body, separators=(',', ':'))}" for path, body in answers.items()
    )
    release.mkdir()
    (release / "setting.json").write_text(json.dumps(known, indent=2) + "\n")
    (release / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    (release / "names.txt").write_text("\n".join(public_names()) + "\n")
    (release / "database.sql").write_text("\n".join(["BEGIN;", *dump(server.database_path), "COMMIT;\n"]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(record(Path(scratch), RELEASES / __version__))

"""A commit that lands although its connection broke, and that is therefore reported as failed."""

import asyncio

import pytest

from tests.support.api import Run
from tests.support.commands import sh, start_calls
from tests.support.model import call, calls, says
from tests.support.replicas import SLOW_COMMITS, slow_commits_of
from tests.support.rewinds import Talk, allowing_writes, texts_in, write
from tests.support.waiting import eventually, until

pytestmark = pytest.mark.postgresql_only


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
async def server_and_cable(start_shared_replicas, shared_shop, root):
    workspace = {"root": str(root), "sandbox": "none", "scope": "thread"}
    replicas = await start_shared_replicas(
        0, workspace=workspace, safety=allowing_writes(), mcpTools=[shared_shop.config()]
    )
    return await replicas.add_behind_a_cable()


async def with_a_lost_answer(server_and_cable, table, act, when="true"):
    server, cable = server_and_cable
    server.query(slow_commits_of(table, when))
    acting = asyncio.ensure_future(act)
    await eventually(lambda: server.query(SLOW_COMMITS))
    cable.cut()
    cable.mend()
    server.query("DROP FUNCTION linger CASCADE")
    return await acting


async def test_a_rewind_that_sends_its_message_again_does_so_once(server_and_cable, model, shop):
    server, _ = server_and_cable
    checkpoint = await (talk := Talk(server.admin, model)).turn("Void order 7", write("a.txt", "x"))
    model.script(calls(call("void", order=7)), says("Done."))

    answer = await with_a_lost_answer(server_and_cable, "runs", talk.ask_to_rewind(checkpoint, resend=True))

    statuses = "SELECT status FROM runs WHERE thread_id = ?"
    await eventually(lambda: set(server.query(statuses, talk.id)) == {("completed",)})
    assert (answer.status, len(server.query(statuses, talk.id)), shop.orders("void")) == (200, 2, [7])


async def test_a_rewind_that_was_refused_does_not_block_its_thread(server_and_cable, model, root):
    server, _ = server_and_cable
    checkpoint = await (talk := Talk(server.admin, model)).turn("Write", write("kept.txt", "x"))

    answer = await with_a_lost_answer(server_and_cable, "restores", talk.ask_to_rewind(checkpoint))

    assert answer.problem == (503, "store_unavailable")
    await eventually(lambda: server.query("SELECT id FROM restores") == [])
    await talk.turn("Still there?")
    assert any(name.endswith("kept.txt") for name in texts_in(root))


async def test_a_command_that_was_not_started_is_not_left_running(server_and_cable, model):
    server, _ = server_and_cable
    starting = start_calls(server.admin, model, sh("sleep 60", background=True))

    run = await with_a_lost_answer(server_and_cable, "processes", starting)

    assert [one["code"] for one in await run.outputs()] == ["not_started"]
    assert server.query("SELECT status FROM processes") == [("failed",)]


@pytest.mark.parametrize(
    ("fact", "step", "executed", "statuses"),
    [
        ("run_started", [7], [7], ["succeeded"]),
        ("tool_started", [6], [], ["error"]),
        ("model_replied", [8, 9], [8, 9], ["succeeded"] * 2),
        ("tool_result", [7], [7], ["succeeded"]),
    ],
)
async def test_facts_that_share_a_doubtful_commit_are_in_the_journal_once(
    server_and_cable, model, shop, fact, step, executed, statuses
):
    server, _ = server_and_cable
    model.script(calls(*(call("void", order=order) for order in step)), says("Done."))
    starting = server.admin.send("POST", "/runs", {"input": "Void them"})

    await with_a_lost_answer(server_and_cable, "events", starting, f"strpos(NEW.fact, '\"{fact}\"') > 0")

    async def latest_run():
        return (await server.admin.items("/runs?limit=1"))[0]

    row = await until(latest_run, lambda row: row["status"] == "completed" and len(model.requests) == 2)
    events = await Run(server.admin, row["id"], row["threadId"]).events()
    kinds = [event["type"] for event in events]
    assert [kinds.count(kind) for kind in ("run_started", "message", "tool_call")] == [1, 3, len(step)]
    assert [one["output"]["status"] for one in events if one["type"] == "tool_result"] == statuses
    assert sorted(shop.orders("void")) == executed


async def test_a_step_takes_one_commit_before_its_call_and_one_after(start_replicas, model, shop):
    [server] = await start_replicas(1, mcpTools=[shop.config()])
    model.script(calls(call("lookup", order=1)), calls(call("lookup", order=2)), says("Done."))

    await (await server.admin.start()).finished()

    by_commit = "SELECT string_agg(fact::json ->> 'type', ' ' ORDER BY seq) FROM events GROUP BY xmin::text"
    step = ["model_replied usage_updated tool_call tool_started", "tool_result"]
    assert [facts for (facts,) in server.query(f"{by_commit} ORDER BY min(seq)")] == [
        "run_started user_spoke",
        *step * 2,
        "model_replied usage_updated final",
    ]

"""The typed client, against a real server."""

import asyncio
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import get_args

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

import sayso
from sayso import ApiError, Client, ConfigError, UnreachableError, types
from sayso.client import connection
from tests.support.model import HANG, Stream, call, calls, fails, says, text
from tests.support.server import gated
from tests.support.waiting import eventually, free_port

KEY = "the-admin-key"


async def listed(items):
    return [item async for item in items]


@pytest.fixture(scope="module")
async def server(start_shared, shared_shop):
    return await start_shared(
        {"SAYSO_ADMIN_KEY": KEY},
        mcpTools=[shared_shop.config()],
        safety=gated("refund") | {"onUnknown": "pause"},
        askUser={},
        subagents={"clerk": {"description": "Refunds.", "tools": ["refund"]}},
    )


@pytest.fixture
async def client(server):
    async with Client(server.url + "/", KEY) as client:
        yield client


async def held_refund(client, model):
    model.script(calls(call("refund", '{"order":17,"seconds":0.001}')), says("Over."))
    run = await client.runs.wait((await client.runs.start("Refund")).id)
    assert run.status == "waiting"
    return run, await anext(client.approvals.list(run_id=run.id, decidable=True))


async def test_a_stream_gives_each_event_once_across_a_crash(server, client, model, shop):
    run, approval = await held_refund(client, model)
    assert approval.args["seconds"] == Decimal("0.001")
    events = []
    async for event in client.runs.events(run.id):
        events.append(event)
        if isinstance(event, types.RunPausedEvent):
            await server.stop(9)
            restart = asyncio.create_task(approve_after_restart(server, approval))
    await restart

    numbers = [event.seq for event in events if hasattr(event, "seq")]
    assert numbers == sorted(set(numbers)) and len(shop.refunds) == 1
    stored = await listed(client.runs.events(run.id))
    assert stored == [event for event in events if hasattr(event, "seq")]
    assert isinstance(stored[-1], types.FinalEvent) and stored[-1].content == "Over."
    assert await listed(client.runs.events(run.id, after=stored[-1].seq)) == []


async def approve_after_restart(server, approval):
    await server.start()
    await server.admin.decide({"id": approval.id})


async def test_approving_a_record_holds_only_for_the_arguments_that_it_shows(client, model, shop):
    run, approval = await held_refund(client, model)
    stale = types.Approval(
        **{name: getattr(approval, name) for name in approval.__struct_fields__} | {"input_hash": "0"}
    )
    with pytest.raises(ApiError, match="HTTP 409 stale_input"):
        await client.approvals.approve(stale)

    await client.approvals.approve(
        approval, args={"order": 18, "seconds": Decimal("0.002")}, remember="thread"
    )

    assert (await client.runs.wait(run.id)).status == "completed"
    assert (await client.approvals.get(approval.id)).status == "consumed"
    [sent] = await listed(client.calls.list(run_id=run.id))
    assert sent.args["seconds"] == Decimal("0.002") and shop.refunds == [18]
    assert (await client.grants.revoke((await anext(client.grants.list())).id)).revoked_at
    soon = datetime.now(UTC) + timedelta(hours=1)
    [record] = await listed(client.activity.list(type="tool_call", run_id=run.id, until=soon))
    assert await client.activity.get(record.id) == record
    assert await listed(client.activity.list(since=soon)) == []


@pytest.mark.parametrize("how", ["deny", "revoke", "cancel", "steer"])
async def test_each_way_to_say_no_runs_nothing(client, model, shop, how):
    run, approval = await held_refund(client, model)

    if how in ("deny", "revoke"):
        await getattr(client.approvals, how)(approval, reason="Not today.")
    else:
        await getattr(client.runs, how)(run.id, *(["Leave it."] if how == "steer" else []))

    assert (await client.runs.wait(run.id)).status == ("cancelled" if how == "cancel" else "completed")
    assert shop.refunds == []


async def test_waiting_stops_at_each_question_and_at_a_subagents_approval(client, model, shop):
    ask = call("ask_user", question="Which?", options=[{"label": "A17"}, {"label": "B2"}])
    model.script(
        calls(ask),
        calls(call("subagent", agentType="clerk", task="Refund A17")),
        calls(call("refund", order=17)),
        says("Child is done."),
        says("Over."),
    )
    run = await client.runs.wait((await client.runs.start("Go")).id)
    question = await client.questions.get((await anext(client.questions.list(run_id=run.id))).id)
    assert isinstance(question.ask, types.QuestionAsk)

    await client.questions.answer(question, selected=["A17"])
    assert (await client.runs.wait(run.id)).status == "waiting"
    await client.approvals.approve(await anext(client.approvals.list(run_id=run.id, status="pending")))

    assert (await client.runs.wait(run.id)).output == "Over."
    assert len(await listed(client.runs.list(parent_run_id=run.id))) == len(shop.refunds) == 1


async def test_waiting_stops_at_an_unknown_outcome_until_it_is_resolved(client, model, shop):
    model.script(calls(call("refund", order=17, crash=True)), says("Over."))
    run = await client.runs.wait((await client.runs.start("Go")).id)
    await client.approvals.approve(await anext(client.approvals.list(run_id=run.id)))
    run = await client.runs.wait(run.id)
    [unknown] = await listed(client.calls.list(status="outcome_unknown", run_id=run.id))

    await client.calls.resolve(unknown.id, "did_not_happen", note="Looked.")

    assert (run.status, (await client.runs.wait(run.id)).output) == ("waiting", "Over.")


async def test_threads_files_and_pages(client, model, monkeypatch):
    monkeypatch.setattr(connection, "_PAGE_SIZE", 2)
    upload = await client.files.upload("é & a.txt", "Grüße".encode())
    assert (upload.filename, await client.files.download(upload.id)) == ("é & a.txt", "Grüße".encode())
    model.script(*[fails(503)] * 3)
    first = await client.runs.start("Read", file_ids=[upload.id], idempotency_key="once")
    assert await client.runs.start("Read", file_ids=[upload.id], idempotency_key="once") == first
    assert (await client.runs.result(first.id)).error and "Grüße" in str(model.last_messages)
    model.script(says("Read."), Stream([text("And"), HANG]))
    again = await client.runs.result((await client.runs.retry(first.id)).id)
    last = await client.runs.start("More", thread_id=first.thread_id)
    async for event in client.threads.events(first.thread_id):
        if isinstance(event, types.ContentDeltaEvent):
            break
    await client.threads.stop(first.thread_id)

    runs = await listed(client.runs.list(thread_id=first.thread_id))
    assert [(one.id, one.status) for one in runs] == [
        (last.id, "cancelled"),
        (again.id, "completed"),
        (first.id, "failed"),
    ]
    await client.threads.update(first.thread_id, title="Kept", pinned=True)
    assert await listed(client.threads.list(pinned=True)) == [await client.threads.get(first.thread_id)]
    assert (await client.request("GET", f"/threads/{first.thread_id}/history", query={"limit": 1}))["events"]
    await client.threads.delete(first.thread_id)
    with pytest.raises(ApiError, match="404 not_found"):
        await listed(client.threads.events(first.thread_id))
    await eventually(lambda: model.abandoned)


@pytest.mark.sqlite_only("stores nothing")
async def test_faults_name_their_cause(server, monkeypatch):
    monkeypatch.delenv("SAYSO_KEY", raising=False)
    with pytest.raises(ConfigError, match="set SAYSO_KEY"):
        Client(server.url)
    with pytest.raises(ConfigError, match="absolute http or https URL"):
        Client("localhost:3000", KEY)
    async with Client(server.url, "not-the-key") as client:
        with pytest.raises(ApiError, match="401 unauthenticated"):
            await client.runs.start("Go")
        with pytest.raises(ValueError, match="is no id"):
            await client.threads.delete("..")
    async with Client(f"http://127.0.0.1:{free_port()}", KEY, timeout=0.2) as client:
        with pytest.raises(UnreachableError, match="Is Sayso running there"):
            await client.runs.wait("run_1")


@pytest.mark.sqlite_only("stores nothing")
async def test_a_newer_servers_event_passes_and_a_redirect_is_not_followed():
    async def answer(request):
        if request.path.endswith("/events"):
            return web.Response(text='id: 1\nevent: new\ndata: {"type":"new","x":1}\n\n')
        raise web.HTTPTemporaryRedirect("/api/v1/threads/t/events")

    (app := web.Application()).router.add_get("/{path:.*}", answer)
    async with TestServer(app) as other, Client(str(other.make_url("/api/v1")), KEY) as client:
        events = client.threads.events("t")
        assert await anext(events) == types.UnknownEvent("new", {"type": "new", "x": 1})
        await events.aclose()
        with pytest.raises(ApiError, match=r"not Sayso's.*HTTP 307"):
            await client.threads.get("t")


@pytest.mark.sqlite_only("stores nothing")
def test_every_public_name_exists_and_every_event_has_one():
    assert all(getattr(module, name) for module in (sayso, types) for name in module.__all__)
    assert {event.__name__ for event in get_args(types.Event)} <= set(types.__all__)

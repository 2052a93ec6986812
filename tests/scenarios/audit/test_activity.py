"""The activity log and the metrics: what is recorded, and who may read it."""

import asyncio

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import key, key_of
from tests.support.model import call, calls, says
from tests.support.server import gated
from tests.support.waiting import eventually

PEOPLE = [
    key("ana", "user"),
    key("bo", "approver"),
    key("cy", "user"),
    key("audrey", "auditor"),
    key("eve", "admin", tenant="other"),
]


@pytest.fixture(scope="module")
async def desk(start_shared, shared_shop):
    never = {"name": "never", "tool": "void", "when": "args.order == 13", "action": "deny"}
    return await start_shared(
        mcpTools=[shared_shop.config()], safety=gated("refund", rules=[never]), auth={"keys": PEOPLE}
    )


def as_(server, user):
    return server.client(key_of(user))


async def run_of(server, model, user, *wanted):
    model.script(calls(*wanted), says("Ok"))
    return await as_(server, user).start()


async def story_of(server, run):
    await run.finished()
    return await as_(server, "audrey").items(f"/activity?runId={run.id}&order=asc")


def outline(records):
    return [(record["type"], record["status"]) for record in records]


async def test_an_edited_and_approved_call_is_on_record_with_who_decided(desk, model, shop):
    run = await run_of(desk, model, "ana", call("refund", order=1))
    approval = await run.approval()
    await as_(desk, "bo").approve(approval, args={"order": 2})

    *changes, ran = await story_of(desk, run)

    assert shop.refunds == [2]
    assert {kind for kind, _ in outline(changes)} == {"approval"}
    assert [one["status"] for one in changes] == ["pending", "edited", "approved", "consumed"]
    assert (
        ran.items()
        >= {
            "type": "tool_call",
            "status": "succeeded",
            "tenant": "acme",
            "user": "ana",
            "tool": "refund",
            "args": {"order": 2},
            "originalArgs": {"order": 1},
            "approvalId": approval["id"],
            "decidedBy": ["bo"],
        }.items()
    )
    assert ran["configHash"] and ran["hash"] and ran["durationMs"] is not None
    assert await as_(desk, "ana").get(f"/activity/{ran['id']}") == ran


async def test_calls_that_never_ran_are_on_record(desk, model, shop):
    run = await run_of(desk, model, "ana", call("void", order=13), call("nonsense"), call("refund", order=3))
    await as_(desk, "bo").deny(await run.approval(), reason="wrong customer")

    story = await story_of(desk, run)

    assert shop.ledger == []
    assert sorted((one["tool"], one["status"]) for one in story if one["type"] == "tool_call") == [
        ("nonsense", "error"),
        ("refund", "denied"),
        ("void", "denied"),
    ]
    assert [one["rule"] for one in story if one["type"] == "policy_decision"] == ["never"]
    assert ("denied", ["bo"], "wrong customer") in [
        (one["status"], one["decidedBy"], one["reason"]) for one in story
    ]


async def test_a_call_whose_record_cannot_be_written_does_not_run(desk, model, shop):
    run = await run_of(desk, model, "ana", call("refund", order=4))
    approval = await run.approval()
    desk.query("ALTER TABLE activity RENAME TO away")
    try:
        refused = await as_(desk, "bo").decide(approval)
    finally:
        desk.query("ALTER TABLE away RENAME TO activity")

    assert refused.problem == (503, "store_unavailable")
    assert (await run.approval())["decisions"] == [] and shop.refunds == []
    await run.cancel()


async def test_users_see_their_own_and_nobody_another_tenants(desk, model):
    [record] = await story_of(desk, await run_of(desk, model, "cy", call("lookup", order=5)))

    assert record in await as_(desk, "cy").items("/activity")
    for other in ("ana", "eve"):
        assert record not in await as_(desk, other).items("/activity")
        assert await as_(desk, other).items("/activity?user=cy") == []
        assert await as_(desk, other).items(f"/activity/summary?runId={record['runId']}") == []
        assert (await as_(desk, other).send("GET", f"/activity/{record['id']}")).status == 404


async def test_filters_and_pages_agree_with_the_whole_list(desk, model):
    for order in range(4):
        await story_of(desk, await run_of(desk, model, "ana", call("lookup", order=order)))
        await asyncio.sleep(0.002)
    auditor = as_(desk, "audrey")
    whole = await auditor.items("/activity?limit=1000")
    newest, middle = whole[0], whole[2]["at"]
    expectations = {
        "tool=lookup&user=ana": lambda one: (one["tool"], one["user"]) == ("lookup", "ana"),
        "type=tool_call&status=succeeded": lambda one: outline([one]) == [("tool_call", "succeeded")],
        f"server={newest['server']}&since={middle}": lambda one: one["at"] >= middle,
        f"until={middle}": lambda one: one["at"] < middle,
    }

    for query, belongs in expectations.items():
        page = await auditor.get(f"/activity?{query}&limit=2")
        found = page["items"]
        while page["next"]:
            page = await auditor.get(f"/activity?{query}&limit=2&cursor={page['next']}")
            found += page["items"]
        assert found == [one for one in whole if belongs(one)] != []
    for query in ("type=calls", "since=yesterday", "cursor=x", "limit=0"):
        assert (await auditor.send("GET", f"/activity?{query}")).problem == (422, "invalid_request")


async def test_refused_credentials_and_servers_are_recorded_and_no_secret_is(desk, model):
    assert (await desk.client("a-wrong-key-of-some-length").send("GET", "/runs")).status == 401
    [record] = await story_of(desk, await run_of(desk, model, "ana", call("lookup", note=key_of("bo"))))

    [refusal] = await desk.admin.items("/activity?type=auth")
    assert refusal["status"] == "refused" and "/api/v1/runs" in refusal["reason"]
    assert outline(await desk.admin.items("/activity?type=server")) == [("server", "connected")]
    stored = str(desk.query("SELECT * FROM activity"))
    assert record["id"] in stored and "a-wrong-key" not in stored and key_of("bo") not in stored


async def test_metrics_count_what_happened(start, model, shop):
    server = await start(mcpTools=[shop.config()], safety=gated("refund"), auth={"keys": PEOPLE})
    run = await run_of(
        server, model, "ana", call("lookup", order=1), call("refund", order=1), call("made_up")
    )
    await as_(server, "bo").approve(await run.approval())
    await run.finished()

    page = await (await server.request("GET", "/metrics", headers=server.admin.headers)).text()

    def total(name, **labels):
        samples = (sample for family in text_string_to_metric_families(page) for sample in family.samples)
        return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())

    assert total("sayso_runs_total", status="completed") == 1
    assert (total("sayso_tokens_total", direction="input"), total("sayso_tokens_total")) == (20, 24)
    assert [total("sayso_tool_calls_total", verdict=one) for one in ("allow", "ask", "invalid")] == [1, 1, 1]
    assert total("sayso_approval_wait_seconds_count", status="approved") == 1
    assert total("sayso_tool_duration_seconds_count") == total("sayso_model_duration_seconds_count") == 2
    assert "made_up" not in page and "acme" not in page
    assert (await server.request("GET", "/metrics")).status == 401
    assert (await server.request("GET", "/metrics", headers=as_(server, "eve").headers)).status == 403


async def test_old_records_are_pruned(start, model, shop):
    server = await start(mcpTools=[shop.config()], storage={"activityRetention": "1s"})
    model.script(calls(call("lookup", order=1)), says("Ok"))
    await (await server.admin.start()).finished()

    await eventually(lambda: server.query("SELECT base_seq FROM chains") == [(2,)])
    assert await server.admin.items("/activity") == []

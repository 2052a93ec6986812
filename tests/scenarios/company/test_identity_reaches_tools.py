import asyncio
import json

import pytest

from tests.support.api import key, key_of
from tests.support.gateway import HttpPeer
from tests.support.issuer import Issuer
from tests.support.model import Stream, call, calls, delta, fails, says
from tests.support.rest import order, outcome, schema

KEYS = [
    key("site", "service", "user", "approver"),
    key("kiosk", "service", "customer"),
    key("uma", "user"),
    key("lea", "user", "approver", "lead"),
    key("cora", "customer", "lead"),
    key("aud", "auditor"),
]


@pytest.fixture(scope="module")
async def desk(start_shared, shared_api, tracker):
    headers = {"X-User": "{{user}}", "X-Tenant": "{{tenant}}", "X-Fixed": "always"}
    inputs = {**schema(order="string", customerId="string"), "additionalProperties": True}
    shop = {"description": "Acts.", "method": "POST", "headers": headers, "inputSchema": inputs}
    bound = {**shop, "url": f"{shared_api.url}/{{customerId}}", "bind": {"customerId": "user"}}
    return await start_shared(
        mcpTools=[
            {
                "name": "tracker",
                "transport": "http",
                "url": tracker.url,
                "headers": headers,
                "bind": {"author": "user"},
            }
        ],
        httpTools=[
            *({"name": name, **bound} for name in ("pay", "refund", "later")),
            {**shop, "name": "ship", "url": shared_api.url, "bind": {"region": "context.region"}},
            {**shop, "name": "greet", "url": shared_api.url, "headers": {"X-Name": "to {{context.name}}."}},
        ],
        auth={"keys": KEYS},
        askUser={},
        safety={
            "approval": {
                "rules": [
                    *({"tool": name, "action": "allow"} for name in ("pay", "ship", "greet")),
                    {"tool": "pay", "when": 'args.customerId == "barred"', "action": "deny"},
                    {"tool": "deploy", "action": "ask", "selfApproval": False},
                    {"tool": "later", "action": "ask", "background": True},
                ]
            }
        },
    )


@pytest.fixture
def person(desk, tracker):
    tracker.reset()
    return lambda name: desk.client(key_of(name))


def for_user(name, *roles):
    return {"onBehalfOf": {"user": name, **({"roles": roles} if roles else {})}}


async def test_a_model_that_names_another_customer_still_acts_as_its_own_caller(
    desk, person, api, model, tracker
):
    uma = person("uma")
    await outcome(uma, call("pay", order="A", customerId="lea", CustomerID="lea", **{"customerId[]": "lea"}))
    await outcome(uma, call("file_issue", title="Hi", author="lea"))
    await uma.invoke(json.dumps([call("pay", order="A", customerId="lea")]))
    peer = await HttpPeer(desk, key_of("uma")).start()
    await peer.call("file_issue", title="Hi", author="lea")

    assert [(one.target, one.json) for one in api.seen] == [("/uma", {"order": "A"})] * 2
    assert [one["author"] for one in tracker.ledger()] == ["uma"] * 2
    listed = json.dumps(
        [model.offered["pay"], model.offered["file_issue"], (await peer.ask("tools/list"))["tools"][:5]]
    )
    assert "title" in listed and "author" not in listed and "customerId" not in listed


async def test_policy_and_the_approver_see_the_bound_value_and_no_edit_changes_it(person, api):
    barred = await outcome(person("site"), call("pay", order="A", customerId="uma"), **for_user("barred"))
    assert barred["denied_reason"] == "policy_deny"

    run, lea = await order(person("uma"), call("refund", order="A", customerId="lea")), person("lea")
    approval = await run.approval()
    assert approval["args"] == {"order": "A", "customerId": "uma"}
    edit = {"inputHash": approval["inputHash"]}
    assert (await lea.decide(approval, args={"order": "A", "customerId": "lea"}, **edit)).problem == (
        422,
        "bound_argument",
    )
    for _as_a_client_that_retries in range(2):
        await lea.approve(approval, args={"order": "B"}, **edit)
    await run.finished()
    assert [(one.target, one.json) for one in api.seen] == [("/uma", {"order": "B"})]


async def test_a_call_that_an_approver_resumes_on_invoke_is_still_its_askers(person, api):
    paused = await person("uma").invoke(json.dumps([call("refund", order="A")]))
    await person("lea").invoke(paused.approved())
    assert [(one.target, one.headers["X-User"]) for one in api.seen] == [("/uma", "uma")]


async def test_with_fifty_callers_at_once_no_call_carries_anothers_headers(person, api, tracker):
    users = [f"user-{number}" for number in range(50)]

    async def act(user):
        wanted = (call("file_issue", title=user), call("file_issue", title=user), call("pay", order=user))
        run = await order(person("site"), *wanted, **for_user(user))
        await run.finished()
        return run.id

    run_ids = dict(zip(users, await asyncio.gather(*map(act, users)), strict=True))

    assert sorted((one.json["order"], one.headers["X-User"], one.target[1:]) for one in api.seen) == sorted(
        (user,) * 3 for user in users
    )
    ledger = tracker.ledger()
    assert sorted(one["title"] for one in ledger) == sorted(users * 2)
    for one in ledger:
        user, headers = one["title"], one["headers"]
        assert (one["author"], headers["x-user"], headers["x-tenant"], headers["x-fixed"]) == (
            user,
            user,
            "acme",
            "always",
        )
        assert one["caller"] == {"user": user, "tenant": "acme", "runId": run_ids[user]}
    sessions = {(one["headers"]["mcp-session-id"], one["title"]) for one in ledger}
    assert len(sessions) == len({session for session, _ in sessions}) == 50


@pytest.mark.parametrize(
    ("tool", "context", "code"),
    [
        ("ship", {}, "bind_failed"),
        ("ship", {"region": None}, "bind_failed"),
        ("greet", {}, "invalid_header"),
        ("greet", {"name": None}, "invalid_header"),
        ("greet", {"name": {"first": "Ana"}}, "invalid_header"),
        ("greet", {"name": "a\r\nX-User: root"}, "invalid_header"),
        ("greet", {"name": "Zoë"}, "invalid_header"),
    ],
)
async def test_a_value_that_cannot_be_had_or_sent_stops_the_call(person, api, tool, context, code):
    assert (await outcome(person("site"), call(tool, region="eu"), context=context))["code"] == code
    assert api.seen == []


async def test_a_service_acts_for_a_user_and_the_record_names_both(person, api, tracker):
    site = person("site")
    run = await order(
        site, call("ship"), call("deploy", service="web"), context={"region": "eu"}, **for_user("nia")
    )
    approval = await run.approval()
    assert (approval["requestedBy"], approval["via"]) == ("nia", "service:site")
    assert (await site.decide(approval)).problem == (403, "not_entitled")
    await person("lea").approve(approval)
    await run.finished()

    assert [one.json for one in api.seen] == [{"region": "eu"}]
    assert tracker.ledger()[0]["caller"] == {
        "user": "nia",
        "tenant": "acme",
        "runId": run.id,
        "approvedBy": ["lea"],
    }
    records = await person("aud").items(f"/activity?runId={run.id}")
    assert {(one["user"], one["via"]) for one in records} == {("nia", "service:site")}


async def test_a_service_goes_on_speaking_for_the_user_of_its_run_and_of_no_other(person, api):
    kiosk = person("kiosk")
    run = await order(kiosk, call("ask_user", question="Which?"), **for_user("nia"))
    await run.until("waiting")
    await kiosk.post(f"/runs/{run.id}/answer", text="That one")
    await run.finished()
    assert (await run.steer("Thanks"))["user"] == "nia"

    in_thread = {"input": "Hi", "threadId": run.thread_id}
    assert (await kiosk.send("POST", "/runs", in_thread)).problem == (403, "not_owner")
    assert (await kiosk.send("POST", "/runs", in_thread | for_user("omar"))).problem == (404, "not_found")
    assert (await person("site").send("GET", f"/runs/{run.id}")).problem == (404, "not_found")


@pytest.mark.parametrize(
    ("sender", "body", "problem"),
    [
        ("uma", for_user("lea"), (403, "missing_role")),
        ("cora", for_user("lea"), (403, "missing_role")),
        ("site", for_user("nia", "admin"), (403, "missing_role")),
        ("kiosk", for_user("nia", "user"), (403, "missing_role")),
        ("site", for_user("anonymous"), (422, "invalid_request")),
        ("site", for_user("a\nb"), (422, "invalid_request")),
        ("site", {"onBehalfOf": {"user": "nia", "tenant": "other"}}, (422, "invalid_request")),
        ("cora", {"context": {"region": "eu"}}, (403, "missing_role")),
        ("cora", {"mode": "build"}, (403, "missing_role")),
    ],
)
async def test_nobody_hands_out_more_than_they_have(person, sender, body, problem):
    assert (await person(sender).send("POST", "/runs", {"input": "Hi", **body})).problem == problem


async def test_a_customer_sees_text_and_the_state_of_requests_and_approves_nothing(desk, person, api, model):
    cora, lea = person("cora"), person("lea")
    api.replies(text="SECRET result")
    acting = calls(
        call("refund", order="SECRET order"), call("later", order="SECRET too"), preface="One moment."
    )
    model.script(Stream([delta(reasoning_content="SECRET thought"), *acting.pieces]), says("Refunded."))

    async with cora.stream("/events") as overview:
        run = await cora.start("Refund it")
        async with cora.stream(f"/threads/{run.thread_id}/events") as live:
            for _ in range(2):
                asked = await live.until("tool_approval_requested")
                approval = {"id": asked["approvalId"]}
                assert (await cora.decide(approval)).problem == (403, "missing_role")
            for approval in sorted(
                await lea.items(f"/approvals?runId={run.id}"), key=lambda one: one["tool"], reverse=True
            ):
                await lea.approve(approval, reason="SECRET remark")
                await live.until("final")
        await overview.until("final", content="Heard")
    model.script(fails(400, "SECRET of the provider"))
    failed = await run.follow_up()
    await failed.finished()

    history = await cora.get(f"/threads/{run.thread_id}/history")
    seen = [
        overview.seen,
        live.seen,
        history,
        await run.events(),
        await cora.items("/runs"),
        await cora.items("/threads"),
    ]
    assert "SECRET" not in json.dumps(seen) and len(api.seen) == 2
    texts = [part["text"] for one in history["events"] if one["type"] == "message" for part in one["parts"]]
    assert texts == ["Refund it", "One moment.", "Refunded.", "Heard", "And now?"]
    assert {one["status"] for one in live.seen if one["type"] == "tool_approval_resolved"} == {"approved"}

    [child] = [
        one["runId"] for one in await lea.items(f"/approvals?runId={run.id}") if one["tool"] == "later"
    ]
    assert (await cora.send("GET", f"/runs/{child}")).status == 404
    call_id = api.seen[0].headers["Idempotency-Key"]
    closed = (
        f"/calls/{call_id}/output",
        "/calls",
        "/activity",
        "/approvals",
        "/tools",
        "/threads/search?q=SECRET",
    )
    assert {(await cora.send("GET", path)).status for path in closed} == {403}
    for path in ("/invoke", "/mcp"):
        assert (await desk.request("POST", path, headers=cora.headers)).status == 403
    assert (await person("kiosk").send("GET", f"/runs/{run.id}")).status == 404


@pytest.mark.parametrize("is_gone", [True, False])
async def test_a_session_that_its_server_has_lost_ends_without_a_warning(start, rogue, is_gone):
    server = await rogue("http", deleteStatus=404)
    sayso = await start(mcpTools=[server.config()])
    if is_gone:
        await server.stop()

    await sayso.stop()

    assert len(server.received("DELETE")) == (0 if is_gone else 1)
    assert "termination" not in sayso.stderr


async def test_staff_and_customers_come_from_issuers_of_their_own(start, issuer):
    shoppers = await Issuer().start()
    limited = {"issuer": shoppers.url, "audience": "shop", "tenant": "acme", "roles": ["customer"]}
    sayso = await start(
        auth={"oidc": [{**limited, "rolesClaim": "realm.roles"}, issuer.config(userPrefix="staff:")]}
    )

    async def me(token):
        answer = await sayso.client(token).send("GET", "/me")
        return answer.body if answer.status == 200 else answer.status

    try:
        claiming = shoppers.token(aud="shop", org="other", realm={"roles": ["admin", "customer"]})
        assert await me(claiming) == {"user": "olga", "tenant": "acme", "roles": ["customer"]}
        assert await me(shoppers.token(iss=issuer.url)) == await me(shoppers.token()) == 401
        assert await me(shoppers.token(aud="shop", sub="staff:olga", realm={"roles": ["customer"]})) == 401
    finally:
        await shoppers.stop()
    assert await me(issuer.token()) == {"user": "staff:olga", "tenant": "acme", "roles": ["user"]}
    assert (await sayso.get("/.well-known/oauth-protected-resource/mcp"))[1]["authorization_servers"] == [
        issuer.url
    ]
    assert not sayso.logged("userPrefix")

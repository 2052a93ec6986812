"""Who is asking: keys, tokens, roles and tenants."""

import asyncio
import base64
import hmac
import json
import re
import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.api import key, key_of
from tests.support.cast import until_listed
from tests.support.commands import sh
from tests.support.issuer import Issuer
from tests.support.model import call, calls, says
from tests.support.pictures import picture
from tests.support.remembering import memory_config
from tests.support.schedules import FAR_OFF
from tests.support.server import gated
from tests.support.stream import user

EVERY_ROLE = ("user", "approver", "auditor", "admin")
PEOPLE = [
    key("uma", "user"),
    key("uli", "user"),
    key("abe", "approver"),
    key("aud", "auditor"),
    key("ada", "admin"),
    key("bot", "mcp"),
    # The same name in another tenant is another person.
    {**key("uma", *EVERY_ROLE, tenant="other"), "key": key_of("stranger")},
]


@pytest.fixture(scope="module")
async def issuer():
    yield (issuer := await Issuer().start())
    await issuer.stop()


@pytest.fixture(scope="module")
async def sayso(start_shared, shared_shop, issuer, scribe):
    oidc = {"issuer": issuer.url, "audience": "sayso", "tenantClaim": "org", "rolesClaim": "realm.roles"}
    return await start_shared(
        mcpTools=[shared_shop.config()],
        safety=gated("refund"),
        auth={"keys": PEOPLE, "oidc": {**oidc, "algorithms": ["RS256", "ES256"]}},
        server={"heartbeat": "200ms"},
        workspace={"sandbox": "none"},
        askUser={},
        goals={},
        memory=memory_config(scribe),
        knowledge={"collections": {"notes": {"uploads": True, "editors": ["user"]}}},
        schedules={},
    )


@pytest.fixture
def person(sayso):
    return lambda name: sayso.client(key_of(name))


@pytest.fixture
async def operations(sayso):
    """Every method and path of the API, from its own document."""
    _, document = await sayso.get("/openapi.json")
    found = [
        (method.upper(), path.removeprefix("/api/v1"))
        for path, item in document["paths"].items()
        for method in item
    ]
    assert len(found) >= 20
    return found


async def waiting_run(client, model, order=7):
    model.script(calls(call("refund", order=order)))
    run = await client.start()
    return run, await run.approval()


async def test_the_openapi_document_is_whole(sayso):
    response = await sayso.request("GET", "/openapi.json")
    document = await response.json()

    references = set(re.findall(r'"#/components/schemas/([^"]+)"', await response.text()))
    assert references <= set(document["components"]["schemas"]) and "Approval" in references
    assert all(path.startswith("/api/v1/") for path in document["paths"])
    assert "inputHash" in document["components"]["schemas"]["NewDecision"]["properties"]


@pytest.mark.parametrize(
    "credential", [None, "Bearer", "Bearer wrong-key", "Bearer sayso_wrong", f"Basic {key_of('ada')}"]
)
async def test_every_route_needs_a_credential(sayso, operations, credential):
    headers = {"Authorization": credential} if credential else {}

    for method, path in [*((method, f"/api/v1{path}") for method, path in operations), ("POST", "/invoke")]:
        response = await sayso.request(method, re.sub(r"{\w+}", "x", path), headers=headers)
        assert (response.status, (await response.json())["code"]) == (401, "unauthenticated"), (method, path)
        assert response.headers["WWW-Authenticate"] == "Bearer"
    assert (await sayso.get("/ready"))[0] == 200


async def ids_of_work(client, model):
    """A thread with a process, a checkpoint and an open question."""
    model.script(calls(sh("true", background=True)), calls(call("ask_user", question="Which?")))
    run = await client.start()
    await client.approve(await run.approval())
    [question] = await until_listed(client, "/questions?status=pending")
    thread = f"/threads/{run.thread_id}"
    [process] = await until_listed(client, f"{thread}/processes")
    [checkpoint] = await until_listed(client, f"{thread}/checkpoints")
    ids = {"question_id": question["id"], "process_id": process["id"], "checkpoint_id": checkpoint["id"]}
    return ids | {"thread_id": run.thread_id, "run_id": run.id}


async def ids_of_what_is_kept(client, model):
    """A note, a document and a schedule, beside a profile note."""
    model.script(says("Noted."))
    await (run := await client.start("fact:private")).finished()
    await client.post(f"/threads/{run.thread_id}/memory/observe")
    [note] = await until_listed(client, "/memory/notes")
    await client.send("PUT", "/memory/profile", {"content": "fact:private", "version": 0})
    document = await client.send("POST", "/knowledge/notes/documents?filename=private.md", b"Text")
    schedule = await client.post("/schedules", prompt="fact:private", cron=FAR_OFF)
    return {"note_id": note["id"], "document_id": document.body["id"], "schedule_id": schedule["id"]}


async def test_no_route_gives_or_changes_anything_of_another_tenants(person, model, shop, operations):
    uma, stranger = person("uma"), person("stranger")
    async with stranger.stream("/events") as overheard:
        done, record = await waiting_run(uma, model, order=1)
        model.script(says("Done."))
        await uma.approve(record, remember=True)
        await done.finished()
        run, record = await waiting_run(uma, model)
        file = await uma.upload(picture(), "cat.png")
        queued = await uma.start("Later", threadId=run.thread_id, fileIds=[file["id"]])
        work, kept = await ids_of_work(uma, model), await ids_of_what_is_kept(uma, model)
        own, _ = await waiting_run(stranger, model)
        await overheard.until("run_paused", runId=own.id)
    ids = {"run_id": run.id, "thread_id": run.thread_id, "approval_id": record["id"]}
    ids |= {"file_id": file["id"], **kept}
    ids |= {
        "call_id": (await uma.items("/calls"))[0]["id"],
        "grant_id": (await uma.items("/grants"))[0]["id"],
        "activity_id": (await uma.items("/activity"))[0]["id"],
    }
    ids |= {"any_id": ids["call_id"], "chat_id": run.thread_id}
    secrets = [*ids.values(), *work.values(), done.id, queued.id, "acme", "private"]
    lists = ("/runs", "/threads", "/approvals", "/calls", "/grants", "/questions", "/schedules")
    lists += ("/memory/notes", "/memory/profile")
    before = [await uma.get(path) for path in lists]
    seen = [json.dumps(overheard.seen)]

    for method, template in operations:
        if template.startswith(("/triggers/", "/slack/")):
            answer = await stranger.send(method, template.format(name="alert"))
            assert answer.problem == (401, "unauthenticated")
            continue
        # A route with a new kind of id fails here until the test makes one of those too.
        is_of_work = re.search("question|answer|process|checkpoint", template)
        template = template.replace("{collection}", "notes")
        path = template.format(**ids | (work if is_of_work else {}), tool_name="refund", server_name="shop")
        if template == "/tools/{tool_name}/check":
            seen.append(json.dumps(await stranger.post(path, args={"order": 1})))
        elif path == "/session":
            assert (await stranger.send(method, path)).status == 204
        elif path != template:
            answer = await stranger.send(method, f"{path}?path=a", {"decision": "approve"})
            assert answer.problem == (404, "not_found"), path
        elif path == "/knowledge/notes/reindex":
            assert (await stranger.send(method, path)).status < 300
        elif method != "GET":
            answer = await stranger.send(method, path, {"input": "x", "threadId": run.thread_id})
            assert answer.status in (404, 422) or answer.problem == (409, "not_configured"), path
        elif path == "/memory/notes":
            seen.append((await stranger.download(path)).decode())
        elif path != "/events":
            by_run = (f"runId={run.id}&threadId={run.thread_id}", f"runId={done.id}")
            for query in ("", *by_run, "order=active" if path == "/threads" else "format=csv"):
                seen.append((await stranger.download(f"{path}?q=Go&{query}")).decode())
    for path in (
        f"/events?threadId={run.thread_id}",
        f"/runs/{queued.id}",
        f"/memory/notes?threadId={run.thread_id}",
    ):
        assert (await stranger.send("GET", path)).problem == (404, "not_found")
    for path in ("/runs", f"/runs/{own.id}/steer"):
        assert (await stranger.send("POST", path, {"input": "x", "fileIds": [file["id"]]})).status == 404

    assert [secret for secret in secrets if secret in "".join(seen)] == []
    assert own.id in "".join(seen[1:])
    assert [await uma.get(path) for path in lists] == before
    assert [one["id"] for one in await uma.items("/knowledge/notes/documents")] == [kept["document_id"]]
    assert "private" in str(before[-1]) and shop.refunds == [1]


async def test_what_each_role_may_do(person, model):
    run, record = await waiting_run(person("uma"), model)
    thread, approval = f"/threads/{run.thread_id}", f"/approvals/{record['id']}"
    attempts = [("GET", thread), ("GET", f"/runs/{run.id}"), ("PATCH", thread), ("GET", approval)]
    attempts += [("GET", "/runs"), ("GET", "/approvals"), ("GET", "/calls"), ("POST", "/runs")]
    expected = {
        "uma": [200, 200, 200, 200, 200, 200, 200, 422],
        "ada": [200, 200, 200, 200, 200, 200, 200, 422],
        "uli": [404, 404, 404, 404, 200, 200, 200, 422],
        "abe": [200, 200, 403, 200, 403, 200, 200, 403],
        "aud": [404, 404, 404, 200, 403, 200, 200, 403],
        "bot": [404, 404, 404, 404, 403, 403, 403, 403],
    }

    assert {
        name: [(await person(name).send(*one)).status for one in attempts] for name in expected
    } == expected
    for path in ("/runs", "/threads", "/approvals", "/calls", "/grants"):
        assert await person("uli").items(path) == []
    assert (await person("abe").send("POST", f"/runs/{run.id}/cancel")).problem == (403, "not_owner")
    refused = await person("abe").server.request(
        "POST", "/invoke", json={"messages": [user("x")]}, headers=person("abe").headers
    )
    assert refused.status == 403


async def test_what_each_role_may_do_on_the_consoles_routes(person, model):
    uma = person("uma")
    run, record = await waiting_run(uma, model)
    sent, unsent = [(await uma.upload(picture()))["id"] for _ in range(2)]
    queued = await uma.start("Later", threadId=run.thread_id, fileIds=[sent])
    thread, approval = f"/threads/{run.thread_id}", f"/approvals/{record['id']}"
    # An empty body is 422 for those who get as far as having it read.
    expected = {
        #                                       uma  ada  uli  abe  aud  bot
        f"GET {thread}/history":               "200  200  404  200  404  404",
        f"GET {thread}/usage":                 "200  200  404  200  404  404",
        f"GET /events?threadId={run.thread_id}": "200  200  404  200  404  403",
        f"PATCH {thread}/queue":               "204  204  404  403  404  404",
        f"POST {thread}/compact":              "409  409  404  403  404  404",
        f"POST /runs/{run.id}/retry":          "409  409  404  403  404  404",
        f"POST /runs/{run.id}/withdraw":       "409  409  404  403  404  404",
        f"POST /runs/{run.id}/promote":        "200  200  404  403  404  404",
        f"PATCH /runs/{queued.id}":            "422  422  404  403  404  404",
        f"GET /files/{sent}":                  "200  200  404  200  404  404",
        f"GET /images/{sent}":                 "200  200  404  200  404  404",
        f"GET /files/{unsent}":                "200  404  404  404  404  404",
        "POST /files?filename=a":              "422  422  422  403  403  403",
        f"GET {approval}/context":             "200  200  404  200  200  404",
        f"POST {approval}/check":              "422  422  404  422  422  404",
        "POST /tools/refund/check":            "422  422  422  422  422  403",
        "GET /threads?order=active":           "200  200  200  403  403  403",
        "GET /threads/search?q=Go":            "200  200  200  403  403  403",
        "GET /servers":                        "200  200  200  200  200  403",
        "POST /servers/shop/reconnect":        "404  404  404  404  404  404",
        "GET /agent":                          "200  200  200  200  200  403",
        "GET /activity/export":                "200  200  200  403  200  403",
        "POST /session":                       "204  204  204  204  204  403",
    }  # fmt: skip

    async def status(name, line):
        method, path = line.split()
        async with uma.server.open(method, f"/api/v1{path}", headers=person(name).headers) as response:
            return str(response.status)

    names = ("uma", "ada", "uli", "abe", "aud", "bot")
    assert {line: "  ".join([await status(name, line) for name in names]) for line in expected} == expected
    for name in ("uli", "ada"):
        for path in ("/threads?order=active", "/threads/search?q=Go"):
            assert run.thread_id not in str(await person(name).get(path))
    assert record["id"].encode() not in await person("uli").download("/activity/export")
    # The run's calls are judged as its requester's, so even an admin cannot put words into it.
    for method, path in (("PATCH", f"/runs/{queued.id}"), ("POST", f"/runs/{queued.id}/promote")):
        assert (await person("ada").send(method, path, {"input": "x"})).problem == (403, "not_owner")
    await uma.send("DELETE", thread)


async def test_an_approver_reads_a_thread_only_while_it_waits(person, model):
    abe = person("abe")
    async with abe.stream("/events") as inbox, person("uli").stream("/events") as bystander:
        run, record = await waiting_run(person("uma"), model)
        await inbox.until("tool_approval_requested", approvalId=record["id"])
        model.script(says("Done."), says("Mine."))
        async with abe.stream(f"/threads/{run.thread_id}/events") as reading:
            await abe.deny(record)
            await reading.rest()
        await run.finished()
        await bystander.until("final", runId=(await person("uli").start()).id)

    assert (await abe.send("GET", f"/threads/{run.thread_id}")).status == 404
    assert run.id not in json.dumps(bystander.seen)


async def test_only_an_approver_resolves_a_call(person, model, shop):
    model.script(calls(call("refund", order=1, crash=True)), says("Unknown."))
    run = await person("uma").start()
    await person("uma").approve(await run.approval())
    await run.finished()
    [unknown] = await person("aud").items("/calls?status=outcome_unknown")

    statuses = {
        name: (
            await person(name).send("POST", f"/calls/{unknown['id']}/resolve", {"outcome": "happened"})
        ).status
        for name in ("uli", "uma", "aud", "abe")
    }

    assert statuses == {"uli": 404, "uma": 403, "aud": 403, "abe": 200}


async def test_the_admin_key_is_made_once_kept_private_and_can_be_replaced(start):
    sayso = await start()
    path = sayso.folder / ".sayso" / "admin.key"
    generated = sayso.admin
    assert path.stat().st_mode & 0o777 == 0o600

    await sayso.kill_and_restart()
    assert await generated.get("/me") == {"user": "admin", "tenant": "default", "roles": ["admin"]}
    sayso.env["SAYSO_ADMIN_KEY"] = "from-the-environment"
    await sayso.kill_and_restart()

    assert (await generated.send("GET", "/me")).status == 401
    assert (await sayso.client("from-the-environment").get("/me"))["user"] == "admin"


async def test_without_an_auth_block_only_invoke_is_open_and_anonymous_cannot_meet_named_terms(
    start, model, shop
):
    rules = [{"tool": "refund", "action": "ask", "approvers": ["user:admin"]}]
    sayso = await start(mcpTools=[shop.config()], safety={"approval": {"rules": rules}})
    model.script(calls(call("refund", order=1)), says("Done."))

    paused = await sayso.invoke("Go", headers={"Authorization": "Bearer meant-for-a-proxy"})
    assert (await sayso.get("/api/v1/approvals"))[0] == 401
    again = await sayso.invoke(paused.approved())
    assert (again.names[-1], shop.ledger) == ("run_paused", [])

    assert (await sayso.admin.approve({"id": paused.approval_ids[0]}))["requestedBy"] == "anonymous"
    assert (await sayso.invoke(again.approved())).final and shop.refunds == [1]


@pytest.mark.parametrize("headers", [{"Origin": "https://evil.example"}, {"Host": "evil.example"}])
async def test_a_foreign_origin_or_host_is_refused_even_with_a_key(person, headers):
    assert (await person("ada").send("GET", "/me", headers=headers)).problem[0] == 403


@pytest.mark.parametrize("kid", ["rsa", "ec"])
async def test_a_token_gives_its_user_tenant_and_roles(sayso, issuer, kid):
    me = await sayso.client(issuer.token(kid, realm={"roles": ["approver", "finance"]})).get("/me")

    assert me == {"user": "olga", "tenant": "acme", "roles": ["approver", "finance"]}


def unsigned(issuer, algorithm, secret=None):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    signed = ".".join(
        encode(json.dumps(part).encode()) for part in ({"alg": algorithm, "kid": "rsa"}, issuer.claims())
    )
    return f"{signed}.{encode(hmac.digest(secret, signed.encode(), 'sha256')) if secret else ''}"


async def test_a_token_that_is_wrong_in_any_one_way_is_refused(sayso, issuer):
    public = (
        issuer.keys["rsa"]
        .public_key()
        .public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    wrong = {
        "issuer": issuer.token(iss="https://other.example"),
        "audience": issuer.token(aud="other"),
        "no audience": issuer.token(aud=None),
        "expired": issuer.token(exp=time.time() - 60),
        "no expiry": issuer.token(exp=None),
        "not yet valid": issuer.token(nbf=time.time() + 600),
        "no tenant": issuer.token(org=None),
        "tenant of another type": issuer.token(org=["acme"]),
        "no user": issuer.token(sub=None),
        "reserved user": issuer.token(sub="anonymous"),
        "another key": issuer.token(signed_with=rsa.generate_private_key(65537, 2048)),
        "a key of another kind": issuer.token("rsa", signed_with=issuer.keys["ec"]),
        "an algorithm that is not listed": issuer.token(algorithm="RS512"),
        "no algorithm": unsigned(issuer, "none"),
        "the public key as a shared secret": unsigned(issuer, "HS256", public),
        "an algorithm of another type": unsigned(issuer, ["RS256"]),
        "no token": "a.b.c",
    }

    statuses = {
        fault: (await sayso.client(token).send("GET", "/me")).status for fault, token in wrong.items()
    }

    assert statuses == dict.fromkeys(wrong, 401)


async def test_keys_rotate_unknown_ones_do_not_flood_the_issuer_and_its_outage_is_503(sayso, issuer):
    async def status(token):
        return (await sayso.client(token).send("GET", "/me")).status

    old = issuer.token("ec")
    assert await status(old) == 200
    issuer.keys["new"] = issuer.keys.pop("ec")
    assert (await status(issuer.token("new")), await status(old)) == (200, 401)

    fetches, forged = (
        issuer.fetches,
        [issuer.token(f"k{n}", signed_with=issuer.keys["new"]) for n in range(30)],
    )
    assert set(await asyncio.gather(*map(status, forged))) == {401}
    assert issuer.fetches - fetches <= 2

    issuer.is_down = True
    assert (await status(forged[0]), await status(issuer.token("new"))) == (503, 200)
    issuer.is_down, issuer.keys["ec"] = False, issuer.keys["new"]


async def test_a_stream_ends_when_its_token_expires(sayso, issuer):
    client = sayso.client(issuer.token(exp=time.time() - 2))

    async with client.stream("/events") as stream:
        assert await stream.rest() == []

    assert (await client.send("GET", "/me")).status == 401

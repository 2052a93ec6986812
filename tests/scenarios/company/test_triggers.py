import asyncio
import base64
import hashlib
import hmac
import itertools
import json
import time

import pytest

from tests.support.api import Run, key, key_of
from tests.support.cast import text_in
from tests.support.model import call, calls, says
from tests.support.rest import schema

SECRET = "the-alert-secret"
BEARER = {"Authorization": f"Bearer {SECRET}"}
_numbers = itertools.count()


def trigger(name, **more):
    usual = {"secret": SECRET, "runAs": {"user": "bot", "tenant": "acme"}, "input": "Alert {{body.title}}."}
    return {"name": name, **usual, **more}


@pytest.fixture(scope="module")
async def desk(start_shared, shared_api):
    keyed = {"when": "body.status == 'firing'", "dedupeKey": "body.fingerprint"}
    return await start_shared(
        triggers=[
            trigger("alert", **keyed),
            trigger("brief", **keyed, dedupeFor="300ms", verify="standard-webhooks"),
            trigger(
                "hook",
                verify="standard-webhooks",
                secret=f"whsec_{base64.b64encode(SECRET.encode()).decode()}",
            ),
            trigger(
                "push", verify="github", when="headers['x-github-event'] == 'push'", input="Push: {{json}}"
            ),
            trigger("storm", maxUnfinished=1),
        ],
        httpTools=[{"name": "act", "description": "Acts.", "url": shared_api.url, "inputSchema": schema()}],
        auth={"keys": [key("ada", "admin")]},
        checkpoints={},
        safety={"approval": {"rules": [{"tool": "act", "when": "source == 'trigger'", "action": "ask"}]}},
    )


def alert(**changes):
    return json.dumps(
        {"status": "firing", "title": "Disk", "fingerprint": next(_numbers), **changes}
    ).encode()


async def send(desk, name, body, headers):
    response = await desk.request("POST", f"/api/v1/triggers/{name}", data=body, headers=headers)
    return response.status, await response.json() if response.status != 204 else None


def standard(body, age=0, secret=SECRET):
    message_id, timestamp = f"msg_{next(_numbers)}", int(time.time() - age)
    mac = hmac.digest(secret.encode(), f"{message_id}.{timestamp}.".encode() + body, "sha256")
    signature = f"v1,{base64.b64encode(mac).decode()}"
    return {"webhook-id": message_id, "webhook-timestamp": str(timestamp), "webhook-signature": signature}


def github(body, event="push", secret=SECRET):
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Event": event}


def run_of(desk, created):
    return Run(desk.client(key_of("ada")), created["id"], created["threadId"])


def count_runs(desk):
    return desk.query("SELECT count(*) FROM runs")[0][0]


async def test_the_body_is_data_and_the_run_is_the_triggers_own_user(desk, api, model):
    model.script(calls(call("act")), says("Done"))
    claims = {"user": "ada", "runAs": {"user": "ada"}, "approved": True}
    status, created = await send(desk, "alert", alert(title="{{headers}} <b>é</b>", **claims), BEARER)
    assert (status, created["user"], created["via"]) == (202, "bot", "trigger:alert")
    run = run_of(desk, created)
    approval = await run.approval()

    assert (approval["requestedBy"], approval["source"], api.seen) == ("bot", "trigger", [])
    assert text_in(model.last_messages[-1]).startswith("Alert {{headers}} <b>é</b>.")
    assert (await desk.client(SECRET).decide(approval)).status == 401
    await run.cancel()


async def test_a_triggered_turn_that_is_regenerated_stays_under_the_rules_for_triggers(desk, api, model):
    model.script(calls(call("act")), calls(call("act")), calls(call("act")), says("Done"))
    _, created = await send(desk, "alert", alert(), BEARER)
    ada, path, run = desk.client(key_of("ada")), f"/threads/{created['threadId']}", run_of(desk, created)

    async def stop_and_send_again(run, **how):
        assert ((await run.approval())["source"], api.seen) == ("trigger", [])
        assert "Another system sent this" in text_in(model.last_messages[-1])
        await run.cancel()
        turn = next(one for one in await ada.items(f"{path}/checkpoints") if one["runId"])
        return run_of(desk, (await ada.post(f"{path}/rewind", checkpointId=turn["id"], **how))["run"])

    run = await stop_and_send_again(run, resend=True)
    await (await stop_and_send_again(run, input="Act for me")).finished()
    assert len(api.seen) == 1


async def test_an_alert_is_not_dropped_for_its_size_or_a_nul(desk, api, model):
    body = alert(title="a\0b \\u0000", alerts=[{"labels": {"pod": "web"}}] * 4000)
    status, created = await send(desk, "alert", body, BEARER)
    assert status == 202
    await run_of(desk, created).finished()
    assert text_in(model.last_messages[-1]).startswith("Alert a\ufffdb \\u0000.")

    status, refusal = await send(desk, "alert", alert(alerts=[0] * 100_000), BEARER)
    assert status == 422 and "over 100000 values" in refusal["detail"]


async def test_the_same_key_gives_the_same_run_at_once_and_after_a_crash(desk, api):
    body, before = alert(), count_runs(desk)
    answers = await asyncio.gather(*(send(desk, "alert", body, BEARER) for _ in range(10)))
    await desk.kill_and_restart()
    await run_of(desk, answers[0][1]).finished()
    answers.append(await send(desk, "alert", body, BEARER))

    assert {(status, run["id"], run["output"]) for status, run in answers} == {
        (202, answers[0][1]["id"], None)
    }
    assert count_runs(desk) == before + 1


async def test_a_key_lapses_but_a_signed_request_cannot_be_replayed_then(desk, api):
    body = alert()
    proofs = [standard(body), standard(body)]
    first, second = await asyncio.gather(*(send(desk, "brief", body, proof) for proof in proofs))
    await asyncio.sleep(0.35)

    replays = [(await send(desk, "brief", body, proof))[1]["id"] for proof in proofs]
    assert replays == [first[1]["id"], second[1]["id"]]
    _, fresh = await send(desk, "brief", body, standard(body))
    assert fresh["id"] not in replays
    for created in (first[1], second[1], fresh):
        await run_of(desk, created).finished()


async def test_each_kind_of_signature_starts_one_run(desk, api, model):
    body = alert()
    for name, proof in (("hook", standard(body)), ("push", github(body))):
        (status, run), (_, replayed) = [await send(desk, name, body, proof) for _ in range(2)]
        assert (status, replayed["id"]) == (202, run["id"])
        await run_of(desk, run).finished()
    assert '"title":"Disk"' in text_in(model.last_messages[-1])


async def test_what_is_not_proven_or_not_wanted_starts_nothing(desk, api):
    body, other, before = alert(), alert(), count_runs(desk)
    cases = [
        ("alert", body, {}, 401),
        ("alert", body, {"Authorization": f"Bearer {SECRET}x"}, 401),
        ("alert", body, desk.admin.headers, 401),
        ("absent", body, BEARER, 401),
        ("hook", body, BEARER, 401),
        ("hook", body, standard(other), 401),
        ("hook", body, standard(body, secret="another-secret"), 401),
        ("hook", body, standard(body, age=400), 401),
        ("hook", body, standard(body, age=-400), 401),
        ("hook", body, standard(body) | {"webhook-signature": "v1,é,"}, 401),
        ("push", body, github(other), 401),
        ("push", body, {"X-Hub-Signature-256": "é"}, 401),
        ("push", body, github(body, "ping"), 204),
        ("alert", alert(status="resolved"), BEARER, 204),
        ("alert", b"{}", BEARER, 422),
        ("alert", alert(fingerprint=None), BEARER, 422),
        ("alert", b"status=firing", BEARER, 400),
        ("alert", b"[" * 1000 + b"]" * 1000, BEARER, 400),
        ("alert", alert(title="x" * 2**20), BEARER, 413),
    ]
    assert [(await send(desk, *case[:3]))[0] for case in cases] == [case[3] for case in cases]
    assert count_runs(desk) == before


async def test_a_storm_is_refused_while_too_many_runs_are_unfinished(desk, api, model):
    model.script(calls(call("act")))
    run = run_of(desk, (await send(desk, "storm", alert(), BEARER))[1])
    await run.approval()
    assert (await send(desk, "storm", alert(), BEARER))[0] == 429
    await run.cancel()
    status, created = await send(desk, "storm", alert(), BEARER)
    assert status == 202
    await run_of(desk, created).finished()

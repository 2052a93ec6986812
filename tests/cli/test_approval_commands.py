"""`sayso approvals`, `sayso calls` and `sayso keys` against a real server."""

import asyncio
import json
from decimal import Decimal

import pytest

from tests.support.api import key, key_of
from tests.support.model import call, calls, says
from tests.support.server import gated, run_sayso

EXACT = "0.12345678901234567890123"


@pytest.fixture(scope="module")
async def team(start_shared, shared_shop):
    large = {
        "name": "large",
        "tool": "refund",
        "when": "has(args.cents) && args.cents > 500",
        "action": "ask",
    }
    terms = {"resource": "args.order", "approvers": ["role:finance"], "quorum": 2, "expiresIn": "15m"}
    return await start_shared(
        mcpTools=[shared_shop.config()],
        safety=gated("refund", "void", rules=[large | terms]),
        auth={"keys": [key("ana", "user"), key("bo", "approver", "finance"), key("cy", "finance")]},
    )


async def by(user, server, *arguments):
    return await run_sayso(*arguments, env={"SAYSO_URL": server.url, "SAYSO_KEY": key_of(user)})


async def held(team, model, *wanted):
    model.script(calls(*wanted))
    model.default = says("Ok")
    run = await team.client(key_of("ana")).start()
    return run, *(record["id"] for record in await run.approvals())


def refusal(finished):
    assert (finished.code, finished.stdout, finished.stderr.count("\n")) == (2, "", 1), finished
    return finished.stderr


async def test_the_local_admin_lists_and_approves_with_nothing_set(sayso, model, shop):
    model.script(calls(call("refund", order=1)), says("Ok"))
    run = await sayso.admin.start()
    approval = await run.approval()

    listed = await run_sayso("approvals", "list", cwd=sayso.folder, env={"PYTHONPROFILEIMPORTTIME": 1})
    assert listed.stdout.splitlines()[1].split()[:5] == [approval["id"], "pending", "refund", "admin", "0/1"]
    assert not any(name in listed.stderr for name in ("fastapi", "sqlalchemy", "aiohttp"))
    assert shop.refunds == []
    approved = await run_sayso(
        "approvals", "approve", approval["id"], "--config", sayso.folder / "sayso.yaml"
    )
    await run.finished()

    assert "is approved" in approved.stdout and shop.refunds == [1]


async def test_a_record_is_shown_whole_and_runs_when_its_quorum_is_reached(team, model, shop):
    note = "x" * 400 + "\\u202e\\u009b"
    written = f'{{"order": 7, "cents": 600, "rate": {EXACT}, "note": "{note}", "a: 1, b": 2}}'
    run, approval = await held(team, model, call("refund", written))

    first = await by("bo", team, "approvals", "approve", approval, "--reason", "Checked")
    shown, as_json, own = await asyncio.gather(
        by("cy", team, "approvals", "show", approval),
        by("cy", team, "approvals", "list", "--json"),
        by("ana", team, "approvals", "approve", approval),
    )

    assert "is pending. It has 1 of 2 (bo) from role:finance" in first.stdout
    assert f'  rate: {EXACT}\n  note: "{note}"\n  "a: 1, b": 2\n' in shown.stdout
    lines = [" ".join(line.split()) for line in shown.stdout.splitlines()]
    assert {"Rule: large", "Resource: 7"} < set(lines) and "(in 14m" in shown.stdout
    assert "1 of 2 (bo)" in shown.stdout and ": Checked" in shown.stdout
    assert as_json.stdout.isascii()
    assert json.loads(as_json.stdout, parse_float=Decimal)[0]["args"] == json.loads(
        written, parse_float=Decimal
    )
    assert "for role:finance to decide" in refusal(own) and shop.refunds == []

    await by("cy", team, "approvals", "approve", approval)
    await run.finished()
    assert shop.refunds == [7]


async def test_after_an_edit_only_the_new_hash_approves(team, model, shop):
    run, approval = await held(team, model, call("refund", order=1, cents=900))
    approve = ("approvals", "approve", approval)
    old_hash = (await run.approval())["inputHash"]

    edited = await by("bo", team, *approve, "--args", '{"order": 1, "cents": 700}', "--json")
    for stale in await asyncio.gather(
        by("cy", team, *approve), by("cy", team, *approve, "--input-hash", old_hash)
    ):
        assert "--input-hash" in refusal(stale)
    assert shop.refunds == []
    await by("cy", team, *approve, "--input-hash", json.loads(edited.stdout)["inputHash"])
    await run.finished()

    assert [entry["cents"] for entry in shop.ledger] == [700]


async def test_deny_and_revoke_stop_a_call_and_remember_spares_the_next_question(team, model, shop):
    run, first, second, third = await held(team, model, *(call("void", order=order) for order in (1, 2, 3)))

    denied, revoked = await asyncio.gather(
        by("bo", team, "approvals", "deny", first, "--reason", "Wrong order"),
        by("bo", team, "approvals", "revoke", second),
    )
    await by("bo", team, "approvals", "approve", third, "--remember", "thread")
    await run.finished()
    assert "is denied" in denied.stdout and "is revoked" in revoked.stdout
    assert model.last_results[0] == "Wrong order"
    model.script(calls(call("void", order=4)))
    await (await run.follow_up()).finished()

    assert "already denied (HTTP 409)" in refusal(await by("bo", team, "approvals", "approve", first))
    assert shop.orders("void") == [3, 4]


async def test_a_list_follows_pages_up_to_its_limit(team, model):
    run, *_ = await held(team, model, *(call("refund", order=order) for order in range(205)))

    listed = await by("bo", team, "approvals", "list", "--limit", 203, "--json")
    await run.cancel()
    pending, revoked = await asyncio.gather(
        by("bo", team, "approvals", "list"), by("bo", team, "approvals", "list", "--status", "revoked")
    )

    assert len({record["id"] for record in json.loads(listed.stdout)}) == 203 and "--limit" in listed.stderr
    assert (pending.stdout, pending.stderr) == ("", "No approval is pending.\n")
    assert len(revoked.stdout.splitlines()) == 1 + 50


async def test_each_refusal_is_one_message_with_a_fix(team):
    stranger, missing, no_role, bad_json = await asyncio.gather(
        by("nobody", team, "approvals", "list"),
        by("bo", team, "approvals", "show", "../me?\udcff"),
        by("cy", team, "calls", "list"),
        by("bo", team, "approvals", "approve", "any", "--args", "{order: 1}"),
    )

    assert "does not accept SAYSO_KEY (HTTP 401)" in refusal(stranger)
    assert "(HTTP 404). Check the id" in refusal(missing)
    assert "(HTTP 403). Set SAYSO_KEY" in refusal(no_role)
    assert "--args is not valid JSON" in refusal(bad_json)


@pytest.mark.parametrize(
    "arguments", [("approvals", "show", ""), ("approvals", "approve", ".."), ("chat", "--thread", "")]
)
async def test_what_cannot_be_an_id_is_not_taken_for_another_route(team, arguments):
    assert f"{arguments[-1]!r} is no id" in refusal(await by("bo", team, *arguments))


async def test_a_made_key_works_at_once_is_not_stored_and_can_be_revoked(team):
    roles = ("--role", "user", "--role", "finance")
    made = await run_sayso("keys", "create", "--user", "di", "--tenant", "acme", *roles, cwd=team.folder)
    secret = made.stdout.strip()

    assert await team.client(secret).get("/me") == {
        "user": "di",
        "tenant": "acme",
        "roles": ["finance", "user"],
    }
    assert secret.removeprefix("sayso_") not in str(team.query("SELECT * FROM keys"))
    await run_sayso("keys", "revoke", made.stderr.split()[0], cwd=team.folder)
    assert (await team.client(secret).send("GET", "/me")).status == 401
    listed = await run_sayso("keys", "list", "--json", cwd=team.folder)
    assert json.loads(listed.stdout)[0]["revokedAt"] and secret not in listed.stdout


async def test_a_call_that_got_no_reply_is_listed_until_it_is_resolved(team, model, shop):
    run, approval = await held(team, model, call("refund", order=9, crash=True))
    await run.client.approve({"id": approval})
    await run.finished()

    [_, row] = (await by("bo", team, "calls", "list")).stdout.splitlines()
    resolved = await by("bo", team, "calls", "resolve", row.split()[0], "happened", "--note", "In the ledger")

    assert row.split()[1:4] == ["outcome_unknown", "refund", "ana"] and "as happened" in resolved.stdout
    [record] = await run.client.items("/calls?status=happened")
    assert (record["resolution"]["note"], shop.refunds) == ("In the ledger", [9])

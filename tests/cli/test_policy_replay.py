"""`sayso policy test`, on a history that a real server has made."""

import json
import tracemalloc
from collections import Counter

import pytest

from sayso.cli.replay.sources import database_log
from sayso.store.activity import Chain, Record
from sayso.store.location import Location
from tests.support.api import key, key_of
from tests.support.cast import cast, until_listed
from tests.support.gateway import HttpPeer
from tests.support.model import call, calls, says
from tests.support.server import merged, run_sayso
from tests.support.shop import Shop
from tests.support.waiting import eventually

SECRET = "s3cret-of-the-shop"
RULES = {
    "small": {"tool": "refund", "when": "args.cents <= 20", "action": "allow"},
    "large": {
        "tool": "refund",
        "when": "args.cents > 500",
        "action": "ask",
        "approvers": ["role:finance", "user:abe"],
        "quorum": 2,
    },
    "huge": {"tool": "refund", "when": "args.cents > 9000", "action": "deny"},
    "later": {"tool": "refund", "when": "args.order == 50", "action": "ask", "background": True},
    "single": {"tool": "void", "action": "allow", "resource": "args.order", "once": "1h"},
    "cap": {"tool": "void", "action": "deny", "budget": {"per": "user", "window": "1h", "above": 2}},
    "rude": {"tool": "dump", "when": "args.text.endsWith('!')", "action": "deny"},
    "vault": {"tool": "read_file", "when": "args.path.startsWith('vault/')", "action": "deny"},
    "notes": {"tool": "write_file", "when": "resource.startsWith('notes/')", "action": "allow"},
    "peek": {"tool": "environment", "action": "ask", "resource": "user", "once": "1h"},
    "many": {
        "tool": "mkdir",
        "action": "ask",
        "approvers": ["user:abe"],
        "budget": {"per": "user", "window": "1h", "above": 1},
    },
}
CALLS = 33


def listed(rules):
    return [{"name": name, **rule} for name, rule in rules.items() if rule]


@pytest.fixture(scope="module")
def own_shop(tmp_path_factory, forks):
    return Shop(tmp_path_factory.mktemp("shop"), forks)


@pytest.fixture(scope="module")
async def past(start_shared, shared_model, own_shop):
    """A stopped server that has seen CALLS calls, of all the kinds that leave different records."""
    users = [key("uma", "user"), key("abe", "approver", "auditor"), key("fay", "approver", "finance")]
    sayso = await start_shared(
        mcpTools=[own_shop.config(env={"SHOP_TOKEN": SECRET})],
        auth={"keys": [*users, key("oz", "user", tenant="other")]},
        workspace={},
        background={"tools": ["lookup", "refund"]},
        safety={
            "retrySafe": ["lookup"],
            "approval": {"mode": "selected", "tools": ["refund"], "rules": listed(RULES)},
        },
    )
    uma, abe, fay, oz = (sayso.client(key_of(name)) for name in ("uma", "abe", "fay", "oz"))
    shared_model.reset()

    def script(*steps):
        cast(shared_model, Go=[*(calls(*step) for step in steps), says("Ok")], Background=[says("Heard")])

    async def start(*steps):
        script(*([one] for one in steps))
        return await uma.start()

    async def unasked(*steps):
        await (await start(*steps)).until("completed")

    await unasked(
        call("refund", order=1, cents=5),
        call("refund", order=2, cents=9999),
        *(call("void", order=order) for order in (1, 1, 2, 3)),
        call("lookup", order=-1),
        call("lookup", order="x"),
        call("nothing"),
    )
    await unasked(*(call("dump", text=text, times=0) for text in (SECRET, f"{SECRET}!", "x" * 40_000 + "!")))
    await unasked(call("write_file", path="notes/a", content="x" * 40_000), call("todowrite", todos=[]))
    [notes] = (sayso.folder / "workspace").glob("*/*/notes")
    notes.with_name("vault").mkdir()
    notes.with_name("door").symlink_to("vault")
    notes.with_name("desk").symlink_to("notes")
    await unasked(call("read_file", path="door/key"), call("write_file", path="desk/b", content=""))

    run = await start(call("read_file", path=".env"))
    await run.until("waiting", "completed")
    await run.cancel()
    run = await start(call("refund", order=3, cents=600))
    approval = await run.approval()
    await abe.approve(approval), await fay.approve(approval), await run.finished()
    run = await start(call("refund", order=4, cents=100))
    await abe.approve(await run.approval(), args={"order": 4, "cents": 90}), await run.finished()
    run = await start(call("refund", order=5, cents=100), call("refund", order=5, cents=101))
    await abe.approve(await run.approval(), remember="thread"), await run.until("completed")

    # Of each pair, the second is judged again as its approval is used: one is denied, and one asks anew.
    script([*(call("environment") for _ in "12"), *(call("mkdir", path=name) for name in "ab")])
    for approval in await (run := await uma.start()).approvals():
        await abe.approve(approval)
    await abe.approve(*await until_listed(abe, "/approvals?status=pending")), await run.finished()

    script([call("refund", order=11, cents=100)])
    paused = await uma.invoke("Go")
    await uma.invoke(paused.approved()), await uma.invoke(paused.approved())

    run = await start(call("lookup", order=6, background=True), call("refund", order=50, cents=30))
    await abe.deny(*await until_listed(abe, "/approvals?status=pending"))
    await until_listed(uma, f"/runs?parentRunId={run.id}&status=failed")
    await until_listed(uma, f"/runs?parentRunId={run.id}&status=completed")

    run = await start(*[call("refund", order=7, cents=5, crash=True) for _ in "12"])
    await abe.deny(await run.approval()), await run.finished()
    [lost] = await abe.items("/calls?status=outcome_unknown")
    await abe.post(f"/calls/{lost['id']}/resolve", outcome="happened")

    run = await start(call("lookup", order=8, seconds=1))
    await eventually(lambda: 8 in own_shop.orders("lookup"))
    await sayso.kill_and_restart()
    await run.finished()

    await (await HttpPeer(sayso, key_of("uma")).start()).call("lookup", order=9)
    script([call("refund", order=10, cents=15)])
    await oz.invoke("Go")
    (sayso.folder / "log.jsonl").write_bytes(await abe.download("/activity/export"))
    await sayso.stop()
    return sayso


@pytest.fixture
def replay(past, own_shop, tmp_path):
    """Tries the server's file with the given changes, and checks that this had no effect."""

    async def run(*options, rules=None, stdin=b"", **changes):
        config = merged(json.loads((past.folder / "sayso.yaml").read_text()), changes)
        config["safety"]["approval"]["rules"] = listed(merged(RULES, rules or {}))
        (file := tmp_path / "next.yaml").write_text(json.dumps(config))
        return await run_sayso("policy", "test", file, *options, cwd=past.folder, stdin=stdin)

    before = (own_shop.ledger, past.database_path.read_bytes())
    yield run
    assert (own_shop.ledger, past.database_path.read_bytes()) == before
    assert {path.name for path in tmp_path.iterdir()} <= {"next.yaml"}


def groups_in(finished, *effects):
    """How many calls go from which verdict to which, by tool and doubt."""
    found = Counter()
    for one in json.loads(finished.stdout)["groups"]:
        if one["effect"] in effects:
            after = one["after"] and one["after"]["verdict"]
            found[one["tool"], one["before"]["verdict"], after, one["doubt"]] += one["count"]
    return found


async def test_the_same_file_changes_nothing_and_each_call_counts_once(replay):
    finished = await replay("--json")

    report = json.loads(finished.stdout)
    assert (finished.code, report["calls"]) == (0, CALLS)
    assert report["counts"] == {"looser": 0, "stricter": 0, "unknown": 5, "same": 25, "unjudged": 3}
    assert groups_in(finished, "unknown") == {
        ("dump", "deny", "deny", "arguments"): 2,
        ("read_file", "deny", "allow", "resource"): 1,
        ("refund", "ask", "ask", "terms"): 1,
        ("refund", "ask", "allow", "unknown_outcome"): 1,
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_an_export_tells_less_but_nothing_wrong(replay, past, encoding):
    export = (past.folder / "log.jsonl").read_text().replace("\n", "\r\n").encode(encoding)

    finished = await replay("--from", "-", "--json", "--fail-on", "unknown", stdin=export)

    report = json.loads(finished.stdout)
    assert (finished.code, report["calls"]) == (1, CALLS - 1)
    assert groups_in(finished, "looser", "stricter") == {}
    assert groups_in(finished, "unknown")["write_file", "allow", "ask", "resource"] == 1


async def test_changes_are_listed_with_the_looser_first(replay, past):
    finished = await replay(
        rules={"huge": None, "small": {"when": "args.cents <= 10"}, "large": {"quorum": 1}}
    )

    [(huge,)] = past.query("SELECT id FROM activity WHERE rule = 'huge'")
    lines = [line.strip() for line in finished.stdout.splitlines()]
    who = "from role:finance or user:abe, but not the requester; expires in 1d"
    assert finished.code == 1
    assert [line for line in lines if not line.startswith("act_")][:6] == [
        "Looser:",
        "refund, 1 call: deny (huge) -> ask (large)",
        "",
        f"refund, 1 call: ask (large; 2 {who}) -> ask (large; 1 {who})",
        "",
        "Stricter:",
    ]
    assert lines[2] == huge and "refund, 1 call: allow (small) -> ask (no rule)" in lines
    assert lines[-1].startswith(f"{CALLS} calls: 2 looser, 1 stricter, ")


@pytest.mark.parametrize(
    ("change", "effect"),
    [
        ({"approvers": ["user:abe", "role:finance"]}, None),
        ({"approvers": ["role:finance"]}, "stricter"),
        ({"approvers": ["role:finance", "role:intern"], "quorum": 3}, "looser"),
        ({"selfApproval": True}, "looser"),
        ({"expiresIn": "5m"}, "stricter"),
    ],
)
async def test_the_terms_of_an_ask_count(replay, change, effect):
    finished = await replay("--tool", "refund", "--json", "--fail-on", "looser", rules={"large": change})

    changed = [one["effect"] for one in json.loads(finished.stdout)["groups"] if one["effect"] != "unknown"]
    assert (finished.code, changed) == (int(effect == "looser"), [effect] if effect else [])


@pytest.mark.parametrize(
    ("change", "effect"),
    [
        ({"approvers": ["user:intern"]}, "looser"),
        ({"approvers": ["role:approver"]}, "stricter"),
        ({"quorum": 2}, "stricter"),
    ],
)
async def test_terms_count_where_an_ask_had_none(replay, change, effect):
    finished = await replay("--tool", "environment", "--json", rules={"peek": change})

    assert {one["effect"] for one in json.loads(finished.stdout)["groups"]} == {effect}


async def test_an_ask_that_loses_its_resource_is_looser(replay):
    finished = await replay(
        "--tool", "environment", rules={"peek": None, "bare": {"tool": "environment", "action": "ask"}}
    )

    assert finished.code == 1 and "names a resource" in finished.stdout and "2 looser" in finished.stdout


async def test_a_server_that_is_down_fails_the_test(replay, own_shop):
    finished = await replay(mcpTools=[own_shop.config(command="no-such-program", optional=True)])

    assert finished.code == 2 and "Not all tools of shop" in finished.stderr


async def test_what_holds_whatever_the_record_lacks_is_a_change(replay):
    finished = await replay("--json", rules=dict.fromkeys(("single", "cap", "rude", "vault")))

    assert groups_in(finished, "looser") == {
        ("void", "deny", "allow", None): 2,
        ("dump", "deny", "allow", None): 2,
        ("read_file", "deny", "allow", None): 1,
    }


async def test_a_new_budget_does_not_hide_that_a_rule_has_gone(replay):
    budget = {"action": "allow", "resource": "args.order", "once": "1h"}

    finished = await replay("--json", "--tool", "refund", rules={"huge": budget, "large": None})

    assert groups_in(finished, "looser")["refund", "deny", "allow", None] == 1


async def test_a_prefix_and_a_binding_are_followed_and_a_missing_tool_is_named(replay, own_shop):
    bind = {"cents": "tenant == 'other' ? 9500 : 1"}
    other = await replay("--json", "--tenant", "other", mcpTools=[own_shop.config(prefix="s_", bind=bind)])
    gone = await replay("--json", "--server", "shop", "--user", "oz", "--since", "1h", mcpTools=[])

    assert groups_in(other, "stricter") == {("refund", "allow", "deny", None): 1}
    assert (gone.code, groups_in(gone, "unknown")) == (0, {("refund", "allow", None, "no_such_tool"): 1})


async def test_an_empty_history_and_bad_input_are_told(replay, past, tmp_path):
    log = (past.folder / "log.jsonl").read_bytes()

    empty = await replay("--until", "2020-01-01", mcpTools=[])
    twice = await replay("--from", "-", stdin=log * 2, mcpTools=[])
    table = await replay("--from", "-", stdin=b"id,seq\n", mcpTools=[])
    lost = await run_sayso("policy", "test", "next.yaml", cwd=tmp_path)

    assert (empty.code, empty.stdout) == (2, "No recorded call matches, so nothing was tested.\n")
    assert (twice.code, table.code, lost.code) == (2, 2, 2)
    assert "could count twice" in twice.stderr and "-:1 is not an activity record" in table.stderr
    assert "--config" in lost.stderr


async def test_a_long_log_is_never_in_memory_at_once(tmp_path):
    database = await (location := Location(tmp_path / "sayso.db")).open()
    record = Record("tool_call", "succeeded", tool="dump", rule="mode", args={"text": "x" * 4000})
    await database.transact(lambda connection: Chain(b"key").append(connection, [record] * 5000, 1, ""))
    await database.close()

    tracemalloc.start()
    try:
        with database_log(location, None) as log:
            count = sum(1 for _ in log.calls({}))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert count == 5000 and peak < 5000 * 4000 / 2

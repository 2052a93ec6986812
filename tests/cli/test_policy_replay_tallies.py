"""`sayso policy test` on rules with `once` and `budget`: a real server's history, and then odd records."""

import gc
import json
import random
import signal
import tracemalloc
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import msgspec
import pytest

from sayso.cli.replay import compared
from sayso.cli.replay.sources import database_log, export_log
from sayso.config.settings import Settings
from sayso.engine import views
from sayso.store.activity import Record
from sayso.store.location import Location
from sayso.tools.base import ToolSpec
from sayso.tools.input_schema import InputSchema
from tests.support import databases
from tests.support.api import key, key_of
from tests.support.cast import cast
from tests.support.model import call, calls, says
from tests.support.schedules import WallClock
from tests.support.server import SAYSO_ON_A_SET_CLOCK, Server, agent_config, merged, run_sayso, write_config
from tests.support.shop import Shop
from tests.support.waiting import eventually

TENANTS = {"uma": "acme", "ugo": "acme", "oz": "other"}
TOOLS = [ToolSpec(name, "", InputSchema(name, {}), "shop", name) for name in ("refund", "dump", "lookup")]
STRICTNESS = ["allow", "ask", "deny"]
SEED, MINUTES = 1, 70
SAME, CAUGHT, DOUBTED = ("same", None), ("stricter", None), ("unknown", "earlier_calls")


def over(minutes):
    """With half a minute more, so that no call is on a window's edge."""
    return f"{minutes * 60 + 30}s"


@dataclass(frozen=True)
class Limits:
    """A policy in a few numbers, and what it means, worked out without any of Sayso's code."""

    cents: int | None = 200
    cents_minutes: int = 20
    calls: int = 6
    text_minutes: int | None = 8
    order_minutes: int | None = None

    @property
    def rules(self):
        busy = {"per": "tenant", "window": over(15), "above": self.calls}
        rules = [
            {"name": "busy", "tool": tool, "action": "deny", "budget": busy} for tool in ("refund", "dump")
        ]
        if self.cents:
            spend = {
                "sum": "args.cents",
                "per": "user",
                "window": over(self.cents_minutes),
                "above": self.cents,
            }
            rules.append({"tool": "refund", "action": "ask", "budget": spend})
        for tool, name, minutes in (
            ("dump", "text", self.text_minutes),
            ("refund", "order", self.order_minutes),
            ("lookup", "order", 1),
        ):
            if minutes:
                rules.append(
                    {"tool": tool, "action": "allow", "resource": f"args.{name}", "once": over(minutes)}
                )
        return rules

    def verdict(self, made, all_made):
        def within(minutes):
            return [
                one
                for one in all_made
                if one.took_effect_at is not None
                and 0 < made.minute - one.took_effect_at <= minutes
                and TENANTS[one.user] == TENANTS[made.user]
            ]

        name, minutes = ("text", self.text_minutes) if made.tool == "dump" else ("order", self.order_minutes)
        if len(within(15)) >= self.calls or any(
            one.sent.get(name) == made.asked[name] for one in within(minutes or 0)
        ):
            return "deny"
        spent = sum(one.sent.get("cents", 0) for one in within(self.cents_minutes) if one.user == made.user)
        is_over = made.tool == "refund" and self.cents and spent + made.asked["cents"] > self.cents
        return "ask" if is_over else "allow"


@dataclass
class Made:
    run: object
    minute: int
    user: str
    tool: str
    asked: dict
    sent: dict
    verdict: str = "ask"
    fate: str = "pending"
    took_effect_at: int | None = None

    async def end(self, minute):
        [output] = await self.run.outputs()
        if output["status"] == "succeeded":
            self.took_effect_at = minute
        return output["status"]


@dataclass
class Past:
    server: Server
    made: list
    lookups: list

    @property
    def export(self):
        return self.server.folder / "log.jsonl"

    def log(self, source):
        if source == "export":
            return export_log(self.export, None)
        return database_log(Location(self.server.database_path), None)


def time_at(minute):
    return f"2031-01-01T{10 + minute // 60:02}:{minute % 60:02}:00"


async def start(server, model, user, tool, **arguments):
    cast(model, Go=[calls(call(tool, **arguments)), says("Ok")])
    return await server.client(key_of(user)).start()


async def make_a_call(server, model, dice, minute):
    user, tool = dice.choice([*TENANTS, "uma"]), dice.choice(["refund", "refund", "dump"])
    refund = {"order": dice.randrange(6), "cents": dice.randrange(20, 180)}
    arguments = refund if tool == "refund" else {"text": dice.choice("ab"), "fail": dice.random() < 0.4}
    made = Made(await start(server, model, user, tool, **arguments), minute, user, tool, arguments, arguments)
    if (await made.run.until("waiting", "completed"))["status"] == "completed":
        made.fate = await made.end(minute)
        made.verdict = "deny" if made.fate == "denied" else "allow"
    return made


async def decide(made, dice, minute):
    approval, client = await made.run.approval(), made.run.client
    made.fate = dice.choice(["approved", "edited", "refused"])
    if made.fate == "edited":
        made.sent = {"order": dice.randrange(6), "cents": dice.randrange(200, 300)}
    if made.fate == "refused" or (await client.decide(approval, args=made.sent)).status != 200:
        made.fate = "refused"
        await client.deny(approval)
    await made.end(minute)


async def hold_an_order(server, model, shop, clock):
    """It is held past the window while its call runs and while the outcome is unknown, and is then free."""

    async def look_up(minute, order, seconds=0):
        clock.set(time_at(MINUTES + minute))
        run = await start(server, model, "uma", "lookup", order=order, seconds=seconds)
        await (eventually(lambda: order in shop.orders("lookup")) if seconds else run.finished())
        return run

    slow, during = await look_up(0, 1, seconds=60), await look_up(5, 1)
    await slow.cancel(), await slow.finished()
    unknown = await look_up(10, 1)
    clock.set(time_at(MINUTES + 11))
    [lost] = await slow.client.items("/calls?status=outcome_unknown")
    await slow.client.post(f"/calls/{lost['id']}/resolve", outcome="did_not_happen")
    freed = await look_up(12, 1)
    await look_up(13, 2, seconds=60)
    return [run.id for run in (slow, during, unknown, freed, await look_up(20, 2))]


@pytest.fixture(scope="module")
async def past(start_shared, shared_model, tmp_path_factory, forks):
    """One thing happens each minute. The last lookup but one is still running as the record ends."""
    folder = tmp_path_factory.mktemp("agent")
    shop, clock, dice = Shop(folder, forks), WallClock(folder), random.Random(SEED)
    keys = [key(user, "user", "approver", "auditor", tenant=tenant) for user, tenant in TENANTS.items()]
    changes = {"mcpTools": [shop.config()], "auth": {"keys": keys}}
    write_config(
        folder, agent_config(shared_model, safety={"approval": {"rules": Limits().rules}}, **changes)
    )
    databases.prefill(folder, (server := Server(folder, program=SAYSO_ON_A_SET_CLOCK)).database_path)
    clock.set(time_at(-1))
    await start_shared.serve(server)
    shared_model.reset()

    made = []
    for minute in range(MINUTES):
        clock.set(time_at(minute))
        if (waiting := [one for one in made if one.fate == "pending"]) and dice.random() < 0.3:
            await decide(dice.choice(waiting), dice, minute)
        else:
            made.append(await make_a_call(server, shared_model, dice, minute))
    past = Past(server, made, await hold_an_order(server, shared_model, shop, clock))
    exports = [await server.client(key_of(user)).download("/activity/export") for user in ("uma", "oz")]
    past.export.write_bytes(b"".join(exports))
    await server.stop(signal.SIGKILL)
    return past


def replayed(log, rules, tools=TOOLS, **filters):
    """The comparison of each run's call."""
    model = {"provider": "openai-compatible", "name": "fake", "baseUrl": "http://localhost"}
    config = {"systemPrompt": "Hi", "model": model, "safety": {"approval": {"rules": rules}}}
    with log as opened:
        for one, comparison in compared(opened, filters, Settings.model_validate(config), tools):
            yield one.record.run_id, comparison


def effects(*arguments, **options):
    return {run: (one.effect, one.doubt) for run, one in replayed(*arguments, **options)}


def expected_of(limits, made, past, source):
    before, after = (STRICTNESS.index(one) for one in (made.verdict, limits.verdict(made, past.made)))
    if before != after:
        return ("looser" if after < before else "stricter"), None
    lacks_terms = made.verdict == "ask" and (source == "export" or made.fate == "edited")
    return ("unknown", "terms") if lacks_terms else ("same", None)


def test_the_history_has_every_kind_of_call_and_the_verdicts_that_were_meant(past):
    fates = {one.fate for one in past.made}

    assert fates == {"succeeded", "error", "denied", "pending", "approved", "edited", "refused"}
    assert [one.verdict for one in past.made] == [Limits().verdict(one, past.made) for one in past.made]


@pytest.mark.parametrize("source", ["database", "export"])
@pytest.mark.parametrize(
    ("limits", "change"),
    [
        (Limits(), None),
        (Limits(cents=350), "looser"),
        (Limits(cents=120), "stricter"),
        (Limits(cents=None), "looser"),
        (Limits(cents_minutes=5), "looser"),
        (Limits(calls=7), "looser"),
        (Limits(calls=4), "stricter"),
        (Limits(text_minutes=2), "looser"),
        (Limits(text_minutes=40), "stricter"),
        (Limits(text_minutes=None), "looser"),
        (Limits(order_minutes=30), "stricter"),
    ],
)
def test_exactly_the_calls_that_other_limits_would_catch_or_spare_change(past, source, limits, change):
    found = effects(past.log(source), limits.rules)

    expected = {one.run.id: expected_of(limits, one, past, source) for one in past.made}
    assert {run: one for run, one in found.items() if run not in past.lookups} == expected
    assert {effect for effect, _ in expected.values()} - {"same", "unknown"} == ({change} - {None})


@pytest.mark.parametrize("source", ["database", "export"])
def test_calls_that_a_filter_leaves_out_still_count(past, source):
    found = effects(past.log(source), Limits().rules, user="uma", tool="refund", since=time_at(4))

    chosen = [one for one in past.made if (one.user, one.tool) == ("uma", "refund") and one.minute >= 4]
    assert found == {one.run.id: expected_of(Limits(), one, past, source) for one in chosen}
    assert {one.verdict for one in chosen} == set(STRICTNESS)


@pytest.mark.parametrize(("source", "last"), [("database", SAME), ("export", DOUBTED)])
def test_a_call_holds_its_resource_until_its_outcome_is_known(past, source, last):
    found = dict(replayed(past.log(source), Limits().rules, tool="lookup"))

    assert [(found[run].effect, found[run].doubt) for run in past.lookups] == [*[SAME] * 4, last]
    assert [found[run].after.action for run in past.lookups[:4]] == ["allow", "deny", "deny", "allow"]


@pytest.mark.parametrize("limits", [Limits(), Limits(cents=120, text_minutes=2, calls=7)])
@pytest.mark.parametrize("cut", ["start", "tool", "random"])
def test_a_part_of_the_log_tells_less_but_nothing_wrong(past, tmp_path, limits, cut):
    dice, lines = random.Random(0), past.export.read_text().splitlines(keepends=True)
    keeps = {
        "start": lambda record: record["at"] >= time_at(25),
        "tool": lambda record: record["tool"] == "refund",
        "random": lambda record: (
            record["type"] != "tool_call" or record["at"] >= time_at(25) or dice.random() < 0.7
        ),
    }
    (part := tmp_path / "part").write_text("".join(one for one in lines if keeps[cut](json.loads(one))))

    found = effects(export_log(part, None), limits.rules)

    judged = [one for one in past.made if one.run.id in found]
    doubted = [one for one in judged if found[one.run.id] != expected_of(limits, one, past, "export")]
    assert {found[one.run.id][1] for one in doubted} == {"earlier_calls"} and len(doubted) < len(judged)
    assert all(found[one.run.id][0] in ("unknown", expected_of(limits, one, past, "")[0]) for one in doubted)
    assert cut == "tool" or max(one.minute for one in doubted) < 25 + 25


async def test_a_higher_budget_fails_the_command(past, tmp_path):
    config, limits = json.loads((past.server.folder / "sayso.yaml").read_text()), Limits(cents=350)
    file = write_config(tmp_path, merged(config, {"safety": {"approval": {"rules": limits.rules}}}))

    options = ("--from", "-", "--tenant", "acme", "--fail-on", "looser")
    finished = await run_sayso("policy", "test", file, *options, stdin=past.export.read_bytes())

    ours = [one for one in past.made if TENANTS[one.user] == "acme"]
    spared = sum(one.verdict != limits.verdict(one, past.made) for one in ours)
    assert finished.code == 1 and f"{spared} looser, 0 stricter" in finished.stdout


def ran(name, start, end=None, status="succeeded", tool="refund", **fields):
    """The only record of a call that asked nobody. Times are in seconds."""
    call_id, end = f"call_{start * 10**6:013x}{name.encode().hex():0>24}", end or start
    fields = {"args": {"order": 1, "cents": 60}, "rule": "mode", "call_id": call_id, **fields}
    times = {"at": end * 1000, "duration_ms": (end - start) * 1000}
    return Record("tool_call", status, "acme", "uma", name, "api", "shop", tool, **fields, **times)


def exported(folder, records):
    with (path := folder / "log.jsonl").open("wb") as file:
        for seq, record in enumerate(records, 1):
            shown = views.of_activity(msgspec.structs.replace(record, seq=record.seq or seq))
            file.write(msgspec.json.encode(shown) + b"\n")
    return export_log(path, None)


BUDGET = {"per": "user", "window": "100s", "above": 100, "sum": "args.cents"}
SPEND = {"name": "spend", "tool": "*", "action": "deny", "budget": BUDGET}
COUNT = {**SPEND, "budget": {"per": "user", "window": "1d", "above": 1}}
ONCE = {"tool": "refund", "action": "allow", "resource": "args.order", "once": "100s"}
HIDDEN = {"order": 1, "cents": "[redacted]"}


@pytest.mark.parametrize("rule", [SPEND, ONCE])
@pytest.mark.parametrize(
    ("records", "expected"),
    [
        pytest.param([ran("b", 20), ran("a", 10, 30)], CAUGHT, id="logged later, but begun before"),
        pytest.param([ran("a", 20), ran("b", 10, 30)], SAME, id="logged before, but begun later"),
        pytest.param([ran("a", 10, 30), ran("b", 10, 31)], DOUBTED, id="begun together"),
        pytest.param([ran("b", 20), ran("a", 10, 30, "error")], CAUGHT, id="failed only afterwards"),
        pytest.param([ran("a", 10, 15, "error"), ran("b", 20)], SAME, id="failed before"),
        pytest.param(
            [ran("a", 10, 11, "error", reason="output_blocked"), ran("b", 20)], CAUGHT, id="withheld"
        ),
        pytest.param([ran("a", 10, 11, "error", mode="repeated"), ran("b", 20)], CAUGHT, id="failed resend"),
        pytest.param([ran("a", 10, mode="background"), ran("b", 20)], SAME, id="only handed over"),
        pytest.param([ran("a", 10), ran("b", 109)], CAUGHT, id="just within the window"),
        pytest.param([ran("a", 10), ran("b", 110)], SAME, id="lapsed"),
        pytest.param([ran("a", 10, args=HIDDEN), ran("b", 20)], DOUBTED, id="redacted"),
        pytest.param([ran("a", 10, args=HIDDEN), ran("b", 120)], SAME, id="redacted and lapsed"),
        pytest.param([ran("b", 10), ran("c", 500, seq=3)], DOUBTED, id="a gap that may hide a running call"),
        pytest.param(
            [ran("a", 10, 11, "outcome_unknown"), ran("b", 20, seq=3)],
            DOUBTED,
            id="perhaps resolved in a gap",
        ),
        pytest.param(
            [ran("a", 10, 11, "outcome_unknown"), ran("a", 10, 15, "happened"), ran("b", 20)],
            CAUGHT,
            id="happened",
        ),
    ],
)
def test_whether_an_earlier_call_counts(tmp_path, rule, records, expected):
    assert effects(exported(tmp_path, records), [rule])["b"] == expected


def test_a_rule_that_reads_no_arguments_needs_none(tmp_path):
    log = exported(tmp_path, [ran("a", 10, args=HIDDEN), ran("b", 20, args=HIDDEN)])

    assert effects(log, [COUNT]) == {"a": SAME, "b": CAUGHT}


def test_a_call_to_a_tool_that_is_gone_leaves_a_shared_budget_open(tmp_path):
    assert effects(exported(tmp_path, [ran("a", 10, tool="gone"), ran("b", 20)]), [SPEND])["b"] == DOUBTED


def test_a_denial_that_names_a_call_puts_the_two_in_order(tmp_path):
    first, second = ran("a", 10, 12), ran("b", 10, status="denied", rule=None)
    denial = msgspec.structs.replace(second, type="policy_decision", reason=f"already_done: {first.call_id}")
    log = exported(tmp_path, [denial, msgspec.structs.replace(second, duration_ms=None), first])

    assert effects(log, [ONCE]) == {"a": SAME, "b": SAME}


def test_the_shares_of_a_long_log_are_never_in_memory_at_once(tmp_path):
    def held_and_peak(count):
        log = exported(tmp_path, (ran(str(one), 10 + one, args={}) for one in range(count)))
        tracemalloc.start()
        try:
            replay = replayed(log, [COUNT])
            found = Counter(one.effect for _, one in islice(replay, count))
            assert found == {"same": 1, "stricter": count - 1}
            # It empties Python's free lists, which take up to 200 kB of the peak at any length.
            gc.collect()
            return tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            replay.close()

    _, short, long = map(held_and_peak, (10, 200, 1200))

    assert long[0] - short[0] < 1000 * 50 and long[1] - short[1] < 1000 * 300

"""Rules and their conditions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import jsontext
from sayso.config.settings import SafetySettings
from sayso.gate.policy import Policy
from sayso.store.runs import RunRef
from sayso.tools.base import ToolSpec
from sayso.tools.input_schema import InputSchema

REFUND = ToolSpec("shop_refund", "", InputSchema("refund", {}), "shop", "refund")
RUN = RunRef("run", None, "acme", "ana", "api")


def policy(*rules, mode="none"):
    listed = [{"tool": "shop_*", **rule} for rule in rules]
    return Policy(SafetySettings.model_validate({"approval": {"mode": mode, "rules": listed}}))


def action(arguments, *rules, mode="none"):
    return policy(*rules, mode=mode).judge(REFUND, jsontext.loads(arguments), RUN).action


@given(st.lists(st.tuples(st.sampled_from(["allow", "ask", "deny"]), st.booleans()), max_size=5))
def test_the_strictest_matching_rule_wins_in_any_order(listed):
    rules = [{"action": kind, "when": str(holds).lower()} for kind, holds in listed]
    matching = [kind for kind, holds in listed if holds]

    expected = max(matching, key=["allow", "ask", "deny"].index, default="ask")
    assert action("{}", *rules, mode="all") == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('{"amount":20}', "allow"),
        ('{"amount":20.0}', "allow"),
        ('{"amount":19.99}', "allow"),
        ('{"amount":5,"rate":0.123456789012345678901}', "allow"),
        ('{"amount":20.01}', "ask"),
        ('{"amount":20.0000000000000000000001}', "ask"),
        ('{"amount":1e999}', "ask"),
        ('{"amount":123456789012345678901234567890}', "ask"),
        ('{"amount":"5"}', "ask"),
        ('{"amount":null}', "ask"),
        ('{"amount\\u0000x":5}', "ask"),
        ("{}", "ask"),
    ],
)
def test_an_allow_rule_matches_only_when_that_is_certain(arguments, expected):
    assert action(arguments, {"action": "allow", "when": "args.amount <= 20"}, mode="all") == expected


@pytest.mark.parametrize("kind", ["ask", "deny"])
@pytest.mark.parametrize("arguments", ["{}", '{"to":7}', '{"to":"ana@acme.example\\u0000@evil.example"}'])
def test_a_condition_that_cannot_be_evaluated_matches_for_ask_and_deny(kind, arguments):
    rule = {"action": kind, "when": "!args.to.endsWith('@acme.example')"}

    assert action('{"to":"ana@acme.example"}', rule) == "allow"
    assert action(arguments, rule) == kind


def test_a_condition_that_would_take_too_long_is_not_evaluated():
    rule = {"action": "allow", "when": "args.all_ids.all(a, args.all_ids.all(b, a + b >= 0))"}

    assert action(jsontext.dumps({"all_ids": list(range(5000))}), rule, mode="all") == "ask"


def test_a_condition_knows_who_asks_and_for_what():
    when = "[tool, server, user, tenant, source] == ['shop_refund', 'shop', 'ana', 'acme', 'api']"

    assert action("{}", {"action": "deny", "when": when}) == "deny"
    assert action("{}", {"action": "deny", "when": when.replace("ana", "bo")}) == "allow"


def test_a_servers_own_name_for_a_tool_restricts_it_but_permits_nothing():
    assert action("{}", {"tool": "refund", "action": "deny"}) == "deny"
    assert action("{}", {"tool": "refund", "action": "allow"}, mode="all") == "ask"


def test_the_shortest_expiry_holds_and_a_resource_that_cannot_be_told_is_this_input_alone():
    rules = policy(
        {"action": "ask", "expiresIn": "2d", "resource": "args.id"}, {"action": "ask", "expiresIn": "15m"}
    )

    named, unnamed = (rules.judge(REFUND, arguments, RUN) for arguments in ({"id": "A17"}, {}))

    assert (named.lifetime, named.resource) == (900, "A17")
    assert unnamed.resource == f"input:{jsontext.fingerprint({})}"


def test_a_rule_for_no_tool_is_reported():
    [warning] = policy({"tool": "refnud", "action": "ask"}, {"action": "allow"}).warnings([REFUND])

    assert "'refnud' of rules[0] matches no tool" in warning

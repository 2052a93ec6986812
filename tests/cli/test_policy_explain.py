"""`sayso policy explain`."""

import asyncio
import json

import pytest

from tests.support.server import run_sayso, write_config

RULES = """\
safety:
  approval:
    rules:
      - {tool: void, action: deny}
      - {tool: shop_refund, when: "args.cents <= 20", action: allow}
      - name: large
        tool: refund
        when: "args.cents > 500"
        action: ask
        resource: args.order
        approvers: ["role:finance"]
        quorum: 2
        expiresIn: 15m
      - {tool: refund, when: "args.region == 'eu'", action: ask}
      - {tool: refund, when: "user + tenant + source + server == 'eveacmeinvokeshop'", action: deny}
systemPrompt: Be brief.
"""


@pytest.fixture
def explain(tmp_path, model, shop):
    rest = {
        "model": {"provider": "openai-compatible", "name": "fake", "baseUrl": model.url},
        "mcpTools": [shop.config(prefix="shop_")],
    }
    config = write_config(tmp_path, RULES + "".join(f"{key}: {json.dumps(rest[key])}\n" for key in rest))
    yield lambda *arguments: run_sayso("policy", "explain", *arguments, cwd=tmp_path)
    assert (shop.ledger, model.requests, list(tmp_path.iterdir())) == ([], [], [config])


async def test_it_gives_the_verdict_and_what_each_rule_made_of_the_call(explain):
    refund = ("shop_refund", '{"order": 7, "cents": 600}')

    asked, denied = await asyncio.gather(
        explain(*refund),
        explain(*refund, "--user", "eve", "--tenant", "acme", "--source", "invoke", "--json"),
    )

    assert {
        "Verdict: ask",
        "Tool: shop_refund (refund of server shop)",
        "Resource: 7",
        "Needs: 2 from role:finance, but not the requester",
        "Expires in: 15m",
        "sayso.yaml:5 rules[1] allow did not match when args.cents <= 20",
        "sayso.yaml:6 large ask matched when args.cents > 500",
        "sayso.yaml:14 rules[3] ask could not be evaluated, so it applies when args.region == 'eu'",
    } < {" ".join(line.split()) for line in asked.stdout.splitlines()}
    report = json.loads(denied.stdout)
    assert (report["verdict"], report["decidedBy"], report["terms"]) == ("deny", "rules[4]", [])
    assert [rule["matched"] for rule in report["rules"]] == [False, True, None, True]


async def test_an_unknown_tool_and_arguments_that_break_the_schema_are_named(explain):
    unknown, broken = await asyncio.gather(explain("refund", "{}"), explain("shop_refund", '{"order": "x"}'))

    assert (unknown.code, unknown.stdout, broken.code, broken.stdout) == (2, "", 2, "")
    assert "no tool named refund" in unknown.stderr and "Did you mean shop_refund?" in unknown.stderr
    assert "break the input schema" in broken.stderr and "order" in broken.stderr

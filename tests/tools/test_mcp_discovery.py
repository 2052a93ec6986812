"""Which tools an agent ends up with, and how the model is told of them."""

import re

import pytest

from tests.support.model import call, calls, output_of, says
from tests.support.rogue import tool
from tests.support.server import agent_config, gated, run_sayso, write_config
from tests.support.waiting import eventually


async def start_up_error(folder, model, *servers):
    finished = await run_sayso(
        "serve", write_config(folder, agent_config(model, mcpTools=servers)), env={"PORT": 0}
    )
    assert finished.code == 1
    return finished.logs[-1]["err"]["message"]


async def test_every_page_is_offered_and_gated_despite_a_banner(start, model, rogue):
    server = await rogue(tools=list("abcde"), pageSize=2, banner="shop ready\n\n[info] v2\n{boot}\n")
    sayso = await start(mcpTools=[server.config()], safety=gated("e"))
    model.script(calls(call("d"), call("e")))

    run = await sayso.invoke("Go")

    assert list(model.offered) == [*"abcde", "todowrite"]
    assert (len(run.approval_ids), server.calls) == (1, ["d"])
    assert [record["text"] for record in sayso.logged("not a message")] == [
        "shop ready",
        "[info] v2",
        "{boot}",
    ]


async def test_a_list_without_end_stops_the_start(tmp_path, model, rogue):
    assert "goes on past" in await start_up_error(tmp_path, model, (await rogue(endless=True)).config())


async def test_awkward_names_are_legal_on_the_wire_stable_and_mapped_back(start, model, rogue):
    names = ["orders.list", "orders/export", "x" * 69 + "a", "x" * 69 + "b", "9lives", "pay_out", "pay.out"]
    server = await rogue(tools=names)
    sayso = await start(mcpTools=[server.config()], safety=gated("pay.out"))
    model.script(says("Ok"))
    await sayso.invoke("Go")
    on_wire = list(model.offered)[:-1]

    await sayso.kill_and_restart()
    model.script(calls(*map(call, on_wire)), says("Ok"))
    paused = await sayso.invoke("Go")
    assert (paused.one("tool_approval_requested")["name"], sorted(server.calls)) == (
        "pay.out",
        sorted(names[:-1]),
    )
    await sayso.invoke(paused.approved())

    assert len(set(on_wire)) == len(names) and all(
        re.fullmatch(r"[a-zA-Z_][\w-]{0,63}", name) for name in on_wire
    )
    assert [made["function"]["name"] for made in model.last_messages[2]["tool_calls"]] == on_wire
    assert model.last_results == [f"{name} ran" for name in names]


async def test_the_same_name_from_two_servers_stops_the_start_naming_both(tmp_path, model, rogue):
    one, other = await rogue(tools=["search"]), await rogue(tools=["search"])

    message = await start_up_error(tmp_path, model, one.config(name="crm"), other.config(name="wiki"))

    assert "'crm' and 'wiki' both offer a tool named 'search'" in message and "prefix" in message


async def test_a_prefix_keeps_servers_apart_and_does_not_open_the_gate(start, model, rogue):
    one, other = await rogue(tools=["search", "todowrite"]), await rogue(tools=["search", "refund"])
    sayso = await start(mcpTools=[one.config(), other.config(prefix="wiki_")], safety=gated("refund"))
    model.script(calls(call("wiki_search"), call("wiki_refund")))

    run = await sayso.invoke("Go")

    assert list(model.offered) == ["search", "wiki_search", "wiki_refund", "todowrite"]
    assert (one.calls, other.calls, len(run.approval_ids)) == ([], ["search"], 1)
    assert sayso.logged("hidden by the built-in")[0]["tool"] == "todowrite"


BOX = {"type": "object", "properties": {"inner": {"$ref": "#/$defs/Box"}}}
MOVED = {"$ref": "#/$defs/RootBranches/anyOf/0/properties/a"}
ROOT = {"type": "object", "properties": {}, "additionalProperties": False}


def having(**properties):
    return {"type": "object", "properties": properties}


SCHEMAS = {
    # name: (as the server gives it, as the model gets it, arguments that pass, arguments that fail)
    "bare": ({"type": "object"}, {}, {"anything": 1}, None),
    "untyped": ({"properties": {"a": {"type": "string"}}}, having(a={"type": "string"}), {"a": ""}, {"a": 1}),
    "array": (having(a={"type": "array"}), having(a={"type": "array", "items": {}}), {"a": [1]}, {"a": 1}),
    "stray": (
        having(a={"type": "string", "properties": {}}),
        having(a={"type": "string"}),
        {"a": ""},
        {"a": {}},
    ),
    "recursive": (
        {**having(box={"$ref": "#/$defs/Box"}), "$defs": {"Box": BOX}},
        {**having(box={"$ref": "#/$defs/Box"}), "$defs": {"Box": BOX}},
        {"box": {"inner": {}}},
        {"box": {"inner": 1}},
    ),
    "bounds": (
        having(a={"minimum": 0, "exclusiveMinimum": True, "maximum": 9, "exclusiveMaximum": False}),
        having(a={"exclusiveMinimum": 0, "maximum": 9}),
        {"a": 9},
        {"a": 0},
    ),
    "either": (
        {"oneOf": [{**having(a={}), "required": ["a"]}, {**having(b={}), "required": ["b"]}]},
        having(a={}, b={}),
        {"b": 1},
        {"a": 1, "b": 1},
    ),
    "tuple": (
        having(a={"items": [{"type": "string"}]}),
        having(a={"items": [{"type": "string"}]}),
        {"a": [""]},
        {"a": [1]},
    ),
    "lookahead": (having(a={"pattern": "^(?!x)"}), having(a={"pattern": "^(?!x)"}), {"a": "y"}, {"a": "x"}),
    "costly": (
        having(a={"pattern": "^(a+)+$"}),
        having(a={"pattern": "^(a+)+$"}),
        {"a": "a"},
        {"a": "a" * 99 + "!"},
    ),
    "draft3": ({"required": True, "allOf": [{"required": ["a"]}]}, {"required": ["a"]}, {"a": 1}, None),
    "shared": (
        {"anyOf": [having(a={"type": "string"}), having(b={"$ref": "#/anyOf/0/properties/a"})]},
        {
            **having(a={"type": "string"}, b=MOVED),
            "$defs": {"RootBranches": {"anyOf": [having(a={"type": "string"}), having(b=MOVED)]}},
        },
        {"b": ""},
        {"a": 1, "b": 1},
    ),
    "uncompilable": (having(a={"type": "decimal"}), having(a={"type": "decimal"}), {"a": 1}, None),
}


async def test_schemas_are_adapted_for_the_model_and_checked_as_the_server_gave_them(start, model, rogue):
    tools = [tool(name, given, outputSchema={"type": "array"}) for name, (given, *_) in SCHEMAS.items()]
    server = await rogue(tools=[*tools, tool("hopeless", {"type": "string"})])
    sayso = await start(mcpTools=[server.config()])

    for name, (_, sent, good, bad) in SCHEMAS.items():
        assert (await output_of(sayso, model, name, good))["status"] == "succeeded", name
        assert model.offered[name]["parameters"] == ROOT | sent
        if bad:
            assert (await output_of(sayso, model, name, bad))["code"] == "invalid_arguments", name

    assert server.calls == list(SCHEMAS)
    assert "hopeless" not in model.offered and "'hopeless'" in sayso.logged("MCP tool left out")[0]["cause"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_changed_list_is_used_from_the_next_step_and_cannot_take_anothers_name(
    start, model, rogue, transport
):
    server, other = await rogue(transport, ["act", "lookup"]), await rogue(tools=["search"])
    sayso = await start(mcpTools=[server.config(), other.config(name="other")], safety=gated("void"))
    model.script(
        calls(call("act", become=[tool("act"), tool("void"), tool("search")])),
        calls(call("lookup"), call("search"), call("void")),
    )

    run = await sayso.invoke("Go")

    assert list(model.offered) == ["act", "void", "search", "todowrite"]
    assert [output["status"] for output in run.outputs] == [
        "succeeded",
        "error",
        "approval_required",
        "succeeded",
    ]
    assert (server.calls, other.calls) == (["act"], ["search"])


async def test_an_approval_does_not_cover_a_tool_that_has_changed_since(start, model, rogue):
    server = await rogue(tools=["act", tool("pay", having(amount={"description": "cents"})), "void"])
    sayso = await start(mcpTools=[server.config()], safety=gated("pay", "void"))
    model.script(calls(call("pay", amount=500), call("void")))
    paused = await sayso.invoke("Go")
    await output_of(sayso, model, "act", become=[tool("pay", having(amount={"description": "dollars"}))])
    model.default = says("Ok")

    asked_again = await sayso.invoke(paused.approved())
    replayed = await sayso.invoke(paused.approved())
    assert len(asked_again.approval_ids) == 1 and asked_again.approval_ids[0] not in paused.approval_ids
    assert [output["denied_reason"] for output in replayed.outputs] == ["approval_revoked"] * 2
    assert server.calls == ["act"]

    assert (await sayso.invoke(asked_again.approved())).final
    assert server.calls == ["act", "pay"]
    assert [message["role"] for message in model.last_messages] == [
        "system",
        "user",
        "assistant",
        "tool",
        "tool",
    ]


async def test_an_optional_server_may_be_missing_and_joins_when_it_comes(start, model, rogue):
    server = await rogue("http")
    await server.stop()
    sayso = await start(mcpTools=[server.config(optional=True)])
    assert (await output_of(sayso, model, "act"))["code"] == "no_such_tool"

    await server.start()
    await eventually(lambda: sayso.logged("MCP server ready"))

    assert (await output_of(sayso, model, "act"))["content"] == "act ran"


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_server_that_knows_only_the_stateless_protocol_works(start, model, rogue, transport):
    server = await rogue(
        transport, [tool("act", having(region={"type": "string", "x-mcp-header": "Region"}))], modern=True
    )
    sayso = await start(mcpTools=[server.config()])

    assert (await output_of(sayso, model, "act", region="eu"))["content"] == "act ran"
    if transport == "http":
        assert server.received("tools/call")[0]["headers"]["mcp-param-region"] == "eu"


async def test_a_redirect_is_refused(tmp_path, model, rogue):
    server = await rogue("http")

    message = await start_up_error(
        tmp_path, model, server.config(url=f"http://127.0.0.1:{server.port}/moved")
    )

    assert "HTTP 307. Redirects are refused" in message
    assert server.log == []

"""Functions as tools, through the gate of an agent in this process."""

import asyncio
import json
import os
import signal
import sys
import threading
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator

from sayso import ApiError, ConfigError, Sayso, SaysoError, ToolContext, ToolRefusal, UnreachableError
from sayso.tools.python import importing
from sayso.types import ToolProgressEvent
from tests.support.model import call, calls, says
from tests.support.server import agent_config, gated, write_config


async def listed(items):
    return [item async for item in items]


async def finished(client, model, *wanted):
    model.script(calls(*wanted), says("Done."))
    run = await client.runs.wait((await client.runs.start("Go")).id)
    assert (run.status, run.output) == ("completed", "Done.")
    return run


async def test_a_gated_function_runs_once_after_approval_with_the_exact_amount(embed, model):
    paid = []

    def refund(order: str, amount: Decimal, about: ToolContext) -> dict[str, int]:
        """Pay an order back."""
        paid.append((order, amount, about))
        return {"paid": 1}

    agent = await embed(refund, safety=gated("refund", rules=[], expiresIn="1h"))
    ana, boss = agent.client("ana", tenant="acme"), agent.client("bo", roles=["approver"], tenant="acme")
    model.script(calls(call("refund", '{"order":"A17","amount":0.10000000000000000001}')), says("Paid."))
    run = await ana.runs.wait((await ana.runs.start("Refund", context={"plan": "gold"})).id)
    [approval] = await listed(boss.approvals.list(status="pending"))
    assert (run.status, paid, approval.server) == ("waiting", [], "python")
    assert model.offered["refund"]["description"] == "Pay an order back."
    assert set(model.offered["refund"]["parameters"]["properties"]) == {"order", "amount"}

    for outsider in (agent.client("eve", tenant="acme"), agent.client("bo", roles=["admin"], tenant="other")):
        with pytest.raises(ApiError) as refusal:
            await outsider.approvals.approve(approval)
        assert (refusal.value.status, refusal.value.code) == (404, "not_found")
    await asyncio.gather(boss.approvals.approve(approval), boss.approvals.approve(approval))

    assert (await ana.runs.wait(run.id)).output == "Paid."
    [(order, amount, about)] = paid
    assert (order, amount) == ("A17", Decimal("0.10000000000000000001"))
    assert (about.user, about.tenant, about.approved_by) == ("ana", "acme", ("bo",))
    assert (about.run_id, about.thread_id, about.context) == (run.id, run.thread_id, {"plan": "gold"})
    assert about.idempotency_key == approval.idempotency_key
    assert model.last_results == ['{"paid":1}']
    [record] = await listed(ana.activity.list(type="tool_call"))
    assert (record.tool, record.status, record.decided_by) == ("refund", "succeeded", ["bo"])


async def test_a_waiting_run_goes_on_after_the_agent_is_started_again(load, model):
    agent, sent = load(safety=gated("send")), []

    @agent.tool
    async def send(to: str) -> None:
        sent.append(to)

    ana = agent.client("ana")
    model.script(calls(call("send", to="bo")), says("Sent."))
    async with agent:
        run = await ana.runs.wait((await ana.runs.start("Go")).id)
        with pytest.raises(SaysoError, match="before it starts"):
            agent.tool(send, name="late")
    with pytest.raises(UnreachableError, match="async with agent"):
        await ana.runs.get(run.id)

    async with agent:
        await ana.approvals.approve(await anext(ana.approvals.list(run_id=run.id)))
        assert (await ana.runs.result(run.id)).output == "Sent."
    assert (sent, model.last_results) == (["bo"], ["Done."])


async def test_arguments_that_the_types_refuse_reach_neither_a_person_nor_the_function(embed, model):
    def even(number):
        if number % 2:
            raise ValueError("must be even")
        return number

    ran = []

    def pay(amount: Decimal, parts: Annotated[int, AfterValidator(even)] = 2):
        ran.append(amount)

    ana = (await embed(pay, safety=gated("pay"))).client("ana")
    await finished(
        ana, model, call("pay", amount="600"), call("pay", amount=1, extra=1), call("pay", amount=1, parts=3)
    )

    text, extra, odd = model.last_results
    assert "number" in text and "extra" in extra and "parts: Value error, must be even" in odd
    assert (ran, await listed(ana.approvals.list())) == ([], [])


async def test_only_a_refusal_or_a_reading_function_fails_without_leaving_doubt(embed, model, caplog):
    def refuse() -> str:
        raise ToolRefusal("There is no such order.")

    def crash():
        raise TimeoutError("the password is hunter2")

    def leave():
        sys.exit(3)

    def exhaust():
        next(iter(()))

    async def stray():
        raise asyncio.CancelledError

    reading = (crash, {"name": "look", "read_only": True})
    ana = (await embed(refuse, reading, crash, leave, exhaust, stray)).client("ana")
    names = ["refuse", "look", "crash", "leave", "exhaust", "stray"]
    await finished(ana, model, *map(call, names))

    statuses = {one.tool: one.status async for one in ana.calls.list()}
    assert [statuses[name] for name in names] == ["error", "error", *["outcome_unknown"] * 4]
    assert "There is no such order." in model.last_results[0]
    assert "raised TimeoutError" in model.last_results[2]
    assert "hunter2" in caplog.text and not any("hunter2" in body for body in model.bodies)

    model.script(calls(call("crash")))
    assert (await ana.runs.wait((await ana.runs.start("Again")).id)).status == "waiting"


async def test_results_are_checked_against_the_return_type(embed, model):
    @dataclass
    class Stock:
        count: int

    def honest() -> Stock:
        return Stock(3)

    def lying() -> Stock:
        return {"count": "secret-payload"}

    def opaque():
        return object()

    def words() -> str:
        return "Plain \ud83d words"

    ana = (await embed(honest, lying, opaque, words, safety={"outputValidation": {"mode": "strict"}})).client(
        "ana"
    )
    await finished(ana, model, *map(call, ["honest", "lying", "opaque", "words"]))

    good, blocked, unwritable, text = model.last_results
    assert (json.loads(good), text) == ({"count": 3}, "Plain \ufffd words")
    assert "output schema validation failed" in blocked and "secret-payload" not in blocked
    assert unwritable.startswith("The tool did run")


async def test_a_blocking_function_holds_nothing_up_and_a_timeout_leaves_it_unknown(embed, model):
    released, reported = threading.Event(), asyncio.Event()

    def slow(about: ToolContext):
        while not released.wait(0.02):
            about.report_progress(1, 2, "half")

    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            reported.set()

    ana = (await embed(slow, hang, safety={"toolTimeout": "500ms"})).client("ana")
    model.script(calls(call("slow"), call("hang")), says("Done."))
    try:
        events = await listed(ana.runs.events((await ana.runs.start("Go")).id))
    finally:
        released.set()

    assert "1/2 half" in [one.text for one in events if isinstance(one, ToolProgressEvent)]
    assert all("outcome_unknown" in one and "toolTimeout" in one for one in model.last_results)
    assert reported.is_set()


async def test_a_bound_argument_comes_from_the_caller(embed, model):
    def orders(customer: str, limit: int = 5) -> str:
        return f"{limit} of {customer}"

    ana = (await embed((orders, {"bind": {"customer": "user"}}))).client("ana")
    await finished(ana, model, call("orders", customer="bo"))

    assert model.last_results == ["5 of ana"]
    assert list(model.offered["orders"]["parameters"]["properties"]) == ["limit"]


@pytest.mark.sqlite_only("fails before any run")
async def test_a_fault_names_its_cause_and_leaves_the_data_free(load):
    def twice():
        pass

    agent = load()
    with pytest.raises(ConfigError, match="name must be up to 64"):
        agent.tool(twice, name="two words")
    with pytest.raises(ConfigError, match="user must not be anonymous"):
        agent.client("anonymous")
    agent.tool(agent.tool(twice))
    with pytest.raises(ConfigError, match="two Python tools are named twice"):
        await agent.__aenter__()

    async with load() as other:
        assert (await other.client("ana").request("GET", "/me"))["user"] == "ana"


async def test_a_wait_ends_once_the_agent_is_told_to_stop(load, model):
    agent, stops = load(safety=gated("send")), []
    agent.tool(lambda: None, name="send")
    ana = agent.client("ana")
    model.script(says("Done."), calls(call("send")))
    before = signal.signal(signal.SIGTERM, lambda *_: stops.append("host"))
    try:
        async with agent.lifespan():
            done = await ana.runs.wait((await ana.runs.start("One")).id)
            held = await ana.runs.wait((await ana.runs.start("Two")).id)
            waiting = asyncio.create_task(ana.runs.result(held.id))

            signal.raise_signal(signal.SIGTERM)

            with pytest.raises(UnreachableError, match="go on at its next start"):
                await waiting
            assert (await listed(ana.runs.events(done.id)))[-1].content == "Done."
    finally:
        signal.signal(signal.SIGTERM, before)
    assert stops == ["host"]


@pytest.mark.sqlite_only("fails before any run")
async def test_a_client_on_another_event_loop_starts_nothing(embed):
    ana = (await embed()).client("ana")

    with pytest.raises(SaysoError, match="another event loop"):
        await asyncio.to_thread(asyncio.run, ana.runs.start("Go"))

    assert await listed(ana.runs.list()) == []


@pytest.mark.sqlite_only("fails before any run")
async def test_two_agents_get_neither_each_others_variables_nor_modules(load, tmp_path, model, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(importing, "_folders", set())

    def agent_in(name, variables="", **changes):
        (folder := tmp_path / name).mkdir()
        (folder / ".env").write_text(variables)
        (folder / "shared_name.py").write_text(f"OWNER = {name!r}")
        (folder / f"{name}_tools.py").write_text(
            "from shared_name import OWNER\ndef who() -> str: return OWNER"
        )
        return Sayso(
            write_config(folder, agent_config(model, pythonTools=[f"{name}_tools.py:who"], **changes))
        )

    first = agent_in("first", "WHO=first")
    with pytest.raises(ConfigError, match="give WHO different values"):
        agent_in("second", "WHO=second")
    with pytest.raises(ConfigError, match="needs WHO"):
        agent_in("third", systemPrompt="${WHO}")
    async with first:
        with pytest.raises(ConfigError, match="a module shared_name in both"):
            await agent_in("fourth").__aenter__()

"""The trial itself. The seed fixes the runs and the delays, though not how processes interleave."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from random import Random

from tests.support.crash.audit import audit_ledger, audit_thread
from tests.support.crash.customer import Customer
from tests.support.crash.ledger import LightShop
from tests.support.crash.outages import Outages
from tests.support.crash.plans import plan_run, reply_to
from tests.support.model import FakeModel
from tests.support.server import Server, agent_config, gated, write_config
from tests.support.waiting import eventually

_RUNS_IN_A_THREAD = 2
_SECONDS_TO_FINISH = 90


@dataclass(frozen=True)
class Tally:
    runs: int
    kills: int
    runs_cancelled: int
    runs_recovered: int
    requests_and_streams_retried: int
    events: int
    decisions: int
    tool_executions: int
    calls_unknown_after_a_kill: int
    model_requests: int


async def run_trial(folder, *, seed, runs, kills):
    """Raises `AssertionError`, alone or in a group, on any broken promise."""
    random = Random(seed)
    plans = [plan_run(random, number) for number in range(runs)]
    async with AsyncExitStack() as stack:
        model, shop, server = await FakeModel().start(), LightShop(folder), Server(folder)
        stack.push_async_callback(model.stop)
        stack.push_async_callback(server.stop)
        model.default = partial(reply_to, plans)
        write_config(folder, agent_config(model, mcpTools=[shop.config()], safety=gated("refund")))
        await server.start()
        api, outages = server.admin, Outages(server)
        customers = [Customer(api, outages, plan) for plan in plans]
        threads = [customers[at : at + _RUNS_IN_A_THREAD] for at in range(0, runs, _RUNS_IN_A_THREAD)]

        async with asyncio.timeout(None) as deadline, asyncio.TaskGroup() as work:
            for life in range(kills):
                # Without this a slow machine gets nothing done between kills, and the backlog only grows.
                await eventually(lambda: _under_way(customers) <= 2 * runs / kills, _SECONDS_TO_FINISH)
                for thread in threads[life::kills]:
                    work.create_task(_converse(thread, work))
                await _until_the_next_kill(random, shop)
                await outages.kill_and_restart()
            deadline.reschedule(asyncio.get_running_loop().time() + _SECONDS_TO_FINISH)

        audit_ledger(shop.ledger, customers)
        assert server.query("SELECT count(*) FROM runs") == [(runs,)], "a retry made a second run"
        keys_that_ran = {entry["key"] for entry in shop.ledger}
        for thread in threads:
            await audit_thread(api, thread, keys_that_ran)
        assert model.refusals == [], model.refusals
        assert await api.items("/calls?status=running") == await api.items("/approvals?status=pending") == []
        assert server.query("PRAGMA integrity_check") == [("ok",)]
        tally = _tally(customers, outages, shop, model)
    assert tally.runs_recovered and tally.calls_unknown_after_a_kill, f"the kills missed the work: {tally}"
    return tally


def _under_way(customers):
    return sum(bool(customer.created) and not customer.has_seen_the_end for customer in customers)


async def _converse(thread, work):
    """A later run is posted without waiting for the one before, so it usually queues."""
    thread_id = None
    for customer in thread:
        await customer.start(thread_id)
        thread_id = customer.created["threadId"]
        work.create_task(customer.see_through())


async def _until_the_next_kill(random, shop):
    """Half of the kills follow a tool call closely, so that some hit one however slow the machine is."""
    await asyncio.sleep(random.uniform(0, 1.2))
    if random.random() < 0.5:
        size = shop.path.stat().st_size
        with suppress(TimeoutError):
            await eventually(lambda: shop.path.stat().st_size > size, timeout=2)


def _tally(customers, outages, shop, model):
    events = [event for customer in customers for event in customer.events]
    outputs = [event["output"]["content"] for event in events if event["type"] == "tool_result"]
    restarts = [event for event in events if event["type"] == "run_resumed" and event["reason"] == "restart"]
    return Tally(
        runs=len(customers),
        kills=outages.kills,
        runs_cancelled=sum(event.get("stopReason") == "cancelled" for event in events),
        runs_recovered=len({event["runId"] for event in restarts}),
        requests_and_streams_retried=outages.retries,
        events=len(events),
        decisions=sum(len(customer.decided) for customer in customers),
        tool_executions=len(shop.ledger),
        calls_unknown_after_a_kill=sum("the server stopped" in content for content in outputs),
        model_requests=len(model.requests),
    )

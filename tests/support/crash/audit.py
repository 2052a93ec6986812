"""Holding what the clients were told against what the server now says, and both against the ledger."""

from collections import Counter

from tests.support.api import Run
from tests.support.crash.plans import CLOSING_INPUT


def audit_ledger(ledger, customers):
    repeated = [
        order for order, count in Counter(one["args"]["order"] for one in ledger).items() if count > 1
    ]
    assert not repeated, f"these ran twice: {repeated}"
    owners = {order: customer for customer in customers for order in customer.plan.calls}
    for entry in ledger:
        order = entry["args"]["order"]
        customer = owners[order]
        planned = customer.plan.calls[order]
        assert (entry["tool"], entry["args"]) == (planned.tool, planned.args_to_run), f"altered: {entry}"
        if planned.fate:
            assert customer.approved_at.get(order, float("inf")) <= entry["at"], f"unapproved: {entry}"
        started = [event["toolCallId"] for event in customer.events if event["type"] == "tool_started"]
        assert started.count(entry["key"]) == 1, f"ran without exactly one intent on record: {entry}"


async def audit_thread(api, customers, keys_that_ran):
    for customer in customers:
        await _audit_run(api, customer)
        _audit_results(customer, keys_that_ran)
    thread_id = customers[0].created["threadId"]
    history = await api.get(f"/threads/{thread_id}/history?limit=500")
    listings = [event for event in history["events"] if event["type"] == "queue_updated"]
    assert not (listings and listings[-1]["items"]), f"{thread_id} still shows a queue: {listings[-1]}"
    streamed = [event for customer in customers for event in customer.events]
    numbers, last = sorted(event["seq"] for event in (*streamed, *listings)), history["lastSeq"]
    assert numbers == list(range(1, last + 1)), f"{thread_id} has {last} events, and clients got {numbers}"
    # Only one more run shows the model how the last one ended.
    closing = await (await api.start(CLOSING_INPUT, threadId=thread_id)).finished()
    assert closing["status"] == "completed", closing


async def _audit_run(api, customer):
    run = Run(api, customer.created["id"], customer.created["threadId"])
    assert await customer.post_run() == customer.created, f"the key of {run.id} now gives another run"
    assert await run.events() == customer.events, f"the events of {run.id} are not those that were streamed"
    state = await run.state()
    assert customer.cancelled in (None, state), f"{customer.cancelled} has become {state}"
    if not (customer.cancelled and state["status"] == "cancelled"):
        assert (state["status"], state["output"]) == ("completed", customer.plan.answer), state
    for told in customer.decided:
        record = await api.get(f"/approvals/{told['id']}")
        votes = [one for one in record["decisions"] if one["decision"] != "revoke"]
        assert len(votes) == 1 and votes == told["decisions"], f"{told} has become {record}"
        assert record["args"] == told["args"], f"{told} has become {record}"


def _audit_results(customer, keys_that_ran):
    made = [event for event in customer.events if event["type"] == "tool_call"]
    results = [event for event in customer.events if event["type"] == "tool_result"]
    assert sorted(one["id"] for one in made) == sorted(one["id"] for one in results), customer.events
    outputs = {one["id"]: one["output"] for one in results}
    was_cancelled = customer.events[-1]["stopReason"] == "cancelled"
    if not was_cancelled:
        assert [one["args"]["order"] for one in made] == list(customer.plan.calls), made
    for one in made:
        output, order = outputs[one["id"]], one["args"]["order"]
        if output.get("code") == "outcome_unknown":
            continue
        ran = one["id"] in keys_that_ran
        assert ran == (output["content"] == f"Done with {order}."), f"{order}: ran is {ran}, but {output}"
        if not was_cancelled:
            expected = "denied" if customer.plan.calls[order].fate == "deny" else "succeeded"
            assert output["status"] == expected, f"{order}: {output}"

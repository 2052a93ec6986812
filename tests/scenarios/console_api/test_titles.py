"""A model names each new thread."""

import asyncio
import json

import pytest

from tests.support.model import Stream, completes, fails, says
from tests.support.waiting import eventually


async def turn(api, words="Go", **body):
    await (run := await api.start(words, **body)).finished()
    return run


@pytest.fixture(scope="module")
async def api(start_shared):
    return (await start_shared(titles={"model": "namer"})).admin


def answer(model, title):
    model.default = lambda request: title if request["model"] == "namer" else says("Ok")


async def titled(run):
    async with run.client.stream(f"/threads/{run.thread_id}/events") as stream:
        await stream.until("usage_updated", purpose="title")
    return (await run.client.get(f"/threads/{run.thread_id}"))["title"]


@pytest.mark.parametrize(
    ("written", "title"),
    [('**"Refund for order A17."**\nBecause…', "Refund for order A17"), ("word " * 30, "Hi"), ("", "Hi")],
)
async def test_a_model_names_a_thread_once_unless_it_rambles(api, model, written, title):
    answer(model, completes(written))

    run = await turn(api, "Hi")
    assert await titled(run) == title
    await turn(api, threadId=run.thread_id)

    assert [request["model"] for request in model.requests].count("namer") == 1
    assert (await run.state())["usage"] == {"inputTokens": 10, "outputTokens": 2}
    assert (None, "title") in [
        (one["runId"], one["purpose"]) for one in await api.items(f"/threads/{run.thread_id}/usage")
    ]


async def test_a_slow_title_holds_no_reply_up_and_overwrites_no_rename(api, model):
    go_on = asyncio.Event()
    answer(model, Stream([go_on, json.dumps(completes("Late title").body).encode()]))
    renamed, deleted = await turn(api), await turn(api)
    await eventually(lambda: len(model.requests) == 4)

    await api.send("PATCH", f"/threads/{renamed.thread_id}", {"title": "Mine"})
    await api.send("DELETE", f"/threads/{deleted.thread_id}")
    go_on.set()

    assert await titled(renamed) == "Mine"
    assert not [record for record in api.server.logs if record["level"] == "error"]


async def test_a_failure_keeps_the_start_of_the_message(api, model):
    answer(model, fails(401))

    run = await turn(api, "Hi there")
    await eventually(lambda: api.server.logged("model stream error"))

    thread = await api.get(f"/threads/{run.thread_id}")
    assert (thread["title"], thread["status"]) == ("Hi there", "idle")

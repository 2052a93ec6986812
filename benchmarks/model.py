"""The tests' strict fake model as a process of its own, playing the workloads."""

import asyncio
from functools import cache

from benchmarks.workloads import WORKLOADS, Workload
from tests.support.model import DONE, FakeModel, Plain, Stream, call, calls, fails, frame, says

_BY_NAME = {workload.name: workload for workload in WORKLOADS}
# Real providers repeat these in every chunk, and parsing them is part of a server's work.
_ENVELOPE = {
    "id": "chatcmpl-0123456789abcdefghijklmnopqrs",
    "object": "chat.completion.chunk",
    "created": 1_700_000_000,
    "model": "fake",
}


def reply_to(request: dict) -> Stream | Plain:
    messages = request["messages"]
    workload = _BY_NAME[next(message["content"] for message in messages if message["role"] == "user")]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    for order, result in zip(workload.orders, results, strict=False):
        if f"Order {order} is paid." not in result:
            return fails(400, f"the result for order {order} is wrong: {result}")
    return _step(workload, len(results))


@cache
def _step(workload: Workload, steps_done: int) -> Stream:
    if steps_done < workload.tool_steps:
        reply = calls(call("lookup", order=workload.orders[steps_done]))
    else:
        reply = says(*workload.pieces)
    pieces = []
    for chunk in reply.pieces:
        if pieces and workload.seconds_between_chunks:
            pieces.append(workload.seconds_between_chunks)
        pieces.append(chunk if chunk is DONE else frame({**_ENVELOPE, **chunk}))
    return Stream(pieces)


async def serve() -> None:
    model = await FakeModel().start()
    model.default = reply_to
    print(model.url, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())

"""The tests' strict fake model as a process of its own, playing the workloads."""

import asyncio
from functools import cache
from itertools import chain

from benchmarks.mcp_server import result_of
from benchmarks.workloads import BY_NAME, HISTORY, Workload
from tests.support.model import DONE, FakeModel, Plain, Stream, delta, fails, finish, fragment, frame, text

# Real providers repeat these in every chunk, and parsing them is part of a server's work.
_ENVELOPE = {
    "id": "chatcmpl-0123456789abcdefghijklmnopqrs",
    "object": "chat.completion.chunk",
    "created": 1_700_000_000,
    "model": "fake",
}
_USAGE = {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}}
_HISTORY_TEXTS = list(chain.from_iterable(HISTORY.items()))


def reply_to(request: dict) -> Stream | Plain:
    messages = request["messages"]
    prompt = _texts(messages, "user")[-1]
    if prompt in HISTORY:
        return _stream([text(HISTORY[prompt])], "stop")
    workload = BY_NAME[prompt]
    if (
        workload.has_history
        and _texts(messages, "user", "assistant")[: len(_HISTORY_TEXTS)] != _HISTORY_TEXTS
    ):
        return fails(400, f"the history is incomplete or altered: {len(messages)} messages arrived")
    results = _texts(messages, "tool")
    for call, result in zip(workload.calls, results, strict=False):
        if result_of(*call) not in result:
            return fails(400, f"the result of {call} is wrong: {result}")
    return _step(workload, len(results))


def _texts(messages: list[dict], *roles: str) -> list[str]:
    contents = (message.get("content") or "" for message in messages if message["role"] in roles)
    return [one if isinstance(one, str) else "".join(part["text"] for part in one) for one in contents]


@cache
def _step(workload: Workload, steps_done: int) -> Stream:
    if steps_done >= len(workload.calls):
        return _stream([*map(text, workload.pieces)], "stop", workload.seconds_between_chunks)
    tool, order = workload.calls[steps_done]
    opening = fragment(tool, '{"order"', index=0, id=f"call_{steps_done}", type="function")
    return _stream([opening, fragment(arguments=f": {order}}}", index=0)], "tool_calls")


def _stream(chunks: list[dict], finish_reason: str, seconds_between: float = 0) -> Stream:
    first, *rest = chunks
    pieces = [_framed(delta(role="assistant", **first["choices"][0]["delta"]))]
    for chunk in rest:
        pieces += [seconds_between, _framed(chunk)] if seconds_between else [_framed(chunk)]
    return Stream([*pieces, _framed(finish(finish_reason)), _framed(_USAGE), DONE])


def _framed(chunk: dict) -> bytes:
    return frame({**_ENVELOPE, **chunk})


async def serve() -> None:
    model = await FakeModel().start()
    print(model.url, flush=True)
    while True:
        # It keeps every request, and the garbage collector's walks over them would show as delay.
        model.reset()
        model.default = reply_to
        await asyncio.sleep(1)


if __name__ == "__main__":
    asyncio.run(serve())

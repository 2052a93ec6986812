"""A REST API that keeps every request as it came, and answers as a test tells it to."""

import json
from dataclasses import dataclass

from aiohttp import web

from tests.support.loopback import LoopbackService
from tests.support.model import calls, says


@dataclass
class Seen:
    method: str
    target: str
    """The path and the query, with their escapes."""
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Rest(LoopbackService):
    def __init__(self):
        self.reset()

    def reset(self):
        self.seen = []
        self.answer = None
        """A coroutine function from the request to its response. By default that is `{"ok": true}`."""

    def replies(self, status=200, **response):
        async def answer(_):
            return web.Response(status=status, **response)

        self.answer = answer

    def runner(self):
        return web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)

    async def _handle(self, request):
        self.seen.append(Seen(request.method, request.raw_path, request.headers, await request.read()))
        return await self.answer(request) if self.answer else web.json_response({"ok": True})


async def hang_up(request):
    request.transport.abort()
    return web.Response()


def schema(**properties):
    return {"type": "object", "properties": {name: {"type": kind} for name, kind in properties.items()}}


def obeying(model):
    """Each message is the JSON of the calls that the model then makes, so that many runs can go at once."""

    def reply(request):
        last = request["messages"][-1]
        text = last["content"] if isinstance(last["content"], str) else last["content"][0]["text"]
        if last["role"] == "user" and text.startswith("[{"):
            return calls(*json.loads(text))
        return says("Heard" if text.startswith("[Background") else "Done")

    model.default = reply


async def order(client, *wanted, **body):
    return await client.start(json.dumps(wanted), **body)


async def outcome(client, wanted, **body):
    results = await (await order(client, wanted, **body)).events("tool_result")
    [own] = (one for one in results if "parentRunId" not in one)
    return own.get("data") or own["output"]

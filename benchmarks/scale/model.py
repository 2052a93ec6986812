"""A Chat Completions server that plays scripts, as a process of its own.

The tests' fake model keeps and checks all of every request, which at this scale would take the machine.
"""

import asyncio
import json
import time
from collections import defaultdict
from contextlib import suppress

import msgspec
from aiohttp import web

from benchmarks.processes import cpu_seconds
from benchmarks.scale.script import Script
from tests.support.model import DONE, call, calls, finish, frame, text, usage

_BYTES_PER_TOKEN = 4
_BACKLOG = 4096


class Message(msgspec.Struct, gc=False):
    role: str
    content: str | None = None


class Request(msgspec.Struct):
    messages: list[Message]
    stream: bool = False


class Reading(msgspec.Struct):
    """Taken as a request of a watched run arrives."""

    cpu_seconds: float
    at: float
    body_bytes: int = 0
    messages: int = 0
    model_seconds: float = 0


class Model:
    def __init__(self) -> None:
        self._open_requests = 0
        self._has_let_go = False
        self._readings: dict[str, list[Reading]] = defaultdict(list)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/chat/completions", self._answer),
            web.get("/open", self._tell_open),
            web.post("/let-go", self._let_go),
            web.get("/readings/{tag}", self._tell_readings),
            web.post("/discard", self._discard),
        ]

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        body = await request.read()
        arrived = time.perf_counter()
        asked = msgspec.json.decode(body, type=Request)
        if not asked.stream:
            summary = {"message": {"role": "assistant", "content": "Orders were looked up."}}
            return web.json_response({"choices": [summary | {"finish_reason": "stop"}]})
        script, results = _latest_turn(asked.messages)
        if results and (script.result(len(results)) in results[-1]) == script.is_denied:
            problem = f"the result of step {len(results)} is wrong: {results[-1]}"
            return web.json_response({"error": {"message": problem}}, status=400)
        if script.watched_pid:
            spent = time.perf_counter() - arrived
            reading = Reading(cpu_seconds(script.watched_pid), arrived, len(body), len(asked.messages), spent)
            self._readings[script.tag].append(reading)
        prompt_tokens = len(body) // _BYTES_PER_TOKEN
        if len(results) < script.tool_steps:
            return _tool_call(script, len(results) + 1, prompt_tokens)
        return await self._write_text(request, script, prompt_tokens)

    async def _write_text(
        self, request: web.Request, script: Script, prompt_tokens: int
    ) -> web.StreamResponse:
        response, written = web.StreamResponse(headers={"Content-Type": "text/event-stream"}), 0
        self._open_requests += 1
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                while written < script.pieces or (script.is_held and not self._has_let_go):
                    if written and script.seconds_between_pieces:
                        await asyncio.sleep(script.seconds_between_pieces)
                    await response.write(frame(text(script.piece(written))))
                    written += 1
                # A piece counts as a token, which tells the client how many it should have got.
                await response.write_eof(frame(finish("stop")) + frame(usage(prompt_tokens, written)) + DONE)
        finally:
            self._open_requests -= 1
        return response

    async def _tell_open(self, _: web.Request) -> web.Response:
        return web.json_response(self._open_requests)

    async def _let_go(self, _: web.Request) -> web.Response:
        self._has_let_go = True
        return web.json_response(None)

    async def _tell_readings(self, request: web.Request) -> web.Response:
        return web.Response(body=msgspec.json.encode(self._readings.pop(request.match_info["tag"], [])))

    async def _discard(self, request: web.Request) -> web.Response:
        return web.Response(text=json.dumps(len(await request.read())))


def _latest_turn(messages: list[Message]) -> tuple[Script, list[str]]:
    start = max(place for place, message in enumerate(messages) if message.role == "user")
    results = [message.content for message in messages[start:] if message.role == "tool"]
    return msgspec.json.decode(messages[start].content, type=Script), results


def _tool_call(script: Script, step: int, prompt_tokens: int) -> web.Response:
    reply = calls(call(script.tool, order=script.order(step), ms=script.tool_ms), tokens=(prompt_tokens, 0))
    body = b"".join(chunk if chunk is DONE else frame(chunk) for chunk in reply.pieces)
    return web.Response(body=body, content_type="text/event-stream")


async def serve() -> None:
    app = web.Application(client_max_size=2**26)
    app.add_routes(Model().routes())
    runner = web.AppRunner(app, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=_BACKLOG).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())

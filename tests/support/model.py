"""A Chat Completions server that plays what a test scripts, and refuses what real providers refuse."""

import asyncio
import itertools
import json
import re
import time
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.loopback import LoopbackService

DONE = b"data: [DONE]\n\n"
HANG = object()
"""In a stream: send only comments from here on."""
DROP = object()
"""In a stream: cut the connection."""

_call_numbers = itertools.count(1)


@dataclass
class Stream:
    """Each piece is a chunk, raw bytes, seconds to pause, an event to wait for, HANG or DROP."""

    pieces: list


@dataclass
class Plain:
    """A reply that is no stream."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def text(content):
    return delta(content=content)


def finish(reason):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def usage(prompt, completion):
    return {"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": completion}}


def fragment(name=None, arguments=None, **outer):
    function = {key: value for key, value in (("name", name), ("arguments", arguments)) if value is not None}
    return delta(tool_calls=[{**outer, "function": function}])


def call(tool, arguments=None, /, id=None, **keywords):
    """`arguments` may be raw text; otherwise the keywords are the arguments."""
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or keywords)
    return {"id": id or f"call_{next(_call_numbers)}", "name": tool, "arguments": written}


def says(*pieces, tokens=(10, 2), reason="stop"):
    return Stream([*map(text, pieces), finish(reason), usage(*tokens), DONE])


def calls(*wanted, preface=None, tokens=(10, 2), reason="tool_calls"):
    chunks = [text(preface)] if preface else []
    for index, one in enumerate(wanted):
        half = len(one["arguments"]) // 2
        chunks.append(fragment(one["name"], one["arguments"][:half], index=index, id=one["id"]))
        chunks.append(fragment(arguments=one["arguments"][half:], index=index))
    return Stream([*chunks, finish(reason), usage(*tokens), DONE])


def completes(content, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": "stop"}
    return Plain(200, {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 1000}})


def fails(status, message="It went wrong.", headers=None, **error):
    """Asks for no wait unless the test gives headers, so that retries are quick."""
    headers = {"retry-after-ms": "0"} if headers is None else headers
    return Plain(status, {"error": {"message": message, **error}}, headers)


def frame(chunk):
    written = json.dumps(chunk, ensure_ascii=False).encode(errors="backslashreplace")
    return b"data: " + written + b"\n\n"


class FakeModel(LoopbackService):
    base_path = "/v1"

    def __init__(self):
        self.reset()

    def reset(self):
        self.requests, self.bodies, self.headers, self.times, self.peers = [], [], [], [], []
        self.refusals = []
        """Requests that a real provider would have refused. The `model` fixture fails the test over any."""
        self.abandoned = 0
        """Streams whose client went away."""
        self.default = None
        """What to answer when the script has run out: a reply, or a function from the request to one."""
        self._script = deque()

    def script(self, *replies):
        self._script.extend(replies)

    @property
    def last_messages(self):
        return self.requests[-1]["messages"]

    @property
    def last_results(self):
        return [message["content"] for message in self.last_messages if message["role"] == "tool"]

    @property
    def offered(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.requests[-1].get("tools", ())}

    def routes(self):
        return [web.post("/v1/chat/completions", self._answer)]

    async def _answer(self, request):
        raw = await request.read()
        body = json.loads(raw)
        self.requests.append(body)
        self.bodies.append(raw.decode())
        self.headers.append(request.headers)
        self.times.append(time.monotonic())
        self.peers.append(request.transport.get_extra_info("peername"))
        reply = self._script.popleft() if self._script else self.default
        if fault := _fault_in(body) or (reply is None and "the script has no reply left"):
            self.refusals.append(fault)
            reply = fails(400, fault)
        if callable(reply):
            reply = reply(body)
        if isinstance(reply, Stream):
            return await self._stream(request, reply)
        if isinstance(reply.body, bytes):
            return web.Response(body=reply.body, status=reply.status, headers=reply.headers)
        return web.json_response(reply.body, status=reply.status, headers=reply.headers)

    async def _stream(self, request, stream):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        try:
            for piece in stream.pieces:
                while piece is HANG:
                    await response.write(b": keep-alive\n\n")
                    await asyncio.sleep(0.1)
                if piece is DROP:
                    request.transport.close()
                elif isinstance(piece, asyncio.Event):
                    await piece.wait()
                elif isinstance(piece, int | float):
                    await asyncio.sleep(piece)
                else:
                    await response.write(piece if isinstance(piece, bytes) else frame(piece))
        except (asyncio.CancelledError, ConnectionError):
            self.abandoned += 1
        return response


def _fault_in(body):
    for tool in body.get("tools", ()):
        function = tool["function"]
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", function["name"]):
            return f"illegal tool name {function['name']!r}"
        if function["parameters"].get("type") != "object":
            return f"the parameters of {function['name']} are no object"
    unanswered = []
    for position, message in enumerate(body["messages"]):
        if message["role"] == "system" and position:
            return "a system message is not in first place"
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return f"the result for {message['tool_call_id']} has no call"
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            break
        made = message.get("tool_calls", ())
        if message["role"] == "assistant" and not (message.get("content") or made):
            return "an assistant message has neither content nor calls"
        if not all(_is_json_object(one["function"]["arguments"]) for one in made):
            return "arguments are not a JSON object"
        unanswered = [one["id"] for one in made]
    return f"the calls {unanswered} have no result" if unanswered else None


def _is_json_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except ValueError:
        return False


async def output_of(sayso, model, tool, arguments=None, /, **keywords):
    """Have the model make one call, and give the envelope of its result."""
    model.script(calls(call(tool, arguments, **keywords)), says("Ok"))
    [output] = (await sayso.invoke("Go")).outputs
    return output

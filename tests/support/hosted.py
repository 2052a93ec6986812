"""A server that plays a test's script in the format of whichever hosted provider it is asked as."""

import asyncio
import json
import time
from collections import deque
from dataclasses import dataclass, field

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from tests.support.hosted_wires import AnthropicWire, ConverseWire, GeminiWire, ResponsesWire, Wire
from tests.support.loopback import LoopbackService

KEY = "planted-0f6c1d7e94b2"
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
SCHEMA = {
    "type": "object",
    "properties": {"total": {"type": "integer"}},
    "required": ["total"],
    "additionalProperties": False,
}
NO_METADATA_SERVICE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
}
"""With these, no credential chain looks beyond the variables that a test sets."""


@dataclass(frozen=True)
class Provider:
    name: str
    wire: Wire
    model: str
    base_path: str
    stream_path: str
    options: dict
    env: dict

    def settings(self, fake, **changes):
        model = {"provider": self.name, "name": self.model, "baseUrl": fake.url + self.base_path}
        return model | {"providerOptions": self.options} | changes


_CLAUDE_ON_BEDROCK = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
_REASONING = {"reasoning": {"effort": "high", "summary": "auto"}}
PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            *("anthropic", AnthropicWire(), "claude-sonnet-4-5", "/v7", "/v7/messages", THINKING),
            {"ANTHROPIC_API_KEY": KEY},
        ),
        Provider(
            "openai", ResponsesWire(), "gpt-5", "/v7", "/v7/responses", _REASONING, {"OPENAI_API_KEY": KEY}
        ),
        Provider(
            *("azure", ResponsesWire(), "my-deployment", "/openai", "/openai/v1/responses", _REASONING),
            {"AZURE_OPENAI_API_KEY": KEY},
        ),
        Provider(
            *("google", GeminiWire(), "gemini-3-pro", "/v7"),
            "/v7/models/gemini-3-pro:streamGenerateContent?alt=sse",
            {"thinkingConfig": {"includeThoughts": True}},
            {"GOOGLE_GENERATIVE_AI_API_KEY": KEY},
        ),
        Provider(
            *("bedrock", ConverseWire(), _CLAUDE_ON_BEDROCK, ""),
            f"/model/{_CLAUDE_ON_BEDROCK.replace(':', '%3A')}/converse-stream",
            THINKING,
            {"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "TESTKEYID", "AWS_SECRET_ACCESS_KEY": KEY},
        ),
    )
}


@dataclass
class Streams:
    blocks: tuple
    then: str = "finish"
    """Or `limit`, `close`, `drop`, `hang`, or `error`, which says "no capacity"."""


@dataclass
class Completes:
    text: str


@dataclass
class Fails:
    status: int
    message: str | bytes = "It went wrong."
    """Bytes are the whole body."""
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "0"})


def streams(*blocks, then="finish"):
    return Streams(blocks, then)


@dataclass
class Received:
    path: str
    headers: dict
    text: str
    time: float

    @property
    def body(self):
        return json.loads(self.text)


class FakeHosted(LoopbackService):
    def __init__(self):
        self.reset(None)

    def reset(self, provider):
        self.provider = provider
        self.requests, self.refusals = [], []
        self.abandoned = 0
        self.relay_to = None
        """The address of another mock that answers in place of the script."""
        self._script = deque()

    def script(self, *replies):
        self._script.extend(replies)

    @property
    def last(self):
        return self.requests[-1].body

    def routes(self):
        return [web.route("*", "/{path:.*}", self._answer)]

    async def _answer(self, request):
        received = Received(request.raw_path, request.headers, await request.text(), time.monotonic())
        self.requests.append(received)
        wire = self.provider.wire
        fault = wire.fault_in(received.body) if request.method == "POST" else "only POST is served"
        if self.relay_to and not fault:
            return await self._relay(received)
        if fault := fault or (not self._script and "the script has no reply left"):
            self.refusals.append(fault)
        match reply := Fails(400, fault) if fault else self._script.popleft():
            case Completes(text):
                return web.json_response(wire.whole(text))
            case Fails(status, bytes(body), headers):
                return web.Response(status=status, body=body, headers=headers)
            case Fails(status, message, headers):
                body, own_headers = wire.error(status, message)
                return web.json_response(body, status=status, headers=own_headers | headers)
        return await self._stream(request, wire, reply)

    async def _stream(self, request, wire, reply):
        response = web.StreamResponse(headers={"Content-Type": wire.content_type})
        await response.prepare(request)
        frames = list(wire.body(reply.blocks))
        if reply.then in ("finish", "limit"):
            frames += wire.ending(reply.blocks, reply.then == "limit")
        elif reply.then == "error":
            frames.append(wire.stream_error("no capacity"))
        try:
            for frame in frames:
                await response.write(frame)
            if reply.then == "drop":
                request.transport.close()
            elif reply.then == "hang":
                await asyncio.Event().wait()
        except (asyncio.CancelledError, ConnectionError):
            self.abandoned += 1
        return response

    async def _relay(self, received):
        path = received.path.replace("/v7/models", "/v1beta/models").replace("/v7", "/v1")
        async with (
            aiohttp.ClientSession() as session,
            session.post(URL(self.relay_to + path, encoded=True), json=received.body) as answer,
        ):
            passed_on = {"content-type", "x-amzn-errortype"}
            headers = {name: value for name, value in answer.headers.items() if name.lower() in passed_on}
            return web.Response(status=answer.status, body=await answer.read(), headers=headers)


def only(*names):
    """Runs a test for these providers alone."""
    return pytest.mark.parametrize("provider", names, indirect=True)

"""A client of /api/v1. It goes through the `Server`, so it still works after a restart on another port."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import get_args
from urllib.parse import quote

import jsonschema_rs
import msgspec

from tests.support.waiting import until

FINISHED = ("completed", "failed", "cancelled")


def key(user, *roles, tenant="acme"):
    """An entry for `auth.keys`. `Server.client(key_of(user))` then acts as that user."""
    return {"key": key_of(user), "user": user, "tenant": tenant, "roles": list(roles)}


def key_of(user):
    return f"test-key-of-{user}"


@dataclass
class Answer:
    status: int
    body: object
    headers: dict

    @property
    def problem(self):
        """The status and the code of a problem document."""
        assert self.headers["Content-Type"] == "application/problem+json", (self.status, self.body)
        assert self.body["status"] == self.status and self.body["detail"]
        return self.status, self.body["code"]


class Client:
    def __init__(self, server, key):
        self.server = server
        self.headers = {"Authorization": f"Bearer {key}"}

    async def send(self, method, path, body=None, headers=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        response = await self.server.request(
            method, f"/api/v1{path}", data=data, headers=self.headers | (headers or {})
        )
        text = await response.text()
        return Answer(response.status, json.loads(text) if text else None, response.headers)

    async def get(self, path):
        return _body_of(await self.send("GET", path))

    async def post(self, path, **body):
        return _body_of(await self.send("POST", path, body))

    async def items(self, path):
        return (await self.get(path))["items"]

    async def upload(self, data, filename="file"):
        return _body_of(await self.send("POST", f"/files?filename={quote(filename, safe='')}", data))

    async def download(self, path):
        async with self.server.open("GET", f"/api/v1{path}", headers=self.headers) as response:
            assert response.status == 200, (path, await response.text())
            return await response.read()

    async def start(self, text="Go", **body):
        created = await self.post("/runs", input=text, **body)
        return Run(self, created["id"], created["threadId"])

    async def decide(self, approval, decision="approve", **body):
        return await self.send(
            "POST", f"/approvals/{approval['id']}/decision", {"decision": decision, **body}
        )

    async def approve(self, approval, **body):
        return _body_of(await self.decide(approval, **body))

    async def deny(self, approval, **body):
        return _body_of(await self.decide(approval, "deny", **body))

    async def invoke(self, messages):
        return await self.server.invoke(messages, headers=self.headers)

    @asynccontextmanager
    async def stream(self, path, after=None, method="GET", **options):
        headers = self.headers | {"Accept": "text/event-stream"}
        if after is not None:
            headers["Last-Event-ID"] = str(after)
        async with self.server.open(method, f"/api/v1{path}", headers=headers, **options) as response:
            assert response.status == 200, await response.text()
            yield Events(response)


class Events:
    def __init__(self, response):
        self.response = response
        self.seen = []

    async def next(self):
        """The next event, or None at the end of the stream."""
        while block := (await self.response.content.readuntil(b"\n\n")).decode():
            if not block.startswith(":"):
                fields = dict(line.split(": ", 1) for line in block.split("\n")[:-2])
                event = json.loads(fields["data"])
                assert fields["event"] == event["type"]
                assert "id" not in fields or int(fields["id"]) == event["seq"]
                _schema_of(event["type"]).validate(event)
                self.seen.append(event)
                return event
        return None

    async def until(self, kind, /, **fields):
        async with asyncio.timeout(30):
            while event := await self.next():
                if event["type"] == kind and fields.items() <= event.items():
                    return event
        raise AssertionError(f"the stream ended without {kind}: {self.seen[-3:]}")

    async def rest(self):
        async with asyncio.timeout(60):
            while await self.next():
                pass
        return self.seen

    @property
    def text(self):
        """The streamed text, as a client that honours `message_discarded` would show it."""
        messages = {}
        for event in self.seen:
            if event["type"] == "message_discarded":
                messages.pop(event["messageId"], None)
            elif event["type"] == "content_delta":
                assert event["offset"] == len(messages.get(event["messageId"], ""))
                messages[event["messageId"]] = messages.get(event["messageId"], "") + event["text"]
        return "".join(messages.values())


@dataclass
class Run:
    client: Client
    id: str
    thread_id: str

    def through(self, client):
        return Run(client, self.id, self.thread_id)

    async def state(self):
        return await self.client.get(f"/runs/{self.id}")

    async def until(self, *statuses):
        state = await until(self.state, lambda state: state["status"] in (*statuses, *FINISHED))
        assert state["status"] in statuses, state
        return state

    async def finished(self):
        return await self.until(*FINISHED)

    async def approvals(self):
        """The pending ones, oldest first, once the run waits."""
        await self.until("waiting")
        return (await self.client.items(f"/approvals?status=pending&runId={self.id}"))[::-1]

    async def approval(self):
        [only] = await self.approvals()
        return only

    def stream(self, after=None):
        return self.client.stream(f"/runs/{self.id}/events", after)

    async def events(self, kind=None):
        """The stored events, once the run is over."""
        await self.finished()
        async with self.stream() as stream:
            return [event for event in await stream.rest() if kind in (None, event["type"])]

    async def results(self):
        """The `tool_result` events, in the order of their calls."""
        events = await self.events()
        results = {one["id"]: one for one in events if one["type"] == "tool_result"}
        return [results[one["id"]] for one in events if one["type"] == "tool_call"]

    async def outputs(self):
        return [event["output"] for event in await self.events("tool_result")]

    async def cancel(self):
        return await self.client.post(f"/runs/{self.id}/cancel")

    async def steer(self, text):
        return await self.client.post(f"/runs/{self.id}/steer", input=text)

    async def follow_up(self, text="And now?"):
        return await self.client.start(text, threadId=self.thread_id)


@cache
def _schema_of(kind):
    """As `/event-types` has it, and closed, so that a field which it does not tell of fails too."""
    from sayso.server.api.event_types import ServerEvent

    [shape] = (one for one in get_args(ServerEvent) if one.__struct_config__.tag == kind)
    schema = msgspec.json.schema(shape)
    for definition in schema["$defs"].values():
        definition["additionalProperties"] = False
    return jsonschema_rs.validator_for(schema)


def _body_of(answer):
    assert 200 <= answer.status < 300, answer
    return answer.body

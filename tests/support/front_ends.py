"""The real AI SDK and AG-UI clients, which live in one Node process and are worked from here."""

import asyncio
import itertools
import json
import secrets
from contextlib import asynccontextmanager
from types import SimpleNamespace

from tests.support.needs import NODE_FOLDER, node_program, unavailable
from tests.support.waiting import until


class Node:
    def __init__(self, process):
        self._process, self._waiting, self._numbers = process, {}, itertools.count()

    async def ask(self, **order):
        number = next(self._numbers)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        self._process.stdin.write(json.dumps({"number": number, **order}).encode() + b"\n")
        answer = await asyncio.wait_for(self._waiting[number], 60)
        assert "fault" not in answer, answer["fault"]
        assert answer["warnings"] == []
        return SimpleNamespace(**{"error": None, "thrown": None, "result": None, **answer})

    async def listen(self):
        async for line in self._process.stdout:
            answer = json.loads(line)
            if not (waiting := self._waiting.pop(answer["number"])).done():
                waiting.set_result(answer)


@asynccontextmanager
async def running_node():
    program = node_program("node")
    if not (NODE_FOLDER / "node_modules" / "@ai-sdk" / "react").exists():
        unavailable("needs the npm packages ai, @ai-sdk/react and @ag-ui/client; `make test` installs them")
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE, "limit": 2**26}
    process = await asyncio.create_subprocess_exec(program, NODE_FOLDER / "front-ends.mjs", **pipes)
    node = Node(process)
    listening = asyncio.create_task(node.listen())
    try:
        yield node
    finally:
        process.stdin.close()
        await asyncio.gather(listening, process.wait())


class _FrontEnd:
    @classmethod
    async def open(cls, node, client, id=None, **options):
        """`client` is the one of /api/v1 whose server and key it uses."""
        self = cls()
        self._node, self._name, self.client = node, secrets.token_hex(8), client
        self.id = id or f"chat/{self._name} é"
        where = {"url": f"{client.server.url}/api/v1/{cls.route}", "headers": client.headers, "id": self.id}
        await node.ask(name=self._name, make=cls.kind, options=where | options)
        return self

    async def do(self, method=None, *args, **fields):
        """Sets the fields, calls the method, and gives what the client then holds."""
        return await self._node.ask(name=self._name, set=fields, method=method, args=args)

    async def until(self, condition):
        return await until(self.do, condition)


class Chat(_FrontEnd):
    kind = route = "chat"

    async def send(self, text, **more):
        return await self.do("sendMessage", {"text": text, **more})

    async def decide(self, part, approved=True, **more):
        return await self.do(
            "addToolApprovalResponse", {"id": part["approval"]["id"], "approved": approved, **more}
        )

    async def at_rest(self):
        return await self.until(lambda held: held.status in ("ready", "error"))


class Agent(_FrontEnd):
    kind, route = "agent", "agui"

    async def send(self, content, **parameters):
        await self.do("addMessage", {"id": secrets.token_hex(8), "role": "user", "content": content})
        return await self.run(**parameters)

    async def run(self, **parameters):
        return await self.do("runAgent", parameters)

    async def resume(self, *pairs):
        """Each is an interrupt and its payload, or None to cancel it."""
        entries = [
            {"interruptId": one["id"]}
            | ({"status": "cancelled"} if payload is None else {"status": "resolved", "payload": payload})
            for one, payload in pairs
        ]
        return await self.run(resume=entries)


def parts_of(held, kind):
    """Of a chat's last message."""
    return [part for one in held.messages[-1:] for part in one["parts"] if part["type"].startswith(kind)]


def texts_of(held):
    """Of each of a chat's or an agent's messages that has any."""
    texts = (
        "".join(part["text"] for part in one["parts"] if part["type"] == "text")
        if "parts" in one
        else one.get("content")
        for one in held.messages
    )
    return [text for text in texts if text]

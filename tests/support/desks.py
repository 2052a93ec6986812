"""A thread with a workspace, in which a test has the model make one call at a time."""

from dataclasses import dataclass

from tests.support.model import call, calls, says

WRITING = ("write_file", "edit_file", "delete", "mkdir")
ALLOW_WRITING = [{"tool": name, "action": "allow"} for name in WRITING]


def names_in(folder):
    return sorted(one.name for one in folder.iterdir())


@dataclass
class Outcome:
    code: str | None
    text: str
    data: dict | None


class Desk:
    def __init__(self, client, model, thread_id, name):
        self.client, self.model, self.thread_id = client, model, thread_id
        self.folder = client.server.folder / "workspace" / name
        self.folder.mkdir(parents=True, exist_ok=True)

    @classmethod
    async def open(cls, client, model, *, is_own=True):
        model.script(says("Hello"))
        await (run := await client.start("Hello")).finished()
        me = await client.get("/me")
        name = f"{me['tenant']}/{me['user']}" + (f"+{run.thread_id}" if is_own else "")
        return cls(client, model, run.thread_id, name)

    def put(self, files):
        for name, content in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def link(self, name, target):
        (self.folder / name).unlink(missing_ok=True)
        (self.folder / name).symlink_to(target)

    def read(self, name):
        return (self.folder / name).read_bytes()

    async def start(self, *wanted, **body):
        self.model.script(calls(*wanted), says("Done"))
        return await self.client.start(threadId=self.thread_id, **body)

    async def outcomes(self, run):
        """In the order of the calls."""
        return [
            Outcome(one["output"].get("code"), one["output"]["content"], one.get("data"))
            for one in await run.results()
        ]

    async def all(self, *wanted):
        return await self.outcomes(await self.start(*wanted))

    async def codes(self, *wanted):
        return [outcome.code for outcome in await self.all(*wanted)]

    async def do(self, tool, **arguments):
        [only] = await self.all(call(tool, arguments))
        return only

    async def ask(self, tool, **arguments):
        """The run, and the approval that it waits for."""
        run = await self.start(call(tool, arguments))
        return run, await run.approval()

    async def approve(self, run, approval):
        await self.client.approve(approval)
        [only] = await self.outcomes(run)
        return only

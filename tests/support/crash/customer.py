"""A client that sees one run through, and remembers all that it was told."""

import asyncio
import time


class Customer:
    def __init__(self, api, outages, plan):
        self._api, self._outages, self.plan = api, outages, plan
        self._request = {"input": plan.input}
        self.created = None
        self.events = []
        self.has_seen_the_end = False
        self.approved_at = {}
        """By order: when its approval was first sent, acknowledged or not."""
        self.decided = []
        """The approval records that came back from decisions."""
        self.cancelled = None
        """The run, as it came back from the cancel."""

    async def start(self, thread_id=None):
        await asyncio.sleep(self.plan.seconds_to_start)
        if thread_id:
            self._request["threadId"] = thread_id
        self.created = await self.post_run()

    async def post_run(self):
        answer = await self._post("/runs", self._request, {"Idempotency-Key": f"run-{self.plan.number}"})
        assert answer.status == 201, answer
        return answer.body

    async def see_through(self):
        async with asyncio.TaskGroup() as errands:
            if self.plan.seconds_to_cancel is not None:
                errands.create_task(self._cancel())
            await self._outages.outlast(lambda: self._watch(errands))

    async def _watch(self, errands):
        after = self.events[-1]["seq"] if self.events else None
        async with self._api.stream(f"/runs/{self.created['id']}/events", after) as stream:
            while event := await stream.next():
                if "seq" in event:
                    self.events.append(event)
                if event["type"] == "tool_approval_requested":
                    errands.create_task(self._decide(event))
                if event["type"] in ("final", "error"):
                    self.has_seen_the_end = True
                    return
        raise ConnectionError(f"the stream of run {self.plan.number} ended before the run did")

    async def _decide(self, asked):
        order = asked["args"]["order"]
        planned = self.plan.calls[order]
        assert planned.fate, f"nobody should be asked about {asked}"
        await asyncio.sleep(planned.seconds_to_decide)
        body = {"decision": "deny" if planned.fate == "deny" else "approve"}
        if planned.fate == "edit":
            body["args"] = planned.args_to_run
        if planned.fate != "deny":
            self.approved_at.setdefault(order, time.time())
        answer = await self._post(f"/approvals/{asked['approvalId']}/decision", body)
        if answer.status == 200:
            self.decided.append(answer.body)
        else:
            assert answer.problem == (409, "approval_revoked"), answer
            assert self.plan.seconds_to_cancel is not None, answer

    async def _cancel(self):
        await asyncio.sleep(self.plan.seconds_to_cancel)
        answer = await self._post(f"/runs/{self.created['id']}/cancel")
        assert answer.status == 200, answer
        self.cancelled = answer.body
        queue = f"/threads/{self.created['threadId']}/queue"
        answer = await self._outages.outlast(lambda: self._api.send("PATCH", queue, {"held": False}))
        assert answer.status == 204, answer

    def _post(self, path, body=None, headers=None):
        return self._outages.outlast(lambda: self._api.send("POST", path, body, headers))

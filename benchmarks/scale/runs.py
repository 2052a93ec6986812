"""Whole runs, each checked against its script."""

import time
from dataclasses import dataclass, field
from typing import Any

from benchmarks.scale.checks import expect
from benchmarks.scale.client import DURABLE, Client, Events, until
from benchmarks.scale.script import Script
from tests.support.stream import decision, decisions, user


@dataclass
class Transcript:
    script: Script
    began: float = field(default_factory=time.perf_counter)
    text: str = ""
    text_times: list[float] = field(default_factory=list)
    outputs: list[dict[str, Any]] = field(default_factory=list)
    final: dict[str, Any] | None = None

    async def read(self, events: Events) -> "Transcript":
        async for name, data in events:
            expect(name not in ("error", "compaction_start"), f"run {self.script.tag} met {name}: {data}")
            if name == "content_delta":
                self.text += data["text"]
                self.text_times.append(time.perf_counter())
            elif name == "tool_result":
                self.outputs.append(data["output"])
            elif name == "final":
                self.final = data
        self._check()
        return self

    def _check(self) -> None:
        script, name = self.script, f"run {self.script.tag}"
        expect(self.final, f"{name} ended without `final`")
        pieces = self.final["usage"]["outputTokens"] if script.is_held else script.pieces
        expect(self.text == script.text(pieces), f"{name} streamed {self.text!r} for {pieces} pieces")
        expect(self.final["content"] == self.text, f"{name} ended in {self.final}")
        steps = range(1, script.tool_steps + 1)
        results = [one["content"] if one["status"] == "succeeded" else one["status"] for one in self.outputs]
        expected = ["denied" if script.is_denied else script.result(step) for step in steps]
        expect(results == expected, f"{name} has {len(results)} results, which end in {results[-3:]}")


async def run_through(client: Client, surface: str, script: Script, **fields: Any) -> Transcript:
    transcript = Transcript(script)
    async with client.run(surface, script, **fields) as events:
        return await transcript.read(events)


def refund(tag: str, *, is_denied: bool) -> Script:
    return Script(tag, tool_steps=1, tool="refund", is_denied=is_denied)


async def run_and_decide(client: Client, surface: str, script: Script) -> Transcript:
    """For a script with one call, which needs approval."""
    async with client.run(surface, script) as events:
        approval_id = (await until(events, "tool_approval_requested"))["approvalId"]
        pause = await until(events, "run_paused")
        if surface == DURABLE:
            verdict = "deny" if script.is_denied else "approve"
            await client.post(f"/approvals/{approval_id}/decision", decision=verdict)
            return await Transcript(script).read(events)
    answer = decisions(decision(approval_id, approved=not script.is_denied))
    async with client.invoke([user(script.prompt), *pause["messages"], answer]) as events:
        return await Transcript(script).read(events)

"""Getting a result for each call of a step, or finding that some must wait for a person."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any, get_args

from sayso import events
from sayso.engine.run import Run
from sayso.engine.shortening import is_long, shorten
from sayso.engine.state import StepCall
from sayso.gate.ticket import Allowed, Held
from sayso.messages import ToolCall, ToolResult
from sayso.tools.catalog import Toolset

Work = Coroutine[Any, Any, None]


class Settlement:
    def __init__(self, run: Run, tools: Toolset) -> None:
        self._run = run
        self._tools = tools
        self._held: list[tuple[StepCall, Held]] = []

    async def settle(self) -> events.RunPaused | None:
        """Judge new calls one by one, in the model's order. Then run together all that need nobody."""
        open_calls = self._run.state.open_calls
        with_record = [entry for entry in open_calls if entry.has_record]
        judged = [(entry, await self._admit(entry)) for entry in open_calls if not entry.has_record]
        work = [self._pass(entry) for entry in with_record]
        work += [self._pass(entry, permit) for entry, permit in judged if permit]
        if len(work) == 1 and not self._held:
            await work[0]
        else:
            await self._run_together(work)
        if not self._held:
            return None
        reason = min((hold.reason for _, hold in self._held), key=get_args(events.WaitReason).index)
        return events.RunPaused(reason, tuple(entry.call.id for entry in self._run.state.open_calls))

    async def _admit(self, entry: StepCall) -> Allowed | None:
        run = self._run
        if not entry.is_announced:
            await run.journal.append_ahead(events.ToolCalled(entry.call))
        match await run.agent.gate.admit(run.origin, entry.call, self._tools):
            case Allowed() as permit:
                return permit
            case ToolResult() as refusal if entry.result is None:
                await run.journal.append(events.ToolFinished(entry.call, refusal))
            case Held() as hold:
                self._held.append((entry, hold))
                await run.origin.audience.flush()
        return None

    async def _pass(self, entry: StepCall, permit: Allowed | None = None) -> None:
        run, gate, call = self._run, self._run.agent.gate, entry.call
        sequel = partial(self._facts_if_ready, call)
        if permit:
            outcome = await gate.run_allowed(run.origin, permit, sequel)
        else:
            outcome = await gate.follow_record(run.origin, call, entry.approval_id, await run.tools(), sequel)
        if isinstance(outcome, Held):
            self._held.append((entry, outcome))
            return
        # The gate may have journaled it with its own record, or with handing the call to the background.
        if entry.result is None:
            await run.journal.append(*self._facts_of(call, await shorten(run, call, outcome, self._tools)))

    def _facts_if_ready(self, call: ToolCall, result: ToolResult) -> list[events.Fact]:
        return [] if is_long(self._run, result) else self._facts_of(call, result)

    def _facts_of(self, call: ToolCall, result: ToolResult) -> list[events.Fact]:
        tool = self._tools.get(call.name)
        effects = tool.spec.effects if tool and result.status == "succeeded" else None
        return [events.ToolFinished(call, result), *(effects(call.input) if effects else ())]

    async def _run_together(self, work: list[Work]) -> None:
        """A call that is decided meanwhile goes ahead too, so that it cannot expire behind a slow one."""
        news = self._run.journal.news
        active = {asyncio.create_task(one) for one in work}
        failures: list[BaseException] = []
        heard = asyncio.create_task(news.wait())
        try:
            while active:
                listening = [heard] if self._held and not failures else []
                done, _ = await asyncio.wait([*active, *listening], return_when=asyncio.FIRST_COMPLETED)
                # One call's failure does not cancel the others: that would make their outcomes unknown.
                failures += [error for task in done & active if (error := task.exception())]
                active -= done
                if heard in done:
                    news.clear()
                    heard, held, self._held = asyncio.create_task(news.wait()), self._held, []
                    active |= {asyncio.create_task(self._pass(entry)) for entry, _ in held}
        finally:
            for task in (heard, *active):
                task.cancel()
            await asyncio.gather(*active, return_exceptions=True)
        if failures:
            raise failures[0]

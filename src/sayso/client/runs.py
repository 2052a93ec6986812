"""Starting, watching and stopping runs."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from sayso.client.connection import Connection, given, may_pass, typed
from sayso.client.errors import ApiError, UnreachableError
from sayso.client.paths import path_of
from sayso.types import (
    Approval,
    Call,
    ErrorEvent,
    Event,
    FinalEvent,
    Question,
    Run,
    RunPausedEvent,
    RunStatus,
    UnknownEvent,
)

Input = str | Sequence[Mapping[str, Any]]


class Runs:
    def __init__(self, connection: Connection) -> None:
        self._api = connection

    async def start(
        self,
        input: Input,
        *,
        thread_id: str | None = None,
        file_ids: Sequence[str] | None = None,
        context: Mapping[str, Any] | None = None,
        model: str | None = None,
        mode: str | None = None,
        goal: str | None = None,
        on_behalf_of: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Run:
        """Starts a run, on a new thread unless one is named."""
        body = given(input=input, threadId=thread_id, fileIds=file_ids, context=context, model=model)
        body |= given(mode=mode, goal=goal and {"objective": goal}, onBehalfOf=on_behalf_of)
        headers = {} if idempotency_key is None else {"Idempotency-Key": idempotency_key}
        return typed(await self._api.send("POST", "/runs", body, headers=headers), Run)

    async def get(self, run_id: str) -> Run:
        """The run as it is now."""
        return await self._api.get(Run, path_of("runs", run_id))

    def list(
        self,
        *,
        status: RunStatus | None = None,
        thread_id: str | None = None,
        parent_run_id: str | None = None,
    ) -> AsyncIterator[Run]:
        """The caller's runs; for an admin, the tenant's."""
        return self._api.items(Run, "/runs", status=status, threadId=thread_id, parentRunId=parent_run_id)

    async def events(self, run_id: str, *, after: int = 0) -> AsyncGenerator[Event | UnknownEvent]:
        """The events of the run and its children, until it ends."""
        has_ended = False
        async with aclosing(self._api.events(path_of("runs", run_id, "events"), after)) as events:
            async for event in events:
                if event is None:
                    # A stopping server ends streams too, so only one begun after the run's end is whole.
                    if has_ended:
                        return
                    has_ended = (run := await self._look_at(run_id)) is not None and bool(run.finished_at)
                    continue
                yield event
                if isinstance(event, FinalEvent | ErrorEvent) and event.run_id == run_id:
                    return

    async def wait(self, run_id: str) -> Run:
        """The run, once it has ended or needs a person."""
        async with aclosing(self.events(run_id)) as events:
            async for event in events:
                if isinstance(event, RunPausedEvent) and event.run_id == run_id:
                    run = await self.get(run_id)
                    if run.finished_at or (run.status == "waiting" and await self._is_held(run, event)):
                        return run
        return await self.get(run_id)

    async def result(self, run_id: str) -> Run:
        """The run, once it has ended, however long people take."""
        async for _ in self.events(run_id):
            pass
        return await self.get(run_id)

    async def steer(self, run_id: str, input: Input, *, file_ids: Sequence[str] | None = None) -> Run:
        """Adds guidance before the next model call, and revokes open approvals."""
        return await self._api.post(Run, path_of("runs", run_id, "steer"), input=input, fileIds=file_ids)

    async def cancel(self, run_id: str) -> Run:
        """Stops the model and any tool, and revokes open approvals."""
        return await self._api.post(Run, path_of("runs", run_id, "cancel"))

    async def retry(self, run_id: str) -> Run:
        """Starts a run that asks the model again from where this one failed."""
        return await self._api.post(Run, path_of("runs", run_id, "retry"))

    async def _look_at(self, run_id: str) -> Run | None:
        try:
            return await self.get(run_id)
        except (UnreachableError, ApiError) as error:
            if may_pass(error):
                return None
            raise

    async def _is_held(self, run: Run, pause: RunPausedEvent) -> bool:
        """A run is still `waiting` for a moment after the answer that lets it go on."""
        if pause.reason == "outcome_unknown":
            unknown = self._api.items(Call, "/calls", status="outcome_unknown")
            return await _has_any(call async for call in unknown if call.thread_id == run.thread_id)
        wanted = {"status": "pending", "runId": run.id}
        return await _has_any(self._api.items(Question, "/questions", **wanted)) or await _has_any(
            self._api.items(Approval, "/approvals", **wanted)
        )


async def _has_any(items: AsyncIterator[object]) -> bool:
    try:
        return await anext(items, None) is not None
    except ApiError as error:
        # A customer may not look, and so cannot be the one who has just answered.
        if error.status == 403:
            return True
        raise

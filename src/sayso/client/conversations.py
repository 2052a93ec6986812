"""Threads, and what goes with them: questions and files."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Literal

from sayso.client.connection import Connection, given, typed
from sayso.client.paths import path_of
from sayso.types import Event, Question, QuestionStatus, Thread, UnknownEvent, Upload


class Threads:
    def __init__(self, connection: Connection) -> None:
        self._api = connection

    async def get(self, thread_id: str) -> Thread:
        """One thread."""
        return await self._api.get(Thread, path_of("threads", thread_id))

    def list(self, *, archived: bool | None = None, pinned: bool | None = None) -> AsyncIterator[Thread]:
        """The caller's threads; for an admin, the tenant's."""
        return self._api.items(Thread, "/threads", archived=archived, pinned=pinned)

    async def events(self, thread_id: str, *, after: int = 0) -> AsyncGenerator[Event | UnknownEvent]:
        """The events of all its runs, past and future. It does not end by itself."""
        async with aclosing(self._api.events(path_of("threads", thread_id, "events"), after)) as events:
            async for event in events:
                if event is not None:
                    yield event

    async def update(
        self,
        thread_id: str,
        *,
        title: str | None = None,
        pinned: bool | None = None,
        archived: bool | None = None,
        model: str | None = None,
        mode: str | None = None,
    ) -> Thread:
        """Changes what is given."""
        changes = given(title=title, pinned=pinned, archived=archived, model=model, mode=mode)
        return typed(await self._api.send("PATCH", path_of("threads", thread_id), changes), Thread)

    async def stop(self, thread_id: str) -> None:
        """Cancels its run and its background work."""
        await self._api.send("POST", path_of("threads", thread_id, "stop"))

    async def delete(self, thread_id: str) -> None:
        """Erases it. Its approvals and calls stay on record."""
        await self._api.send("DELETE", path_of("threads", thread_id))


class Questions:
    def __init__(self, connection: Connection) -> None:
        self._api = connection

    async def get(self, question_id: str) -> Question:
        """A question, a plan or a form."""
        return await self._api.get(Question, path_of("questions", question_id))

    def list(
        self, *, status: QuestionStatus | None = None, run_id: str | None = None, thread_id: str | None = None
    ) -> AsyncIterator[Question]:
        """Those put to the caller."""
        return self._api.items(Question, "/questions", status=status, runId=run_id, threadId=thread_id)

    async def answer(
        self,
        question: Question,
        *,
        selected: Sequence[str] | None = None,
        text: str | None = None,
        decision: Literal["approve", "request_changes", "reject"] | None = None,
        plan: str | None = None,
        feedback: str | None = None,
        content: Mapping[str, Any] | None = None,
        skip: bool = False,
    ) -> Question:
        """A question takes `selected` or `text`, a plan `decision`, and a form `content`."""
        words = given(selected=selected, text=text, decision=decision, plan=plan, feedback=feedback)
        path = path_of("runs", question.run_id, "answer")
        return await self._api.post(
            Question, path, questionId=question.id, content=content, skip=skip, **words
        )


class Files:
    def __init__(self, connection: Connection) -> None:
        self._api = connection

    async def upload(self, filename: str, content: bytes) -> Upload:
        """Its `id` goes into a run's `file_ids`."""
        return typed(await self._api.send("POST", "/files", bytes(content), {"filename": filename}), Upload)

    async def download(self, file_id: str) -> bytes:
        """The file as the server keeps it."""
        return await self._api.send("GET", path_of("files", file_id))

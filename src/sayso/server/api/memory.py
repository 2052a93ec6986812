"""What the agent remembers of the caller. Nobody else can read or change it, not even an admin."""

from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, Query
from msgspec import Meta
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.config.memory_settings import MemoryScope
from sayso.engine.durable import access
from sayso.engine.views import View
from sayso.errors import RefusedError, not_found
from sayso.events import CycleStatus, MemoryOperation
from sayso.ids import timestamp
from sayso.server.api.exchange import Body, Exchange, Page
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking, Paged
from sayso.server.responses import json_response
from sayso.store import memory
from sayso.store.memory import MAX_NOTE_CHARS, Cycle, Note, Priority, Profile, cycles, marks, notes
from sayso.store.runs import Thread, threads
from sayso.store.store import Transaction
from sayso.tools.builtin.memory import MAX_PROFILE_CHARS, RecallResult, WorkingMemoryResult

if TYPE_CHECKING:
    from sayso.engine.memory.service import Memory

router = APIRouter(tags=["memory"])
publish(WorkingMemoryResult, RecallResult)

_SHOWN_CYCLES = 20
_SHOWN_SOURCES = 12
_MAX_BODY_BYTES = 256 * 1024


class ProfileNote(View, frozen=True):
    content: str
    previous: str | None
    """What reverting would bring back."""
    version: int
    max_chars: int
    updated_at: str | None


class ProfileChange(Body):
    content: str
    version: int
    """The one that was edited."""


class ProfileRevert(Body):
    version: int
    """The one to take back, which must be the latest."""


class NoteSource(View, frozen=True):
    thread_id: str
    title: str
    seq: int
    message_id: str


class MemoryNote(View, frozen=True):
    id: str
    text: str
    priority: Priority
    at: str
    origin: Literal["observed", "merged", "corrected"]
    shared: bool
    """Whether other threads get it."""
    sources: list[NoteSource]


class NoteChanges(Body):
    text: Annotated[str, Meta(max_length=MAX_NOTE_CHARS, pattern=r"\S")] | None = None
    priority: Priority | None = None


class MemoryCycle(View, frozen=True):
    id: str
    thread_id: str
    operation: MemoryOperation
    status: CycleStatus
    at: str
    model: str | None
    message_tokens: int
    observation_tokens: int
    error: str | None


class ThreadMemory(View, frozen=True):
    scope: MemoryScope
    excluded: bool
    takes_notes: bool
    """False where the model is a script."""
    message_tokens: int
    """Of the messages that the model still gets word for word."""
    unobserved_tokens: int
    observe_tokens: int
    observation_tokens: int
    reflect_tokens: int
    cycles: list[MemoryCycle]
    """The latest in its scope, newest first."""


class ThreadMemoryChanges(Body):
    excluded: bool


@router.get("/memory/profile", **documented(ProfileNote))
async def get_profile_note(exchange: Asking) -> Response:
    """The note about the caller that all their threads get."""
    _service(exchange)
    caller = exchange.caller
    return _profile(await exchange.read(lambda db: memory.profile_of(db, caller.tenant, caller.user)))


@router.put("/memory/profile", **documented(ProfileNote, body=ProfileChange))
async def set_profile_note(exchange: Asking) -> Response:
    """Replace the profile note."""
    _service(exchange)
    from sayso.engine.memory.profiles import edit

    body, caller = await exchange.body(ProfileChange, _MAX_BODY_BYTES), exchange.caller
    wanted = (caller.tenant, caller.user, body.content, body.version)
    return _profile(await exchange.transact(lambda transaction: edit(transaction, *wanted)))


@router.post("/memory/profile/revert", **documented(ProfileNote, body=ProfileRevert))
async def revert_profile_note(exchange: Asking) -> Response:
    """Take the latest change of the profile note back."""
    _service(exchange)
    from sayso.engine.memory.profiles import revert

    body, caller = await exchange.body(ProfileRevert, _MAX_BODY_BYTES), exchange.caller
    return _profile(await exchange.transact(lambda tx: revert(tx, caller.tenant, caller.user, body.version)))


@router.get("/memory/notes", **documented(Page[MemoryNote]))
async def list_notes(
    exchange: Asking, paging: Paged, thread_id: Annotated[str | None, Query(alias="threadId")] = None
) -> Response:
    """Newest first. With `threadId`, those that this thread can get."""
    scope, caller = _service(exchange).settings.scope, exchange.caller
    from sayso.engine.memory.notebook import IS_STANDING, known_to

    def read(connection: Connection) -> Response:
        which = known_to(_own_thread(connection, exchange, thread_id), scope) if thread_id else IS_STANDING
        rows = paging.fetch(connection, notes, caller.tenant, which, owner=caller.user)
        return paging.respond(rows, lambda note: _note(connection, note, scope))

    return await exchange.read(read)


@router.patch("/memory/notes/{note_id}", **documented(MemoryNote, body=NoteChanges))
async def correct_note(exchange: Asking, note_id: str) -> Response:
    """From then on, no cycle changes it."""
    await exchange.read(lambda connection: _own_note(connection, exchange, note_id))
    service, body = _service(exchange), await exchange.body(NoteChanges, _MAX_BODY_BYTES)

    def correct(transaction: Transaction) -> MemoryNote:
        note = _own_note(transaction.connection, exchange, note_id)
        text, priority = " ".join((body.text or note.text).split()), body.priority or note.priority
        if (text, priority) != (note.text, note.priority):
            note = service.correct(transaction, note, text, priority)
        return _note(transaction.connection, note, service.settings.scope)

    return json_response(await exchange.transact(correct))


@router.delete("/memory/notes/{note_id}", **documented(status=204))
async def delete_note(exchange: Asking, note_id: str) -> Response:
    """Forget one note."""
    await exchange.read(lambda connection: _own_note(connection, exchange, note_id))
    service = _service(exchange)
    await exchange.transact(lambda tx: service.delete(tx, _own_note(tx.connection, exchange, note_id)))
    return Response(status_code=204)


@router.get("/threads/{thread_id}/memory", **documented(ThreadMemory))
async def get_thread_memory(exchange: Asking, thread_id: str) -> Response:
    """The thread's notes, and the state of its memory."""
    settings, agent = (await _service_for(exchange, thread_id)).settings, exchange.services.agent
    from sayso.engine.memory import notebook, transcript
    from sayso.engine.memory.asking import Scribe

    def read(connection: Connection) -> ThreadMemory:
        thread = _own_thread(connection, exchange, thread_id)
        mark, in_context = marks.find(connection, thread.id), transcript.tokens_in_context(connection, thread)
        scribe = Scribe.of(settings, agent, thread)
        in_scope = [cycles.c.tenant == thread.tenant, cycles.c.owner == thread.owner]
        in_scope += [cycles.c.thread_id == thread.id] if settings.scope == "thread" else []
        return ThreadMemory(
            scope=settings.scope,
            excluded=bool(mark and mark.is_excluded),
            takes_notes=scribe.can_write,
            message_tokens=in_context,
            # A fork has no mark before its first turn, nor has a thread from before memory was on.
            unobserved_tokens=mark.unobserved_tokens if mark else in_context,
            observe_tokens=scribe.thresholds.observe,
            observation_tokens=notebook.total_tokens(connection, notebook.known_to(thread, settings.scope)),
            reflect_tokens=scribe.thresholds.reflect,
            cycles=[*map(_cycle, cycles.newest(connection, *in_scope, before=None, limit=_SHOWN_CYCLES))],
        )

    return json_response(await exchange.read(read))


@router.patch("/threads/{thread_id}/memory", **documented(body=ThreadMemoryChanges, status=204))
async def change_thread_memory(exchange: Asking, thread_id: str) -> Response:
    """An excluded thread is not observed, its notes are hidden, and no other thread recalls it."""
    service = await _service_for(exchange, thread_id)
    body = await exchange.body(ThreadMemoryChanges, _MAX_BODY_BYTES)
    await exchange.transact(
        lambda tx: service.exclude(tx, _own_thread(tx.connection, exchange, thread_id), body.excluded)
    )
    return Response(status_code=204)


@router.post("/threads/{thread_id}/memory/observe", **documented(status=202))
async def observe_thread(exchange: Asking, thread_id: str) -> Response:
    """Have its remaining messages observed now, however few they are, and without waiting after a failure."""
    service = await _service_for(exchange, thread_id)

    def urge(transaction: Transaction) -> None:
        thread = _own_thread(transaction.connection, exchange, thread_id)
        if memory.mark_of(transaction.connection, thread).is_excluded:
            message = "The thread is excluded from memory. Include it first."
            raise RefusedError("conflict", "memory_excluded", message)
        service.urge(transaction, thread)

    await exchange.transact(urge)
    return Response(status_code=202)


def _service(exchange: Exchange) -> "Memory":
    exchange.require("user")
    exchange.require_capability("memory")
    service = exchange.services.agent.capabilities.memory
    assert service
    return service


async def _service_for(exchange: Exchange, thread_id: str) -> "Memory":
    await exchange.read(lambda connection: _own_thread(connection, exchange, thread_id))
    return _service(exchange)


def _own_thread(connection: Connection, exchange: Exchange, thread_id: str) -> Thread:
    thread = access.thread_for(connection, exchange.caller, thread_id)
    if thread.owner != exchange.caller.user:
        raise RefusedError("forbidden", "not_owner", "Only a thread's owner can see or change its memory.")
    return thread


def _own_note(connection: Connection, exchange: Exchange, note_id: str) -> Note:
    note, caller = notes.find(connection, note_id), exchange.caller
    if note is None or (note.tenant, note.owner, note.status) != (caller.tenant, caller.user, "live"):
        raise not_found("note")
    return note


def _profile(profile: Profile) -> Response:
    updated_at = timestamp(profile.updated_at) if profile.updated_at else None
    return json_response(
        ProfileNote(profile.content, profile.previous_content, profile.version, MAX_PROFILE_CHARS, updated_at)
    )


def _note(connection: Connection, note: Note, scope: MemoryScope) -> MemoryNote:
    shown = note.sources[-_SHOWN_SOURCES:]
    titles = {one: threads.get(connection, one).title for one in {source.thread_id for source in shown}}
    return MemoryNote(
        id=note.id,
        text=note.text,
        priority=note.priority,
        at=timestamp(note.at),
        origin="corrected" if not note.made_by else "merged" if note.is_merged else "observed",
        shared=scope == "user" and note.scope == memory.SHARED,
        sources=[NoteSource(one.thread_id, titles[one.thread_id], one.seq, one.message_id) for one in shown],
    )


def _cycle(cycle: Cycle) -> MemoryCycle:
    about = (cycle.id, cycle.thread_id, cycle.operation, cycle.status, timestamp(cycle.at), cycle.model)
    return MemoryCycle(*about, cycle.message_tokens, cycle.observation_tokens, cycle.error)

"""Reading the messages that the Observer has not seen yet."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import Connection, select

from sayso import events, jsontext
from sayso.engine.durable import folding
from sayso.engine.excerpts import excerpt, fair_share
from sayso.engine.sizes import estimate_tokens
from sayso.engine.state import RunState
from sayso.messages import Answer, AssistantMessage, File, Message, ToolMessage, UserMessage, text_of
from sayso.store.events import StoredEvent
from sayso.store.memory import Mark, Source
from sayso.store.runs import Thread, runs
from sayso.tools.builtin.memory import Recall, UpdateWorkingMemory

_MAKES_MESSAGES = (
    events.UserSpoke | events.RepairRequested | events.ModelReplied | events.ToolCalled | events.ToolFinished
)
# They repeat what other threads said, which must not outlive those threads in this one's notes.
_WITHHELD = (Recall.name, UpdateWorkingMemory.name)


@dataclass(frozen=True, slots=True)
class Entry:
    source: Source
    """For tool results, the message that made the calls."""
    at: int
    speaker: str
    message: Message


@dataclass(slots=True)
class Stretch:
    """It never ends between a call and its result."""

    after_seq: int
    after_count: int
    to_seq: int = 0
    entries: list[Entry] = field(default_factory=list)
    tokens: int = 0
    is_owners: bool = True
    """False for somebody else's turns, and for what a fork has copied. Their notes stay in the thread."""
    has_more: bool = False

    @property
    def to_count(self) -> int:
        return self.after_count + len(self.entries)


def unobserved(connection: Connection, thread: Thread, mark: Mark, max_tokens: int) -> Stretch:
    """The next messages, up to about that size, and up to where somebody else takes over."""

    @cache
    def requester_of(run_id: str) -> str | None:
        return connection.scalars(select(runs.c.requested_by).where(runs.c.id == run_id)).first()

    stretch = Stretch(mark.observed_seq, mark.observed_count)
    for last, entries in _steps(connection, thread, mark.observed_seq):
        is_owners = entries[0].at >= thread.created_at and requester_of(last.run_id) == thread.owner
        tokens = estimate_tokens(entry.message for entry in entries)
        if stretch.entries and (is_owners != stretch.is_owners or stretch.tokens + tokens > max_tokens):
            stretch.has_more = True
            break
        stretch.entries += entries
        stretch.tokens += tokens
        stretch.to_seq, stretch.is_owners = last.seq, is_owners
    return stretch


def step_at(connection: Connection, thread: Thread, seq: int) -> list[Entry]:
    return next(entries for _, entries in _steps(connection, thread, seq - 1))


def tokens_in_context(connection: Connection, thread: Thread) -> int:
    living = folding.living_events(connection, thread, thread.last_seq)
    return verbatim_tokens(folding.folded(RunState(), living))


def verbatim_tokens(state: RunState) -> int:
    return state.estimated_tokens - (estimate_tokens(state.messages[:1]) if state.replaced else 0)


def written_out(entries: list[Entry], max_chars: int) -> str:
    """One JSON value a line, which keeps a tool's text from posing as another message."""
    texts = [text_in(entry.message) for entry in entries]
    share = fair_share([*map(len, texts)], max_chars)
    lines: Iterator[dict[str, Any]] = (
        {"n": number, "from": entry.speaker, "text": excerpt(text, share)}
        for number, (entry, text) in enumerate(zip(entries, texts, strict=True), 1)
        if text
    )
    return "\n".join(map(jsontext.dumps, lines))


def _steps(connection: Connection, thread: Thread, seq: int) -> Iterator[tuple[StoredEvent, list[Entry]]]:
    """Each message, or each pair of calls and results, with the event that completes it."""
    state, entries = RunState(), list[Entry]()
    for event in folding.living_events(connection, thread, thread.last_seq, after=seq):
        if event.parent_run_id or not isinstance(event.fact, _MAKES_MESSAGES):
            continue
        state.apply(event.fact)
        if state.messages:
            entries.append(_entry_of(event, state.messages.pop(), entries))
        if entries and not state.open_calls:
            yield event, entries
            entries = []


def _entry_of(event: StoredEvent, message: Message, before: list[Entry]) -> Entry:
    fact = event.fact
    if isinstance(message, ToolMessage) and before:
        return Entry(before[0].source, event.at, "tools", message)
    if isinstance(fact, events.ModelReplied):
        message_id, speaker = f"{event.run_id}-{fact.step}", "assistant"
    else:
        is_a_person = isinstance(fact, events.UserSpoke) and fact.origin in ("user", "steer")
        message_id, speaker = f"{event.run_id}-in{event.seq}", "user" if is_a_person else "system"
    return Entry(Source(event.thread_id, event.seq, message_id), event.at, speaker, message)


def text_in(message: Message) -> str:
    match message:
        case UserMessage(parts):
            more = [f"[attached: {one.filename or one.media_type}]" for one in parts if isinstance(one, File)]
        case AssistantMessage():
            shown = (call for call in message.calls if call.name not in _WITHHELD)
            more = [f"[calls {call.name} with {jsontext.dumps(call.input)}]" for call in shown]
        case ToolMessage(answers):
            return "\n".join(_result_of(one) for one in answers if one.call.name not in _WITHHELD)
    return "\n".join([text_of(message, "\n"), *more]).strip()


def _result_of(answer: Answer) -> str:
    return f"[{answer.call.name} {answer.result.status}] {answer.result.model_text}"

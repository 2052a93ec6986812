"""What an AG-UI client sends."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from sayso import jsontext
from sayso.engine.chats.acting import Ballot
from sayso.engine.stateless import wire
from sayso.engine.work.answering import Given
from sayso.server.api.chats.wishes import ChatOptions, ClientId, Lenient, Said, Wish, answer_to, is_question
from sayso.server.api.exchange import Body, Remark, converted

_INSTRUCTING = ("system", "developer")
_GUIDANCE_ID = re.compile(r"run_[0-9a-f]+-in\d+")
_Ignored = Annotated[Any, Meta(description="Ignored.")]


class AguiResumeEntry(Lenient):
    interrupt_id: ClientId
    status: Literal["resolved", "cancelled"]
    payload: Any = None


class AguiProps(Lenient):
    sayso: ChatOptions = field(default_factory=ChatOptions)


class AguiRunInput(Lenient):
    thread_id: ClientId
    run_id: ClientId
    messages: list[dict[str, Any]]
    resume: list[AguiResumeEntry] | None = None
    forwarded_props: AguiProps | None = None
    tools: _Ignored = None
    context: _Ignored = None
    state: _Ignored = None


class Decision(Body):
    """Strict, or somebody who sends edited arguments would approve the unedited ones."""

    approved: bool
    reason: Remark = None


class _Function(Lenient):
    name: str
    arguments: str


class _Call(Lenient):
    id: str
    function: _Function


class _Message(Lenient):
    id: str
    role: str
    tool_calls: list[_Call] | None = None


class _Source(Lenient):
    type: Literal["data", "url"]
    value: str
    mime_type: str | None = None


class _Part(Lenient):
    type: Literal["text", "image", "audio", "video", "document"]
    text: str = ""
    source: _Source | None = None
    metadata: Any = None


class _UserMessage(Lenient):
    id: ClientId
    content: str | list[_Part]


def wish_of(request: AguiRunInput) -> Wish:
    messages = converted(request.messages, list[_Message], "messages")
    spoken = [place for place, message in enumerate(messages) if message.role not in _INSTRUCTING]
    sent = {"system messages": len(spoken) < len(messages), "tools": request.tools}
    sent |= {"context": request.context, "state": request.state}
    said = None
    if spoken and _is_input(messages[spoken[-1]]):
        last = converted(request.messages[spoken[-1]], _UserMessage, "The last message")
        follows_id = next((messages[place].id for place in spoken[-2:-1] if _is_input(messages[place])), None)
        said = Said(last.id, _parts_of(last), follows_id, request_id=request.run_id)
    entries = request.resume or []
    calls = _calls_in_last_turn(messages) if entries else {}
    return Wish(
        request.thread_id,
        (request.forwarded_props or AguiProps()).sayso,
        said,
        ballots=[_ballot_of(entry, calls) for entry in entries if not is_question(entry.interrupt_id)],
        answers=[_answer_of(entry) for entry in entries if is_question(entry.interrupt_id)],
        ignored=[name for name, value in sent.items() if value],
        gets_whole_chat=True,
    )


def _is_input(message: _Message) -> bool:
    return message.role == "user" and not _GUIDANCE_ID.fullmatch(message.id)


def _parts_of(message: _UserMessage) -> list[wire.Text | wire.File]:
    content = message.content
    return [wire.Text(content)] if isinstance(content, str) else [*map(_part_of, content)]


def _part_of(part: _Part) -> wire.Text | wire.File:
    if part.source is None:
        return wire.Text(part.text)
    filename = part.metadata.get("filename") if isinstance(part.metadata, dict) else None
    media_type = part.source.mime_type or ("" if part.type == "document" else part.type)
    return wire.File(part.source.value, media_type, filename if isinstance(filename, str) else None)


def _calls_in_last_turn(messages: list[_Message]) -> dict[str, tuple[str, str]]:
    begin = max((place for place, message in enumerate(messages) if message.role == "user"), default=0)
    calls = (call for message in messages[begin:] for call in message.tool_calls or ())
    return {call.id: (call.function.name, _hash_of(call.function.arguments)) for call in calls}


def _hash_of(arguments: str) -> str:
    with suppress(ValueError):
        return jsontext.fingerprint(jsontext.loads(arguments))
    return ""


def _ballot_of(entry: AguiResumeEntry, calls: dict[str, tuple[str, str]]) -> Ballot:
    payload = False if entry.status == "cancelled" else entry.payload
    written = {"approved": payload} if isinstance(payload, bool) else payload
    decision = converted(written, Decision, 'An approval takes a payload like {"approved": true}')
    return Ballot(entry.interrupt_id, decision.approved, decision.reason, calls)


def _answer_of(entry: AguiResumeEntry) -> Given:
    if entry.status == "cancelled":
        return Given(entry.interrupt_id, skip=True)
    return answer_to(entry.interrupt_id, entry.payload)

"""What the AI SDK's chat transport sends."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, field, structs

from sayso import jsontext
from sayso.engine.chats.acting import Ballot
from sayso.engine.stateless import wire
from sayso.engine.work.answering import Given
from sayso.errors import RefusedError
from sayso.server.api.chats.wishes import ChatOptions, ClientId, Lenient, Said, Wish, answer_to, is_question
from sayso.server.api.exchange import Remark, converted, invalid_request


class UiMessage(Lenient):
    id: ClientId
    role: Literal["system", "user", "assistant"]
    parts: list[dict[str, Any]]
    metadata: Any = UNSET


class UiChatRequest(Lenient):
    id: ClientId
    messages: list[UiMessage] = []  # noqa: RUF012  msgspec copies an empty default.
    message: Annotated[UiMessage, Meta(description="The last one, in place of them all.")] | None = None
    trigger: Literal["submit-message", "regenerate-message"] = "submit-message"
    message_id: ClientId | None = None
    sayso: ChatOptions = field(default_factory=ChatOptions)
    system: Annotated[Any, Meta(description="Ignored.")] = None
    tools: Annotated[Any, Meta(description="Ignored.")] = None

    @property
    def history(self) -> list[UiMessage]:
        return [self.message] if self.message else self.messages


class _File(Lenient):
    url: str
    media_type: str
    filename: str | None = None


class _Response(Lenient):
    id: ClientId
    approved: bool
    reason: Remark = None
    is_automatic: bool = False


class _Decided(Lenient):
    type: str
    tool_call_id: str
    approval: _Response
    tool_name: str | None = None
    input: Any = None


def wish_of(request: UiChatRequest) -> Wish:
    spoken = [message for message in request.history if message.role != "system"]
    sent = {"system messages": request.system or len(spoken) < len(request.history), "tools": request.tools}
    ignored = [name for name, value in sent.items() if value]
    regenerates = request.trigger == "regenerate-message"
    if reply := continued_reply(request):
        ballots, answers = _ballots_in(reply), _answers_in(reply)
        return Wish(request.id, request.sayso, None, False, reply.id, ballots, answers, ignored)
    place = max((place for place, message in enumerate(spoken) if message.role == "user"), default=None)
    if place is None:
        raise invalid_request("messages has no message of the user's.")
    newest, before = spoken[place], spoken[:place]
    follows_id = before[-1].id if before and before[-1].role == "user" else None
    said = Said(newest.id, _parts_of(newest), follows_id, not regenerates and request.message_id == newest.id)
    reply_id = request.message_id if regenerates else None
    ballots, answers = _unsent_in(before)
    return Wish(
        request.id, request.sayso, said, regenerates, reply_id, ballots, answers, ignored, are_left_over=True
    )


def continued_reply(request: UiChatRequest) -> UiMessage | None:
    """The message that the client will add the response to, if it does not begin a new one."""
    if request.trigger != "submit-message" or not request.history:
        return None
    named = next((one for one in request.history if one.id == request.message_id), request.history[-1])
    return named if named.role == "assistant" else None


def steps_held(request: UiChatRequest) -> int | None:
    reply = continued_reply(request)
    return sum(part.get("type") == "step-start" for part in reply.parts) if reply else None


def _parts_of(message: UiMessage) -> list[wire.Text | wire.File]:
    parts: list[wire.Text | wire.File] = []
    for part in message.parts:
        if part.get("type") == "text":
            parts.append(wire.Text(converted(part.get("text"), str, "A text part's text")))
        elif part.get("type") == "file":
            file = converted(part, _File, "A file part")
            parts.append(wire.File(file.url, file.media_type, file.filename))
    return parts


def _unsent_in(history: list[UiMessage]) -> tuple[list[Ballot], list[Given]]:
    """The decisions in the last reply. A garbled one stays in the history, so it must not bar the chat."""
    ballots, answers = [], []
    if reply := next((message for message in reversed(history) if message.role == "assistant"), None):
        for part in reply.parts:
            with suppress(RefusedError):
                alone = structs.replace(reply, parts=[part])
                ballots += _ballots_in(alone)
                answers += _answers_in(alone)
    return ballots, answers


def _ballots_in(reply: UiMessage) -> list[Ballot]:
    responded = (part for part in reply.parts if part.get("state") == "approval-responded")
    decided = (converted(part, _Decided, "An approval response") for part in responded)
    return [_ballot_of(part) for part in decided if not part.approval.is_automatic]


def _ballot_of(part: _Decided) -> Ballot:
    tool, response = part.tool_name or part.type.removeprefix("tool-"), part.approval
    shown = {part.tool_call_id: (tool, jsontext.fingerprint(part.input))}
    return Ballot(response.id, response.approved, response.reason, shown)


def _answers_in(reply: UiMessage) -> list[Given]:
    answers = []
    for part in reply.parts:
        if is_question(str(part.get("toolCallId"))):
            question_id = converted(part["toolCallId"], ClientId, "toolCallId")
            if part.get("state") == "output-available":
                answers.append(answer_to(question_id, part.get("output")))
            elif part.get("state") == "output-error":
                answers.append(Given(question_id, skip=True))
    return answers

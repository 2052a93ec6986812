"""What a front end's request amounts to, in whichever protocol it came."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from sayso import jsontext
from sayso.engine.chats.acting import Ballot, Sending
from sayso.engine.stateless import wire
from sayso.engine.work.answering import Given
from sayso.server.api.exchange import Body, converted, invalid_request
from sayso.server.api.questions import MAX_ANSWER_BYTES, NewAnswer
from sayso.server.api.starting import MAX_FILES_PER_MESSAGE, NewRun

ID_PATTERN = r"^[^\x00-\x1f]{1,200}$"
ClientId = Annotated[str, Meta(pattern=ID_PATTERN)]
MAX_RESPONSES = 200
_UPLOAD = re.compile(r"(?:https?://[^?#]*|/[^?#]*)?/api/v1/(?:files|images)/(file_[0-9a-f]+)")


class Lenient(Struct, rename="camel"):
    """Front ends send fields of their own, which mean nothing here."""


class ChatOptions(Body):
    """For the run that a new message starts, as in `POST /runs`."""

    context: dict[str, Any] = {}  # noqa: RUF012  msgspec copies an empty default.
    model: str | None = None
    mode: str | UnsetType = UNSET
    timezone: Annotated[str, Meta(max_length=100)] | UnsetType = UNSET


@dataclass(frozen=True, slots=True)
class Said:
    """The user's newest message."""

    id: str
    parts: Sequence[wire.Text | wire.File]
    follows_id: str | None = None
    """Of the message just before it, if that is the user's too."""
    is_edit: bool = False
    request_id: str | None = None

    @property
    def sending(self) -> Sending:
        text = "".join(part.text for part in self.parts if isinstance(part, wire.Text))
        return Sending(self.id, text, self.is_edit, self.request_id and jsontext.fingerprint(self.request_id))

    def as_new_run(self, options: ChatOptions) -> NewRun:
        """A file may be given by the address of an upload."""
        inline: list[wire.Text | wire.Image | wire.File] = []
        uploads = []
        for part in self.parts:
            if isinstance(part, wire.File) and (upload := _UPLOAD.fullmatch(str(part.data))):
                uploads.append(upload[1])
            elif isinstance(part, wire.File) or part.text:
                inline.append(part)
        if len(uploads) > MAX_FILES_PER_MESSAGE:
            raise invalid_request(f"A message takes {MAX_FILES_PER_MESSAGE} files.")
        return NewRun(inline, tuple(uploads), **structs.asdict(options))


@dataclass(frozen=True, slots=True)
class Wish:
    chat_id: str
    options: ChatOptions
    said: Said | None = None
    regenerates: bool = False
    reply_id: str | None = None
    """The run whose message the client carries on, or wants written again."""
    ballots: Sequence[Ballot] = ()
    answers: Sequence[Given] = ()
    ignored: Sequence[str] = ()
    """What the client has sent that the model will not get."""
    are_left_over: bool = False
    """The ballots and answers only stand in the history before `said`. They were not sent to be counted."""
    gets_whole_chat: bool = False
    """Its response holds every turn, and so goes on with the latest, whichever message was sent again."""


def is_question(wait_id: str) -> bool:
    return wait_id.startswith("question_")


def answer_to(question_id: str, written: object) -> Given:
    """Plain text answers a question. Anything else is as in `POST /runs/ID/answer`."""
    if len(jsontext.encode(written)) > MAX_ANSWER_BYTES:
        raise invalid_request(f"An answer may take {MAX_ANSWER_BYTES} bytes at most.")
    answer = converted({"text": written} if isinstance(written, str) else written, NewAnswer, "The answer")
    return structs.replace(answer, question_id=question_id).given()

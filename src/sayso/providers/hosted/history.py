"""Sayso's messages as the library's."""

from collections.abc import Iterator

from pydantic_ai import messages as library

from sayso.messages import Answer, AssistantMessage, AssistantPart, Reasoning, Text, UserMessage
from sayso.providers.base import ModelRequest
from sayso.providers.calls import WireIds
from sayso.providers.hosted.dialect import Dialect, LibraryPart
from sayso.providers.hosted.exchange import with_marked_numbers
from sayso.providers.hosted.files import library_file
from sayso.providers.offer import wire_name


def library_messages(request: ModelRequest, dialect: Dialect) -> Iterator[library.ModelMessage]:
    ids = WireIds(dialect.legal_id)
    for message in dialect.messages_of(request):
        if isinstance(message, UserMessage):
            yield library.ModelRequest([_prompt(message, dialect)])
        elif isinstance(message, AssistantMessage):
            yield _response(message, dialect, ids)
        else:
            yield library.ModelRequest([_result(answer, dialect, ids) for answer in message.answers])


def _prompt(message: UserMessage, dialect: Dialect) -> library.UserPromptPart:
    items = (part.text if isinstance(part, Text) else library_file(part, dialect) for part in message.parts)
    # Providers refuse blank text, and one such message would end its conversation for good.
    content = [item for item in items if not isinstance(item, str) or item.strip()]
    return library.UserPromptPart(content or ["(empty)"])


def _response(message: AssistantMessage, dialect: Dialect, ids: WireIds) -> library.ModelResponse:
    pairs = [(_bare_part(part, ids), dialect.kept_with(part)) for part in message.parts]
    dialect.restore(pairs)
    parts = [part for part, _ in pairs if _is_worth_sending(part)]
    for part in parts:
        part.provider_name = dialect.model.system
    return library.ModelResponse(parts, provider_name=dialect.model.system)


def _bare_part(part: AssistantPart, ids: WireIds) -> LibraryPart:
    if isinstance(part, Text):
        return library.TextPart(part.text)
    if isinstance(part, Reasoning):
        return library.ThinkingPart(part.text)
    return library.ToolCallPart(wire_name(part.name), with_marked_numbers(part.input), ids.of(part))


def _is_worth_sending(part: LibraryPart) -> bool:
    """The library would send unsigned reasoning as text that the model had said aloud."""
    if isinstance(part, library.ThinkingPart):
        return bool(part.signature or part.provider_details)
    if isinstance(part, library.TextPart):
        return bool(part.content.strip() or part.provider_details)
    return True


def _result(answer: Answer, dialect: Dialect, ids: WireIds) -> library.ToolReturnPart:
    result = answer.result
    items = [result.model_text, *(library_file(file, dialect) for file in result.files)]
    text = "\n".join(item for item in items if isinstance(item, str) and item.strip())
    files = [item for item in items if not isinstance(item, str)]
    text = text or "(no text)"
    return library.ToolReturnPart(
        wire_name(answer.call.name),
        [text, *files] if files else text,
        ids.of(answer.call),
        outcome="failed" if result.status == "error" else "success",
    )

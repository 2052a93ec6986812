"""A request with a note in place of each image, for a model that cannot take them."""

from dataclasses import replace

from msgspec import structs

from sayso.messages import Answer, File, Message, Text, ToolMessage, UserMessage
from sayso.providers.base import ModelRequest


def without_images(request: ModelRequest) -> ModelRequest:
    def add(kept: list[Message], message: Message) -> None:
        kept.append(_without_images(message))

    kept: list[Message] = request.memo.fold(without_images, request.messages, list, add)
    return replace(request, messages=list(kept))


def _without_images(message: Message) -> Message:
    if isinstance(message, UserMessage):
        return UserMessage(tuple(map(_part_without_image, message.parts)))
    if isinstance(message, ToolMessage):
        return without_files(message, "The images are left out: this model takes none.")
    return message


def _part_without_image(part: Text | File) -> Text | File:
    if isinstance(part, File) and part.media_type.startswith("image/"):
        return Text(f"[{part.filename or 'An image'} is left out: this model takes no images.]")
    return part


def without_files(message: ToolMessage, note: str) -> ToolMessage:
    def noted(answer: Answer) -> Answer:
        if not (result := answer.result).files:
            return answer
        return Answer(answer.call, structs.replace(result, content=f"{result.content}\n[{note}]", files=()))

    return ToolMessage(tuple(map(noted, message.answers)))

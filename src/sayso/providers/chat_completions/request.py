"""The body of a Chat Completions request."""

import base64
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

import msgspec

from sayso import jsontext
from sayso.config.model_settings import ModelSettings
from sayso.messages import (
    AssistantMessage,
    File,
    Message,
    Reasoning,
    Text,
    ToolCall,
    ToolMessage,
    UserMessage,
    text_of,
)
from sayso.providers.base import ModelRequest
from sayso.providers.calls import WireIds
from sayso.providers.chat_completions.tool_images import images_after, is_sendable_image
from sayso.providers.errors import unsupported
from sayso.providers.offer import Offer, wire_name

OPTIONS_KEY = "openaiCompatible"
_MISTRAL = re.compile(r"(mis|mix|codes|devs|magis|minis|pix)tral", re.IGNORECASE)
_MISTRAL_ID = re.compile(r"[a-zA-Z0-9]{9}")
_AUDIO_FORMATS = {"audio/wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}


def request_body(settings: ModelSettings, request: ModelRequest, *, schema_in_prompt: bool) -> dict[str, Any]:
    """`schema_in_prompt` is for servers that know a JSON mode but cannot be sent a schema."""
    body: dict[str, Any] = {"model": settings.name}
    system = request.system
    if request.output_schema is not None and schema_in_prompt:
        system = f"{system}\n\nAnswer in JSON that fits this schema: {jsontext.dumps(request.output_schema)}"
        body["response_format"] = {"type": "json_object"}
    elif request.output_schema is not None:
        schema = {"name": "response", "schema": request.output_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    body["messages"] = _encoded_messages(settings, system, request)
    if request.offer.tools:
        body["tools"] = _encoded_tools(request.offer)
        body["tool_choice"] = "auto" if request.may_call_tools else "none"
    if request.max_output_tokens:
        body["max_tokens"] = request.max_output_tokens
    if request.is_step:
        sampling = {
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "max_tokens": settings.max_output_tokens,
            "stream_options": {"include_usage": True},
            **settings.provider_options,
        }
        body = {key: value for key, value in sampling.items() if value is not None} | body | {"stream": True}
    return body


@lru_cache(maxsize=8)
def _encoded_tools(offer: Offer) -> msgspec.Raw:
    functions = (
        {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
        for tool in offer.tools
    )
    return msgspec.Raw(jsontext.encode([{"type": "function", "function": one} for one in functions]))


def _encoded_messages(settings: ModelSettings, system: str | None, request: ModelRequest) -> msgspec.Raw:
    is_mistral = bool(_MISTRAL.search(f"{settings.name} {settings.base_url}"))
    start = partial(_Encoded, is_mistral)
    text = request.memo.fold((_Encoded, is_mistral), request.messages, start, _Encoded.add).text
    if system:
        return msgspec.Raw(
            b"".join((b"[", jsontext.encode({"role": "system", "content": system}), text, b"]"))
        )
    return msgspec.Raw(b"".join((b"[", text[1:], b"]")))


class _Encoded:
    def __init__(self, is_mistral: bool) -> None:
        self.text = bytearray()
        """Each message after a comma."""
        self._is_mistral = is_mistral
        # Other servers get their own ids back untouched, because some hide a signature in them.
        self._id_of: Callable[[ToolCall], str] = (
            WireIds(_MISTRAL_ID).of if is_mistral else attrgetter("provider_id")
        )

    def add(self, message: Message) -> None:
        for one in self._on_the_wire(message):
            self.text += b","
            self.text += jsontext.encode(one)

    def _on_the_wire(self, message: Message) -> Iterator[dict[str, Any]]:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": _user_content(message)}
        elif isinstance(message, AssistantMessage):
            yield _assistant_message(message, self._id_of)
        else:
            yield from _tool_messages(message, self._id_of)
            if shown := images_after(message, self._id_of):
                if self._is_mistral:
                    # It refuses a user's message straight after a tool's.
                    yield {"role": "assistant", "content": "I will look at the images."}
                yield {"role": "user", "content": _user_content(shown)}


def _user_content(message: UserMessage) -> str | list[dict[str, Any]]:
    # Not every server takes a list, so one is sent only where a file needs it.
    if all(isinstance(part, Text) for part in message.parts):
        return text_of(message, "\n\n")
    return [
        {"type": "text", "text": part.text} if isinstance(part, Text) else _file(part)
        for part in message.parts
    ]


def _file(file: File) -> dict[str, Any]:
    if file.file_ids is not None:
        if file_id := file.file_ids.get("openai") or file.file_ids.get(OPTIONS_KEY):
            return {"type": "file", "file": {"file_id": file_id}}
        raise unsupported("A file reference has no id for openai, so this provider cannot find the file.")
    data_url = f"data:{file.media_type};base64,{file.base64}"
    if file.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": file.url or data_url}}
    if file.base64 is None:
        raise unsupported("This provider takes only images by URL, and Sayso downloads none. Send the data.")
    if file.media_type in _AUDIO_FORMATS:
        audio = {"data": file.base64, "format": _AUDIO_FORMATS[file.media_type]}
        return {"type": "input_audio", "input_audio": audio}
    if file.is_text:
        return {"type": "text", "text": base64.b64decode(file.base64).decode("utf-8-sig", "replace")}
    return {"type": "file", "file": {"filename": file.filename or "document.pdf", "file_data": data_url}}


def _assistant_message(message: AssistantMessage, id_of: Callable[[ToolCall], str]) -> dict[str, Any]:
    encoded: dict[str, Any] = {"role": "assistant", "content": text_of(message)}
    for part in message.parts:
        options = part.provider_options or {}
        own = options.get(OPTIONS_KEY, {})
        if isinstance(part, ToolCall):
            function = {"name": wire_name(part.name), "arguments": jsontext.dumps(part.input)}
            call = {"id": id_of(part), "type": "function", "function": function}
            if "extraContent" in own:
                call["extra_content"] = own["extraContent"]
            encoded.setdefault("tool_calls", []).append(call)
        elif isinstance(part, Reasoning) and (own or not options):
            # Reasoning goes back in the field that it came in, and never to another kind of provider.
            field = "reasoning" if own.get("field") == "reasoning" else "reasoning_content"
            if part.text:
                encoded[field] = encoded.get(field, "") + part.text
            if "details" in own:
                encoded["reasoning_details"] = own["details"]
    return encoded


def _tool_messages(message: ToolMessage, id_of: Callable[[ToolCall], str]) -> Iterator[dict[str, Any]]:
    for answer in message.answers:
        content = answer.result.model_text
        if not all(map(is_sendable_image, answer.result.files)):
            content += "\n[Some files were left out: this model takes only text and images from tools.]"
        yield {"role": "tool", "tool_call_id": id_of(answer.call), "content": content}

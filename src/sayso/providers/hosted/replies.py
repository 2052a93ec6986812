"""The library's events and responses as Sayso's."""

import json

from pydantic_ai import messages as library

from sayso import jsontext
from sayso.events import Audience, ReasoningStreamed, TextStreamed, ToolProgressed
from sayso.messages import AssistantMessage, AssistantPart, FinishReason, Reasoning, Reply, Text, Usage
from sayso.providers.calls import CallReader
from sayso.providers.errors import too_long
from sayso.providers.hosted.dialect import Dialect, LibraryPart
from sayso.providers.offer import Offer

_MAX_PARTS = 1024
_FINISH_REASONS: dict[str | None, FinishReason] = {
    "stop": "stop",
    "length": "length",
    "tool_call": "tool-calls",
    "content_filter": "content-filter",
    "error": "error",
}


class Narrator:
    """Shows the fragments of one reply."""

    def __init__(self, offer: Offer, audience: Audience) -> None:
        self._offer = offer
        self._show = audience.show
        self._calls: dict[int, library.ToolCallPart] = {}
        self._prose: type[TextStreamed | ReasoningStreamed] = TextStreamed
        self._high_surrogate = ""

    def tell(self, event: library.ModelResponseStreamEvent) -> None:
        if isinstance(event, library.PartStartEvent):
            self._start(event.index, event.part)
        elif isinstance(event, library.PartEndEvent):
            self._release_surrogate()
        elif isinstance(event, library.PartDeltaEvent):
            match event.delta:
                case library.TextPartDelta(content_delta=text):
                    self._say(TextStreamed, text)
                case library.ThinkingPartDelta(content_delta=str(text)):
                    self._say(ReasoningStreamed, text)
                case library.ToolCallPartDelta(args_delta=arguments) if event.index in self._calls:
                    self._progress(self._calls[event.index], arguments)

    def _start(self, index: int, part: library.ModelResponsePart) -> None:
        if index >= _MAX_PARTS:
            raise too_long(_MAX_PARTS, "parts")
        match part:
            case library.TextPart():
                self._say(TextStreamed, part.content)
            case library.ThinkingPart():
                self._say(ReasoningStreamed, part.content)
            case library.ToolCallPart():
                self._calls[index] = part
                self._progress(part, part.args)

    def _say(self, prose: type[TextStreamed | ReasoningStreamed], text: str) -> None:
        text, self._high_surrogate, self._prose = self._high_surrogate + text, "", prose
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._high_surrogate = text[:-1], text[-1]
        if text:
            self._show(prose(jsontext.mend_text(text)))

    def _release_surrogate(self) -> None:
        """The other half of the pair is not coming."""
        if self._high_surrogate:
            self._high_surrogate = ""
            self._show(self._prose("\ufffd"))

    def _progress(self, call: library.ToolCallPart, arguments: object) -> None:
        tool = self._offer.real_name(jsontext.mend_text(call.tool_name))
        text = jsontext.mend_text(_as_text(arguments))
        self._show(ToolProgressed(jsontext.mend_text(call.tool_call_id), tool, "arguments", text))


def raw_finish_reason(response: library.ModelResponse) -> str | None:
    return (response.provider_details or {}).get("finish_reason") or response.finish_reason


def read_reply(response: library.ModelResponse, offer: Offer, dialect: Dialect) -> Reply:
    reason = _FINISH_REASONS.get(response.finish_reason, "other")
    reader = CallReader(offer)
    parts: list[AssistantPart] = []
    for part in response.parts:
        if not isinstance(part, LibraryPart):
            continue
        kept = {key: value for key, value in dialect.keep(part).items() if value}
        options = {dialect.name: kept} if kept else None
        if isinstance(part, library.ToolCallPart):
            cut_off = reason == "length" and part is response.parts[-1]
            arguments = _as_text(part.args)
            parts.append(reader.read(part.tool_call_id, part.tool_name, arguments, options, cut_off=cut_off))
        elif part.content or options:
            kind = Text if isinstance(part, library.TextPart) else Reasoning
            parts.append(kind(jsontext.mend_text(part.content), options))
    message = AssistantMessage(tuple(parts))
    if reason == "stop" and message.calls:
        reason = "tool-calls"
    counts = response.usage
    usage = Usage(
        counts.input_tokens,
        counts.output_tokens,
        counts.cache_read_tokens,
        counts.cache_write_tokens,
        counts.details.get("reasoning_tokens") or counts.details.get("thoughts_tokens", 0),
    )
    return Reply(message, reason, usage, raw_finish_reason(response))


def _as_text(arguments: object) -> str:
    if isinstance(arguments, str | None):
        return arguments or ""
    # The standard encoder takes a lone surrogate, which the SDK's decoder lets through.
    return json.dumps(arguments, ensure_ascii=False)

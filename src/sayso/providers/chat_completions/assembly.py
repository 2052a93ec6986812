"""Putting a reply together from its chunks, the way servers really send them."""

from dataclasses import dataclass, field
from typing import Any

from sayso import jsontext
from sayso.events import Audience, ReasoningStreamed, TextStreamed, ToolProgressed
from sayso.messages import AssistantMessage, AssistantPart, FinishReason, Reasoning, Reply, Text, Usage
from sayso.providers.attempt import MAX_REPLY_CHARS
from sayso.providers.calls import CallReader
from sayso.providers.chat_completions.chunks import CallFragment, Chunk, Delta, Function
from sayso.providers.chat_completions.request import OPTIONS_KEY
from sayso.providers.errors import ModelError, in_stream_error, too_long
from sayso.providers.offer import Offer

MAX_CALLS = 512
_FINISH_REASONS: dict[str | None, FinishReason] = {
    "stop": "stop",
    "length": "length",
    "tool_calls": "tool-calls",
    "function_call": "tool-calls",
    "content_filter": "content-filter",
    "error": "error",
}


@dataclass(slots=True)
class _Prose:
    source: str
    """The field that it arrives in."""
    pieces: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Call:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra_content: Any = None

    def is_whole(self) -> bool:
        try:
            return isinstance(jsontext.loads("".join(self.pieces)), dict)
        except jsontext.InvalidJsonError:
            return False


class Assembly:
    def __init__(self, offer: Offer, audience: Audience) -> None:
        self._offer = offer
        self._show = audience.show
        self._drafts: list[_Prose | _Call] = []
        self._calls: list[_Call] = []
        self._call_at_index: dict[int | None, _Call] = {}
        self._reasoning_details: list[dict[str, Any]] = []
        self._opaque_chars = 0
        self._high_surrogate = ""
        self._usage = Usage()
        self.finish_reason: str | None = None
        self.fragments = 0
        """How many pieces of the reply have come. Chunks that hold none are no progress."""

    def add(self, chunk: Chunk) -> None:
        if chunk.error:
            raise in_stream_error({"error": chunk.error})
        if counts := chunk.usage:
            self._usage = Usage(
                counts.prompt_tokens or self._usage.input_tokens,
                counts.completion_tokens or self._usage.output_tokens,
                getattr(counts.prompt_tokens_details, "cached_tokens", 0) or self._usage.cached_tokens,
                reasoning_tokens=getattr(counts.completion_tokens_details, "reasoning_tokens", 0)
                or self._usage.reasoning_tokens,
            )
        if not chunk.choices:
            return
        choice = chunk.choices[0]
        if choice.error:
            raise in_stream_error({"error": choice.error})
        if delta := choice.delta or choice.message:
            self._add_delta(delta)
        if choice.finish_reason:
            self.finish_reason = choice.finish_reason

    def finish(self) -> Reply:
        self._release_surrogate()
        reason = _FINISH_REASONS.get(self.finish_reason, "other")
        reader = CallReader(self._offer)
        parts: list[AssistantPart] = []
        details = {"details": self._reasoning_details} if self._reasoning_details else {}
        for draft in self._drafts:
            text = "".join(draft.pieces)
            if isinstance(draft, _Call):
                options = (
                    {OPTIONS_KEY: {"extraContent": draft.extra_content}} if draft.extra_content else None
                )
                cut_off = reason == "length" and draft is self._drafts[-1]
                parts.append(reader.read(draft.id, draft.name, text, options, cut_off=cut_off))
            elif draft.source == "content":
                parts.append(Text(text))
            else:
                own: dict[str, Any] = {"field": "reasoning"} if draft.source == "reasoning" else {}
                own, details = own | details, {}
                parts.append(Reasoning(text, {OPTIONS_KEY: own} if own else None))
        if details:
            parts.insert(0, Reasoning("", {OPTIONS_KEY: details}))
        return Reply(AssistantMessage(tuple(parts)), reason, self._usage, self.finish_reason)

    def _add_delta(self, delta: Delta) -> None:
        if delta.reasoning_content:
            self._add_prose("reasoning_content", delta.reasoning_content)
        elif delta.reasoning and isinstance(delta.reasoning, str):
            self._add_prose("reasoning", delta.reasoning)
        if content := delta.content or delta.refusal:
            if isinstance(content, str):
                self._add_prose("content", content)
            else:
                self._add_blocks("content", content)
        if delta.reasoning_details:
            self._add_reasoning_details(delta.reasoning_details)
        if delta.tool_calls:
            for fragment in delta.tool_calls:
                self._add_to_call(fragment)

    def _add_blocks(self, source: str, blocks: list[Any]) -> None:
        for block in blocks:
            match block:
                case {"text": str(text)} if text:
                    self._add_prose(source, text)
                case {"thinking": list(inner)}:
                    self._add_blocks("reasoning_content", inner)

    def _add_prose(self, source: str, text: str) -> None:
        self.fragments += 1
        draft = self._drafts[-1] if self._drafts else None
        if not isinstance(draft, _Prose) or draft.source != source:
            self._release_surrogate()
            self._drafts.append(draft := _Prose(source))
        if self._high_surrogate or not text.isascii():
            text, self._high_surrogate = self._high_surrogate + text, ""
            if "\ud800" <= text[-1] <= "\udbff":
                text, self._high_surrogate = text[:-1], text[-1]
            text = jsontext.mend_text(text)
        if text:
            draft.pieces.append(text)
            self._show(TextStreamed(text) if source == "content" else ReasoningStreamed(text))

    def _release_surrogate(self) -> None:
        """The other half of the pair is not coming."""
        if self._high_surrogate and isinstance(draft := self._drafts[-1], _Prose):
            self._high_surrogate = ""
            self._add_prose(draft.source, "\ufffd")

    def _add_reasoning_details(self, fragments: list[dict[str, Any]]) -> None:
        """Routers stream signed reasoning in pieces, and want it back whole."""
        self.fragments += 1
        self._count_opaque(fragments)
        for fragment in fragments:
            last = self._reasoning_details[-1] if self._reasoning_details else {}
            key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(fragment.get("type")))
            if key and all(last.get(same) == fragment.get(same) for same in ("type", "index")):
                joined = f"{last.get(key) or ''}{fragment.get(key) or ''}"
                last |= {name: value for name, value in fragment.items() if value} | {key: joined}
            else:
                self._reasoning_details.append(fragment)

    def _count_opaque(self, data: Any) -> None:
        """It is never shown, so the limit on a reply's text does not see it."""
        self._opaque_chars += len(repr(data))
        if self._opaque_chars > MAX_REPLY_CHARS:
            raise too_long(MAX_REPLY_CHARS, "characters")

    def _add_to_call(self, fragment: CallFragment) -> None:
        function = fragment.function or Function()
        name, arguments = function.name or "", function.arguments or ""
        if not isinstance(arguments, str):
            arguments = jsontext.dumps(arguments)
        if not (name or arguments or fragment.id or fragment.extra_content):
            return
        if fragment.extra_content:
            self._count_opaque(fragment.extra_content)
        call = self._call_continued_by(fragment, name, arguments)
        self.fragments += call is None or bool(arguments)
        if call is None:
            if len(self._calls) == MAX_CALLS:
                raise ModelError(f"The model asked for more than {MAX_CALLS} tool calls in one reply.")
            self._release_surrogate()
            self._calls.append(call := _Call())
            self._drafts.append(call)
        self._call_at_index[fragment.index] = self._call_at_index[None] = call
        call.id = call.id or fragment.id or ""
        call.name = call.name or name
        call.extra_content = fragment.extra_content or call.extra_content
        if arguments:
            call.pieces.append(arguments)
        shown = jsontext.mend_text(arguments)
        self._show(ToolProgressed(call.id, self._offer.real_name(call.name), "arguments", shown))

    def _call_continued_by(self, fragment: CallFragment, name: str, arguments: str) -> _Call | None:
        """Neither index nor id can be trusted alone: servers repeat, omit and invent both."""
        call = self._call_at_index.get(fragment.index)
        if call is None or fragment.index is None:
            same_id = next((known for known in reversed(self._calls) if known.id == fragment.id), None)
            if not name:
                return same_id or self._call_at_index.get(None) if arguments else same_id
            call = (same_id or call) if fragment.index is None else None
        if call is None or not name or not call.name:
            return call
        if name != call.name:
            return None
        opens_object = arguments.lstrip().startswith("{")
        if fragment.id and fragment.id != call.id:
            is_midway = any(call.pieces) and not call.is_whole()
            return call if is_midway and arguments and not opens_object else None
        return None if opens_object and call.is_whole() else call

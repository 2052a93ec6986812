"""What every provider is given, and what it must do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from sayso.events import Audience
from sayso.messages import (
    AssistantMessage,
    Message,
    Reasoning,
    Reply,
    Text,
    ToolMessage,
)
from sayso.providers.memo import Memo
from sayso.providers.offer import NO_TOOLS, Offer


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """Made by `build_request`."""

    system: str | None
    messages: Sequence[Message]
    offer: Offer
    may_call_tools: bool
    output_schema: dict[str, Any] | None
    is_step: bool
    """A step of the agent streams, and uses the configured sampling. A summary or a probe does neither."""
    max_output_tokens: int | None
    memo: Memo


class Model(Protocol):
    async def reply(self, request: ModelRequest, audience: Audience) -> Reply:
        """Make one attempt, raising `ModelError` if it fails.

        Show each fragment as it arrives, and flush whenever the provider has made progress: the
        caller takes a flush as a sign of life.
        """

    async def close(self) -> None: ...


def build_request(
    messages: Sequence[Message],
    *,
    system: str | None = None,
    offer: Offer = NO_TOOLS,
    may_call_tools: bool = True,
    output_schema: dict[str, Any] | None = None,
    is_step: bool = False,
    max_output_tokens: int | None = None,
    memo: Memo | None = None,
) -> ModelRequest:
    """Every request comes from here, so none can hold a call without exactly one result, or an empty turn."""
    memo = memo or Memo()
    checked = memo.fold(_Checked, messages, _Checked, _Checked.add)
    if checked.unanswered:
        raise ValueError(f"the history has no results for {checked.unanswered}")
    kept = list(checked.kept)
    return ModelRequest(system, kept, offer, may_call_tools, output_schema, is_step, max_output_tokens, memo)


@dataclass(slots=True)
class _Checked:
    kept: list[Message] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)

    def add(self, message: Message) -> None:
        answered = [answer.call.id for answer in message.answers] if isinstance(message, ToolMessage) else []
        if answered != self.unanswered:
            raise ValueError(
                f"the history has results for {answered} where it needs them for {self.unanswered}"
            )
        self.unanswered = [call.id for call in message.calls] if isinstance(message, AssistantMessage) else []
        if self.unanswered or not _is_empty_turn(message):
            self.kept.append(message)


def _is_empty_turn(message: Message) -> bool:
    return isinstance(message, AssistantMessage) and all(
        isinstance(part, Reasoning) or (isinstance(part, Text) and not part.text.strip())
        for part in message.parts
    )

"""Replacing the older part of a conversation by a summary, or by notes, when the prompt grows too large."""

import asyncio
from collections.abc import Sequence

from sayso import jsontext
from sayso.engine import limits
from sayso.engine.excerpts import excerpt, fair_share
from sayso.engine.run import Run
from sayso.engine.sizes import CHARS_PER_TOKEN, chars_within, estimate_tokens, input_budget
from sayso.engine.state import Measurement
from sayso.engine.summaries import summarise
from sayso.engine.wire_parts import answer_part, part_json
from sayso.errors import RunError
from sayso.events import CompactionFinished, CompactionStarted, ContextSize, Noticed, RunCompleted
from sayso.messages import File, Message, Reasoning, Text, ToolMessage, UserMessage
from sayso.providers.offer import Offer
from sayso.telemetry.logs import log

_MAX_FUTILE_COMPACTIONS = 3
_SUMMARY_TRIES = 2
_MAX_TRANSCRIPT_CHARS = 200_000
_SUSPECT_FROM_TOKENS = 4000
_NO_SUMMARY = "[earlier conversation omitted — summarization unavailable]"
_INSTRUCTIONS = (
    "Write a short summary of the conversation below, for an assistant that will carry it on. Keep the "
    "user's requests, important facts, decisions, tool results and open items. Answer in plain text.\n\n"
)


def estimate_prompt(run: Run, offer: Offer) -> int:
    return _fixed_tokens(run, offer) + run.state.estimated_tokens - run.role.framing.spared_tokens


async def fit_context(run: Run, offer: Offer) -> None:
    """Compact if the last prompt was over the trigger, or the next would not fit a known window."""
    state, settings = run.state, run.agent.config.settings.safety.compaction
    await run.role.framing.refresh(run)
    await _compact(run, await run.role.framing.ripe(run))
    budget = input_budget(run.model.settings)
    trigger = min(settings.trigger_tokens, budget or settings.trigger_tokens)
    measured, estimate = _believed_size(state.measurement), estimate_prompt(run, offer)
    if state.measurement and measured > state.measurement.reported:
        log.warning(
            "the model server seems to have cut the prompt, which loses instructions and tools. Raise its "
            "context size (OLLAMA_CONTEXT_LENGTH for Ollama), and set model.contextWindow to match",
            reportedTokens=state.measurement.reported,
            estimatedTokens=state.measurement.estimated,
        )
    expected = estimate + (measured - state.measurement.estimated if state.measurement and measured else 0)
    if budget is not None and expected > budget:
        _refuse_oversized_request(run, offer)
        await _compact(run, _cut_to_fit(run, offer, budget))
    elif measured > trigger and state.compacted_at_step != state.steps - 1:
        recent = state.sizes_after_compaction[-_MAX_FUTILE_COMPACTIONS:]
        if sum(_believed_size(size) > trigger for size in recent) == _MAX_FUTILE_COMPACTIONS:
            raise RunError(
                "agent_failed",
                f"Compaction does not bring the prompt under {trigger} tokens: the instructions, tools and "
                "recent messages alone take more. Raise safety.compaction.triggerTokens, or shorten those.",
            )
        await _compact(run, find_cut(state.messages, settings.keep_recent_messages))


async def make_room(run: Run, offer: Offer) -> bool:
    """After the provider has refused a prompt as too long. False if nothing can be dropped."""
    return await _compact(run, _cut_to_fit(run, offer, estimate_prompt(run, offer) // 2))


async def on_request(run: Run) -> RunCompleted:
    """The only step of a run that a person started for this."""
    await limits.check(run)
    keep = run.agent.config.settings.safety.compaction.keep_recent_messages
    if run.state.compacted_at_step is None and not await _compact(run, find_cut(run.state.messages, keep)):
        message = f"There is nothing to condense: the last {keep} messages always stay as they are."
        await run.journal.append(Noticed("nothing_to_compact", message))
    return RunCompleted("", "stop", 0, run.state.usage)


def find_cut(messages: Sequence[Message], keep: int) -> int:
    """How many messages to drop so that about `keep` stay, never parting a call from its result."""
    cut = len(messages) - keep
    if cut <= 0:
        return 0
    if not isinstance(messages[cut], ToolMessage):
        return cut
    return cut + 1 if cut + 1 < len(messages) else cut - 1


def _cut_to_fit(run: Run, offer: Offer, budget: int) -> int:
    messages = run.state.messages
    # A quarter is left for the summary.
    room = (budget - _fixed_tokens(run, offer)) * 3 // 4
    most = min(run.agent.config.settings.safety.compaction.keep_recent_messages, len(messages) - 1)
    keep = 1
    while keep < most and estimate_tokens(messages[-keep - 1 :]) <= room:
        keep += 1
    cut = find_cut(messages, keep)
    # Summing up nothing but the current request would only repeat it.
    return 0 if cut == 1 and messages[0] is run.state.request else cut


def _refuse_oversized_request(run: Run, offer: Offer) -> None:
    model, request = run.model.settings, run.state.request
    needed = _fixed_tokens(run, offer) + estimate_tokens([request] if request else [])
    room = (model.context_window or 0) - (model.max_output_tokens or 0)
    if needed > room:
        raise RunError(
            "stream_error",
            f"The message, with the instructions and tools, takes about {needed} tokens, and the model has "
            f"room for {room}. Send a shorter message, or use a model with a larger contextWindow.",
            {"name": "AI_InvalidPromptError"},
        )


def _believed_size(measurement: Measurement | None) -> int:
    """A count far below the estimate is no proof of room: some servers silently drop what does not fit."""
    if measurement is None or not measurement.reported:
        return 0
    was_cut = measurement.estimated > max(_SUSPECT_FROM_TOKENS, 3 * measurement.reported)
    return measurement.estimated if was_cut else measurement.reported


def _fixed_tokens(run: Run, offer: Offer) -> int:
    return (len(run.system_prompt) + offer.chars) // CHARS_PER_TOKEN + run.role.framing.added_tokens


async def _compact(run: Run, cut: int) -> bool:
    if cut == 0:
        return False
    messages, request = run.state.messages, run.state.request
    texts = await asyncio.to_thread(lambda: [_text_of(message) for message in messages])
    before = _size(run, texts)
    await run.journal.append(CompactionStarted(before))

    notes = await run.role.framing.stand_in(run, cut)
    stand_in = notes or await _summarise(run, messages[:cut], texts)
    parts: list[Text | File] = [Text(f"[COMPACTED CONTEXT]\n{stand_in}")]
    parts += map(Text, await run.role.reminders())
    if request and not _is_among(request, messages[cut:]):
        parts += [Text("[CURRENT REQUEST]"), *request.parts]
    summary = UserMessage(tuple(parts))
    after = _size(run, [_text_of(summary), *texts[cut:]])
    remainder = run.state.remainder_after(cut)
    await run.journal.append(CompactionFinished(before, after, cut, summary, bool(notes), remainder))
    await run.role.framing.refresh(run)
    return True


async def _summarise(run: Run, dropped: Sequence[Message], texts: Sequence[str]) -> str:
    limit = chars_within(run.agent.summariser.settings, 0.6, _MAX_TRANSCRIPT_CHARS)
    share = fair_share([len(text) for text in texts[: len(dropped)]], limit)
    transcript = "\n\n".join(
        f"--- message {number} ({message.__struct_config__.tag}) ---\n{excerpt(text, share)}"
        for number, (message, text) in enumerate(zip(dropped, texts, strict=False), 1)
    )
    for _ in range(_SUMMARY_TRIES):
        summary = await summarise(run, _INSTRUCTIONS + excerpt(transcript, limit + limit // 8), "compaction")
        if summary is None:
            return _NO_SUMMARY
        if summary:
            return excerpt(summary, limit // 3)
    raise RunError(
        "agent_failed",
        "The conversation needs compacting, but the model gave no summary of it. "
        "Name another under safety.compaction.model.",
    )


def _is_among(request: UserMessage, messages: Sequence[Message]) -> bool:
    """By its first part, since steering may have added others that stand in later messages."""
    users = (message for message in messages if isinstance(message, UserMessage))
    return not request.parts or any(part is request.parts[0] for user in users for part in user.parts)


def _size(run: Run, texts: Sequence[str]) -> ContextSize:
    return ContextSize(len(texts) + 1, len(run.system_prompt) + sum(map(len, texts)))


def _text_of(message: Message) -> str:
    if isinstance(message, ToolMessage):
        return "\n".join(jsontext.dumps(answer_part(answer, with_files=False)) for answer in message.answers)
    return "\n".join(
        part.text if isinstance(part, Text | Reasoning) else jsontext.dumps(part_json(part))
        for part in message.parts
    )

"""Getting a reply out of a model: retries, fallbacks, and errors that are safe to pass on."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from opentelemetry.trace import SpanKind

from sayso.config.model_settings import ModelSettings
from sayso.errors import RunError
from sayso.events import Audience, ModelChanged, Noticed
from sayso.ids import now_ms
from sayso.messages import Reply, Usage
from sayso.providers import genai
from sayso.providers.attempt import Attempt
from sayso.providers.base import Model, ModelRequest
from sayso.providers.errors import ModelError
from sayso.providers.imageless import without_images
from sayso.providers.scrubbing import scrub
from sayso.telemetry import metrics, traces
from sayso.telemetry.logs import log
from sayso.telemetry.redaction import redact

_RETRY_WAITS = (2.0, 4.0)
_MAX_RETRY_WAIT = 60


class ContextOverflowError(RunError):
    """The prompt does not fit the model's window."""


@dataclass(frozen=True)
class Candidate:
    settings: ModelSettings
    model: Model
    price: Callable[[Usage], float] | None = None


class ModelClient:
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        """The first candidate is the model; the others are its fallbacks, in order."""
        self._candidates = candidates
        self.settings = candidates[0].settings

    @property
    def names(self) -> list[str]:
        return [candidate.settings.name for candidate in self._candidates]

    def starting_with(self, name: str) -> "ModelClient":
        """The same models with that one first, if it is among them."""
        return ModelClient(sorted(self._candidates, key=lambda candidate: candidate.settings.name != name))

    async def reply(self, request: ModelRequest, audience: Audience) -> Reply:
        *earlier, last = self._candidates
        for candidate, following in zip(earlier, self._candidates[1:], strict=True):
            try:
                return await _ask(candidate, request, audience, _RETRY_WAITS)
            except _FailedError as failure:
                if failure.attempt.is_irrevocable or failure.error.overflow:
                    raise failure.for_client() from None
                message = f"{candidate.settings.name} failed, so {following.settings.name} is asked."
                failure.attempt.discard()
                log.warning("model fallback", err=failure.error, model=following.settings.name)
                audience.show(Noticed("model_fallback", message))
                audience.show(ModelChanged(following.settings.name, candidate.settings.name, "fallback"))
        try:
            return await _ask(last, request, audience, _RETRY_WAITS)
        except _FailedError as failure:
            raise failure.for_client() from None

    async def try_once(self, request: ModelRequest, audience: Audience) -> Reply:
        """Ask the first model alone, with no retry. Raises `ModelError`, cleaned."""
        try:
            return await _ask(self._candidates[0], request, audience, ())
        except _FailedError as failure:
            raise failure.error from None


class _FailedError(Exception):
    def __init__(self, error: ModelError, attempt: Attempt) -> None:
        self.error = error
        self.attempt = attempt

    def for_client(self) -> RunError:
        error = self.error
        (log.info if error.overflow else log.error)("model stream error", err=error)
        if error.status_code == 429:
            wait = f" It asks for a wait of {error.retry_after:g}s." if error.retry_after else ""
            headers = {name: redact(value) for name, value in error.rate_limit_headers.items()}
            return RunError(
                "rate_limit_tokens",
                f"The model provider's rate limit was reached (HTTP 429).{wait} Try again later.",
                {"statusCode": 429, "responseHeaders": headers},
                self.attempt.text,
            )
        known: dict[str, Any] = {"name": error.name, "statusCode": error.status_code}
        details = {key: value for key, value in known.items() if value}
        kind = ContextOverflowError if error.overflow and not self.attempt.is_irrevocable else RunError
        return kind("stream_error", str(error), details or None, self.attempt.text)


def _count(model: str, usage: Usage, seconds: float) -> None:
    metrics.of(metrics.model_latency, model).observe(seconds)
    metrics.of(metrics.tokens, model, "input").inc(max(usage.input_tokens, 0))
    metrics.of(metrics.tokens, model, "output").inc(max(usage.output_tokens, 0))


async def _ask(
    candidate: Candidate, request: ModelRequest, audience: Audience, waits: Sequence[float]
) -> Reply:
    settings = candidate.settings
    request = request if settings.vision else without_images(request)
    remaining_waits = iter(waits)
    while True:
        attempt = Attempt(request, audience, settings.idle_timeout)
        try:
            with traces.span(f"chat {settings.name}", kind=SpanKind.CLIENT) as span:
                genai.record_request(span, settings, request)
                started = time.perf_counter()
                reply = await attempt.run(candidate.model)
                _count(settings.name, reply.usage, time.perf_counter() - started)
                genai.record_reply(span, reply)
                cost = candidate.price(reply.usage) if candidate.price else None
                return msgspec.structs.replace(
                    reply, model=settings.name, cost=cost, reasoning_ms=attempt.reasoning_ms
                )
        except ModelError as error:
            wait = next(remaining_waits, None)
            if wait is not None and error.retry_after is not None:
                wait = error.retry_after
            is_passing = error.retryable or (error.interrupted and audience.can_discard)
            hopeless = not is_passing or error.overflow or attempt.is_irrevocable
            if hopeless or wait is None or wait >= _MAX_RETRY_WAIT:
                error.args = (await asyncio.to_thread(scrub, str(error), request),)
                raise _FailedError(error, attempt) from None
            cause = f"HTTP {error.status_code}" if error.status_code else "no complete reply"
        attempt.discard()
        log.warning("model call failed and is retried", cause=cause, waitMs=round(wait * 1000))
        message = f"The model call failed ({cause}). Trying again in {wait:g}s."
        audience.show(Noticed("model_retry", message, now_ms() + round(wait * 1000)))
        await audience.flush()
        await asyncio.sleep(wait)

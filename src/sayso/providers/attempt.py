"""One try at a model call, watched for a stall and for a reply without end."""

import asyncio

from sayso.events import Audience, Event, ReasoningStreamed, ReplyDiscarded, TextStreamed, ToolProgressed
from sayso.messages import Reply
from sayso.providers.base import Model, ModelRequest
from sayso.providers.errors import ModelError, too_long

MAX_REPLY_CHARS = 16 * 1024 * 1024


class Attempt:
    """Stands between a provider and the audience, and so sees every sign of life."""

    def __init__(self, request: ModelRequest, audience: Audience, idle_timeout: float) -> None:
        self._request = request
        self._audience = audience
        self._idle_timeout = idle_timeout
        self._loop = asyncio.get_running_loop()
        self._waiting_since: float | None = self._loop.time()
        self._text: list[str] = []
        self._chars = 0
        self._started = self._loop.time()
        self.reasoning_ms: int | None = None
        """From the request to the last piece of reasoning."""
        self.can_discard = audience.can_discard
        self._shows_text = request.output_schema is None

    @property
    def is_irrevocable(self) -> bool:
        """Whether some of the reply came, and the audience cannot be made to unsee it."""
        return self._chars > 0 and not self.can_discard

    def discard(self) -> None:
        if self._chars:
            self._audience.show(ReplyDiscarded())

    @property
    def text(self) -> str:
        return "".join(self._text)

    async def run(self, model: Model) -> Reply:
        # One timer that looks at the clock now and then costs less than a new timeout for each chunk.
        timer: asyncio.TimerHandle

        def watch() -> None:
            nonlocal timer
            now = self._loop.time()
            left = self._idle_timeout - (0 if self._waiting_since is None else now - self._waiting_since)
            if left > 0.001:
                timer = self._loop.call_later(left, watch)
            else:
                stall.reschedule(now)

        timer = self._loop.call_later(self._idle_timeout, watch)
        try:
            async with asyncio.timeout(None) as stall:
                return await model.reply(self._request, self)
        except TimeoutError:
            raise ModelError(
                f"The model was silent for {self._idle_timeout:g}s. If need be, raise model.idleTimeout.",
                name="TimeoutError",
                interrupted=True,
            ) from None
        finally:
            timer.cancel()

    def show(self, event: Event) -> None:
        if isinstance(event, TextStreamed):
            self._chars += len(event.text)
            self._text.append(event.text)
            if not self._shows_text:
                return
        elif isinstance(event, ReasoningStreamed):
            self._chars += len(event.text)
            self.reasoning_ms = round((self._loop.time() - self._started) * 1000)
        elif isinstance(event, ToolProgressed):
            self._chars += len(event.text)
        self._audience.show(event)

    async def flush(self) -> None:
        if self._chars > MAX_REPLY_CHARS:
            raise too_long(MAX_REPLY_CHARS, "characters")
        # Time spent on a client that reads slowly is not the model's silence.
        self._waiting_since = None
        await self._audience.flush()
        self._waiting_since = self._loop.time()

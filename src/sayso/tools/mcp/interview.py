"""The forms of one call, however they arrive, and the user's answers as the protocol words them."""

import asyncio
from typing import Any

from sayso.asks import FormAnswer, Response
from sayso.telemetry.logs import log
from sayso.tools.base import CallContext, ToolSpec
from sayso.tools.mcp.form_schema import UnfitFormError, read_form

ELICIT = "elicitation/create"
IDEMPOTENCY_KEY = "sayso/idempotencyKey"
"""In `_meta`, it names the call. A form may give it back."""
MAX_FORMS = 10
CAPABILITY: dict[str, Any] = {"form": {}}
DECLINE: dict[str, Any] = {"action": "decline"}
CANCEL: dict[str, Any] = {"action": "cancel"}


class Interview:
    def __init__(self, tool: ToolSpec, context: CallContext) -> None:
        self.tool = tool
        self.context = context
        self._forms = 0
        self._waits: set[asyncio.Future[Response]] = set()
        self._is_over = False

    @property
    def has_open_form(self) -> bool:
        return not all(wait.done() for wait in self._waits)

    async def ask(self, written: bytes) -> dict[str, Any]:
        """Raises `UnfitFormError`. If this is cancelled, the form closes."""
        self._forms += 1
        if self._forms > MAX_FORMS:
            raise UnfitFormError(f"a call may show only {MAX_FORMS} forms")
        # Its patterns may take a while to compile.
        form = await asyncio.to_thread(read_form, written, self.tool)
        if self.context.elicit is None:
            return DECLINE
        if self._is_over:
            return CANCEL
        self._waits.add(wait := asyncio.ensure_future(self.context.elicit(form)))
        try:
            await asyncio.wait([wait])
        finally:
            wait.cancel()
        return CANCEL if wait.cancelled() else _result_of(wait.result())

    async def close(self) -> None:
        """Its open forms are closed before the call has a result."""
        self._is_over = True
        if still_open := [wait for wait in self._waits if wait.cancel()]:
            await asyncio.wait(still_open)


def log_refusal(server: str, error: UnfitFormError) -> None:
    log.warning("MCP form refused", server=server, cause=str(error))


def _result_of(response: Response) -> dict[str, Any]:
    if isinstance(response.answer, FormAnswer):
        return {"action": "accept", "content": response.answer.content}
    return DECLINE if response.status == "skipped" else CANCEL

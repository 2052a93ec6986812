"""At most once: the intent is on disk before a tool runs, and whoever comes second waits for the result."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec
from sqlalchemy import Connection

from sayso import jsontext
from sayso.errors import StoreUnavailableError
from sayso.events import ToolStarted
from sayso.gate import results
from sayso.gate.execution import execute
from sayso.gate.ticket import Held, Origin
from sayso.ids import now_ms
from sayso.messages import ToolCall, ToolResult
from sayso.store import calls
from sayso.store.calls import Intent
from sayso.store.database import Database
from sayso.store.journal import Transaction
from sayso.store.presence import Presence
from sayso.tools.base import Tool

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Order:
    """A call that may be sent."""

    call_id: str
    tool: Tool
    arguments: dict[str, Any]
    approval_id: str | None = None


@dataclass(slots=True, eq=False)
class _Contender:
    """One caller's try. The writer thread sets `won`, so it is right even if the caller is cancelled."""

    won: Intent | None = None
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Dispatcher:
    def __init__(self, database: Database, presence: Presence, timeout: float) -> None:
        self._database = database
        self._presence = presence
        self._timeout = timeout
        self._contenders: set[_Contender] = set()

    async def send(
        self,
        origin: Origin,
        call: ToolCall,
        claim: Callable[[Transaction], Order | Intent | Held | ToolResult],
    ) -> Held | ToolResult:
        """`claim` runs in the transaction that writes the intent, so only one caller can get an `Order`."""
        contender = _Contender()

        def commit_intent(transaction: Transaction) -> Order | Intent | Held | ToolResult:
            outcome = claim(transaction)
            contender.won = self._intent(origin, call, outcome) if isinstance(outcome, Order) else None
            if contender.won:
                calls.begin(transaction.connection, contender.won)
                transaction.facts.append(ToolStarted(call.id))
            return outcome

        self._contenders.add(contender)
        result = results.not_sent("the run was cancelled first")
        try:
            outcome = await origin.journal.transact(commit_intent)
            if isinstance(outcome, Order):
                result = results.outcome_unknown("it was cancelled before it replied")
                result = await execute(
                    origin, call, outcome.tool, outcome.arguments, outcome.call_id, self._timeout
                )
                await self._commit_result(contender, call, result)
                return result
        except asyncio.CancelledError:
            # Queued behind the intent, so it finds out whether that was written. Nobody is left to wait.
            self._database.transact(lambda connection: self._finish(connection, contender, result)).cancel()
            raise
        finally:
            self._contenders.discard(contender)
            contender.done.set()
        return await self._result_of(outcome) if isinstance(outcome, Intent) else outcome

    def _intent(self, origin: Origin, call: ToolCall, order: Order) -> Intent:
        return Intent(
            id=order.call_id,
            tenant=origin.caller.tenant,
            run_id=origin.run_id,
            approval_id=order.approval_id,
            server=order.tool.spec.server,
            tool=call.name,
            input_hash=jsontext.fingerprint(order.arguments),
            owner=self._presence.id,
            started_at=now_ms(),
        )

    async def _commit_result(self, contender: _Contender, call: ToolCall, result: ToolResult) -> None:
        try:
            await self._database.transact(lambda connection: self._finish(connection, contender, result))
        except StoreUnavailableError as error:
            raise StoreUnavailableError(f"{call.name} was called, but its result is lost: {error}") from None

    def _finish(self, connection: Connection, contender: _Contender, result: ToolResult) -> None:
        if intent := contender.won:
            # Only a gated call can be presented again. The others' results are conversation, and not kept.
            kept = result if intent.approval_id else None
            calls.finish(connection, intent, results.status_of(result), kept)

    async def _result_of(self, intent: Intent) -> ToolResult:
        """The result of a call that somebody else has sent."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._timeout + _GRACE_SECONDS):
                while intent.result is None:
                    if intent.owner == self._presence.id:
                        await self._wait_for_winner(intent.id)
                    else:
                        await asyncio.sleep(_POLL_SECONDS)
                    intent = await self._database.transact(partial(self._reread, call_id=intent.id))
        return intent.result or results.outcome_unknown("the process that sent it has not recorded a reply")

    async def _wait_for_winner(self, call_id: str) -> None:
        for contender in list(self._contenders):
            if contender.won and contender.won.id == call_id:
                await contender.done.wait()

    def _reread(self, connection: Connection, call_id: str) -> Intent:
        intent = calls.find(connection, call_id)
        assert intent
        # A sender in this process has been waited for, so it has recorded all that it ever will.
        is_coming = intent.owner != self._presence.id and self._presence.is_alive(intent.owner)
        if intent.result or is_coming:
            return intent
        unknown = results.outcome_unknown(
            "the server stopped, or could not store, before a reply was recorded"
        )
        calls.finish(connection, intent, results.OUTCOME_UNKNOWN, unknown)
        return msgspec.structs.replace(intent, result=unknown)

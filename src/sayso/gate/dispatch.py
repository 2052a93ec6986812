"""At most once: the intent is on disk before a tool runs, and whoever comes second waits for the result."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Connection

from sayso import jsontext
from sayso.errors import StoreUnavailableError
from sayso.events import Fact, ToolStarted
from sayso.gate import outcomes, results
from sayso.gate.execution import Executor
from sayso.gate.inspection import Violation
from sayso.gate.ticket import Held, Order, Origin
from sayso.messages import ToolCall, ToolResult
from sayso.store.activity import HANDED_OVER, REPEATED
from sayso.store.approvals import Approval, approvals
from sayso.store.calls import OUTCOME_UNKNOWN, WAITING, Intent, calls
from sayso.store.store import Store, Transaction
from sayso.tools.base import SuspendedError

Claim = Callable[[Transaction], Order | Intent | Held | ToolResult]
Sequel = Callable[[ToolResult], Sequence[Fact]]
"""What the run would journal of a result, which can then share the commit of its record."""

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 1
_GRACE_SECONDS = 10


@dataclass(slots=True, eq=False)
class _Contender:
    """One caller's try. The writer thread sets `won`, so it is right even if the caller is cancelled."""

    won: Intent | None = None
    seen_winning_at: float = 0
    approval: Approval | None = None
    mode: str | None = None
    done: asyncio.Event = field(default_factory=asyncio.Event)

    def note_repeat(self) -> None:
        self.mode = REPEATED


def _no_sequel(_: ToolResult) -> Sequence[Fact]:
    return ()


class Dispatcher:
    def __init__(self, store: Store, executor: Executor) -> None:
        self._store = store
        self._presence = store.presence
        self._executor = executor
        self._contenders: set[_Contender] = set()

    async def send(
        self, origin: Origin, call: ToolCall, claim: Claim, sequel: Sequel | None = None
    ) -> Held | ToolResult:
        """`claim` runs in the transaction that writes the intent, so only one caller can get an `Order`."""
        contender = _Contender()

        def commit_intent(transaction: Transaction) -> Order | Intent | Held | ToolResult:
            contender.won, contender.seen_winning_at = None, time.monotonic()
            if not isinstance(order := claim(transaction), Order):
                return order
            intent = order.resumes or self._write_intent(transaction, origin, call, order)
            if origin.detach and order.tool.spec.foreground and order.arguments.get("background"):
                return outcomes.record(
                    transaction, intent, origin.detach(transaction, order), mode=HANDED_OVER
                )
            for reservation in order.reservations:
                transaction.ledger.reserve(intent.id, reservation)
            if order.approval_id:
                contender.approval = approvals.find(transaction.connection, order.approval_id)
            contender.won = intent
            return order

        def record(transaction: Transaction) -> None:
            if contender.won:
                outcomes.record(transaction, contender.won, result, violation, contender.mode)

        def record_if_cut_off(transaction: Transaction) -> None:
            if contender.won and contender.won.status != WAITING:
                record(transaction)

        self._contenders.add(contender)
        violation: Violation | None = None
        result = results.not_sent("the run was cancelled first")
        try:
            outcome = await origin.journal.transact(commit_intent)
            if isinstance(outcome, Order):
                outcome = await self._overtaken(origin, contender) or outcome
            if isinstance(outcome, Order):
                result = results.outcome_unknown("it was cancelled before it replied")
                principal = origin.principal(contender.approval)
                result, violation = await self._executor.run(
                    origin, call, outcome, principal, contender.note_repeat
                )
                if sequel is None or not origin.is_durable or result.code == OUTCOME_UNKNOWN:
                    sequel = _no_sequel
                await self._commit_result(origin, outcome, record, partial(sequel, result))
                return result
        except SuspendedError as suspension:
            return Held(suspension.reason)
        except asyncio.CancelledError:
            # Queued behind the intent, so it finds out whether that was written. Nobody is left to wait.
            self._store.transact(record_if_cut_off).cancel()
            raise
        finally:
            self._contenders.discard(contender)
            contender.done.set()
        return await self._result_of(outcome) if isinstance(outcome, Intent) else outcome

    def is_abandoned(self, connection: Connection, intent: Intent) -> bool:
        """Whether nobody will ever record a reply for this running call. For the writer thread."""
        if intent.owner != self._presence.id:
            return not self._presence.is_alive(connection, intent.owner)
        return not any(one.won and one.won.id == intent.id for one in tuple(self._contenders))

    async def _overtaken(self, origin: Origin, contender: _Contender) -> Intent | None:
        """The call as others have left it, if this process froze after the intent and they gave it up.

        A person may have said since that the call did not happen, and then it must not.
        """
        own = contender.won
        assert own is not None

        def look(transaction: Transaction) -> Intent | None:
            contender.seen_winning_at = time.monotonic()
            now = calls.get(transaction.connection, own.id)
            return None if (now.status, now.owner) == (own.status, own.owner) else now

        while time.monotonic() - contender.seen_winning_at > self._presence.sure_seconds:
            if changed := await origin.journal.transact(look):
                contender.won = None
                return changed
        return None

    def _write_intent(self, transaction: Transaction, origin: Origin, call: ToolCall, order: Order) -> Intent:
        run = origin.run
        intent = Intent(
            id=order.call_id,
            tenant=run.tenant,
            requested_by=run.user,
            source=run.source,
            run_id=run.id,
            thread_id=run.thread_id,
            approval_id=order.approval_id,
            server=order.tool.spec.server,
            tool=call.name,
            args=order.arguments,
            allowed_by=order.allowed_by,
            input_hash=jsontext.fingerprint(order.tool.spec.essence(order.arguments)),
            owner=self._presence.id,
            started_at=transaction.now,
            status=WAITING if order.tool.spec.traits.is_reentrant else "running",
            resource=order.resource,
            via=run.via,
            reserves=bool(order.reservations) or order.is_repeat,
        )
        if order.is_repeat:
            calls.remove(transaction.connection, calls.c.id == intent.id)
        calls.add(transaction.connection, intent)
        transaction.append(run, ToolStarted(call.id, order.allowed_by))
        return intent

    async def _commit_result(
        self,
        origin: Origin,
        order: Order,
        record: Callable[[Transaction], None],
        sequel: Callable[[], Sequence[Fact]],
    ) -> None:
        """A durable run holds on to the result until the store takes it, as nobody is waiting on a socket."""

        def record_again(transaction: Transaction) -> bool:
            before = calls.find(transaction.connection, order.call_id)
            record(transaction)
            return before is not None and before.finished_at is not None

        try:
            await origin.journal.append_after(record, facts := sequel())
            return
        except StoreUnavailableError as error:
            if not origin.is_durable:
                name = order.tool.spec.name
                raise StoreUnavailableError(f"{name} was called, but its result is lost: {error}") from None
        except Exception:
            # Whatever is wrong with the facts, the outcome is known.
            await self._store.transact(record)
            raise
        had_landed = None
        while had_landed is None:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(StoreUnavailableError):
                had_landed = await self._store.transact(record_again)
        if had_landed and facts:
            raise StoreUnavailableError("a commit landed unreported, so the journal has to be read again")

    async def _result_of(self, intent: Intent) -> ToolResult:
        """The result of a call that has been sent before."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._executor.timeout + _GRACE_SECONDS):
                while intent.status == "running":
                    if intent.owner == self._presence.id:
                        await self._wait_for_winner(intent.id)
                    else:
                        await asyncio.sleep(_POLL_SECONDS)
                    intent = await self._store.transact(partial(self._reread, seen=intent))
        return intent.result or results.outcome_unknown("the process that sent it has not recorded a reply")

    async def _wait_for_winner(self, call_id: str) -> None:
        for contender in list(self._contenders):
            if contender.won and contender.won.id == call_id:
                await contender.done.wait()

    def _reread(self, transaction: Transaction, seen: Intent) -> Intent:
        intent = calls.find(transaction.connection, seen.id) or seen
        is_lost = intent.status == "running" and self.is_abandoned(transaction.connection, intent)
        return outcomes.give_up_on(transaction, intent) if is_lost else intent

"""Emptying the outbox. A letter is removed only once it was taken, so it may arrive twice."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy import Connection

from sayso.engine.chores.waiting import commit_eventually, keep_looking
from sayso.engine.notifications.channels import Channel, UndeliveredError
from sayso.errors import StoreUnavailableError
from sayso.ids import now_ms
from sayso.store.outbox import Letter, outbox
from sayso.store.store import Store, Transaction
from sayso.telemetry.logs import log

RETRY_SECONDS = (1, 2, 5, 15, 60, 300, 1800, 7200, 18_000, 36_000, 36_000)
# Another process, such as `sayso mcp`, can queue a letter, and cannot wake this one.
_POLL_SECONDS = 0.5
_AT_ONCE = 8


async def deliver_forever(store: Store, channels: Mapping[str, Channel]) -> None:
    def drop_orphans(transaction: Transaction) -> None:
        outbox.remove(transaction.connection, outbox.c.target.not_in(channels))

    with suppress(StoreUnavailableError):
        await store.transact(drop_orphans)
    # Each target has its own loop, so one that is down holds up no other.
    await asyncio.gather(*(_serve(store, target, channel) for target, channel in channels.items()))


async def _serve(store: Store, target: str, channel: Channel) -> None:
    def due(connection: Connection) -> list[Letter]:
        query = outbox.all.where(outbox.c.target == target, outbox.c.due_at <= now_ms())
        return list(outbox.fetch(connection, query.order_by(outbox.c.due_at).limit(_AT_ONCE)))

    async def deliver_due() -> float:
        while letters := await store.read(due):
            async with asyncio.TaskGroup() as deliveries:
                for letter in letters:
                    deliveries.create_task(_deliver(store, channel, letter))
        return _POLL_SECONDS

    await keep_looking(deliver_due, asyncio.Event(), "notifications could not be sent")


async def _deliver(store: Store, channel: Channel, letter: Letter) -> None:
    wait = None
    try:
        await channel.deliver(letter)
    except Exception as error:
        cause = str(error) if isinstance(error, UndeliveredError) else type(error).__name__
        if letter.attempts < len(RETRY_SECONDS):
            wait = RETRY_SECONDS[letter.attempts]
            log.warning("notification failed and is retried", id=letter.id, cause=cause, waitMs=wait * 1000)
        else:
            log.error("notification is given up", id=letter.id, cause=cause)

    def settle(transaction: Transaction) -> None:
        if wait is None:
            outbox.remove(transaction.connection, outbox.c.id == letter.id)
        else:
            later = {"attempts": letter.attempts + 1, "due_at": transaction.now + wait * 1000}
            outbox.set(transaction.connection, letter.id, **later)

    # Until this is stored the letter is still due, and sending it over and over would help nobody.
    await commit_eventually(store, settle)

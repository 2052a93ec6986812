"""Removing what has been kept for long enough."""

from collections.abc import Callable

from sqlalchemy import delete, exists, select

from sayso.config.settings import Settings
from sayso.engine.durable import thread_commands
from sayso.ids import timestamp
from sayso.store import files, request_rates, tables
from sayso.store.approvals import OPEN, approvals
from sayso.store.calls import OUTCOME_UNKNOWN, calls
from sayso.store.grants import grants
from sayso.store.runs import UNFINISHED, runs, threads
from sayso.store.store import Store, Transaction
from sayso.store.tables.schedules import schedules

_MAX_SECONDS_BETWEEN_PRUNING = 1800
_PRUNED_AT_ONCE = 50
_UNSENT_UPLOAD_SECONDS = 24 * 3600


async def prune(store: Store, settings: Settings) -> float:
    """Gives the seconds until it is due again."""
    retention = settings.storage.retention
    activity_retention = settings.storage.activity_retention or retention
    await _in_batches(store, _prune_batch, retention)
    await store.transact(_forget_short_lived)
    await _in_batches(store, lambda tx, before: store.chain.prune(tx.connection, before), activity_retention)
    return min([_MAX_SECONDS_BETWEEN_PRUNING, *(one / 2 for one in (retention, activity_retention) if one)])


async def _in_batches(
    store: Store, prune_batch: Callable[[Transaction, int], bool], retention: float | None
) -> None:
    while retention and await store.transact(lambda tx: prune_batch(tx, tx.now - round(retention * 1000))):
        pass


def _forget_short_lived(transaction: Transaction) -> None:
    connection, now = transaction.connection, transaction.now
    transaction.ledger.forget_old()
    request_rates.forget_full(connection, now)
    files.remove_unused(connection, files.files.c.created_at < now - _UNSENT_UPLOAD_SECONDS * 1000)


def _prune_batch(transaction: Transaction, before: int) -> bool:
    """One batch, so that other work gets its turn. True if there may be more."""
    connection = transaction.connection
    # An open approval of a thread always has an unfinished run, so this spares those too.
    is_busy = exists().where(runs.c.thread_id == threads.c.id, runs.c.status.in_(UNFINISHED))
    # Losing its thread would pause a schedule that is due less often than threads are kept.
    awaited = select(schedules.c.thread_id).where(
        schedules.c.status == "active", schedules.c.thread_id.is_not(None)
    )
    old_threads = select(threads.c.id).where(
        threads.c.updated_at < before, ~threads.c.pinned, ~is_busy, threads.c.id.not_in(awaited)
    )
    old_calls = select(calls.c.id).where(
        calls.c.started_at < before,
        calls.c.status.not_in(("running", OUTCOME_UNKNOWN)),
        ~exists().where(threads.c.id == calls.c.thread_id),
    )
    old_approvals = select(approvals.c.id).where(
        approvals.c.created_at < before,
        approvals.c.status.not_in(OPEN),
        ~exists().where(threads.c.id == approvals.c.thread_id),
        ~exists().where(calls.c.id == approvals.c.call_id),
    )
    thread_ids = connection.scalars(old_threads.limit(_PRUNED_AT_ONCE)).all()
    for thread_id in thread_ids:
        thread_commands.erase(transaction, thread_id)
    removed = len(thread_ids)
    for table, old in ((tables.calls, old_calls), (tables.approvals, old_approvals)):
        batch = connection.scalars(old.limit(10 * _PRUNED_AT_ONCE)).all()
        removed += connection.execute(delete(table).where(table.c.id.in_(batch))).rowcount
    grants.remove(connection, (grants.c.expires_at < before) | (grants.c.revoked_at < before))
    connection.execute(delete(tables.spending).where(tables.spending.c.day < timestamp(max(before, 0))[:10]))
    return removed > 0

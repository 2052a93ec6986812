"""Checking that the activity log is as it was written."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, select

from sayso.store.activity import Chain, Ends, activity, chains


@dataclass(frozen=True)
class Verdict:
    tenant: str
    records: int
    head: str
    """`SEQ:HASH` of the last sound record."""
    bad_record: str | None = None
    fault: str | None = None


def verify(connection: Connection, chain: Chain, kept_heads: Collection[str] = ()) -> Iterator[Verdict]:
    """`kept_heads` were printed earlier. Only they can show that the whole database was put back in time."""
    known = {ends.id: ends for ends in chains.where(connection)}
    unmet = set(kept_heads)
    for tenant in sorted({*known, *connection.scalars(select(activity.c.tenant).distinct())}):
        yield _verify_tenant(connection, chain, known.get(tenant, Ends(tenant)), unmet)
    for head in sorted(unmet):
        yield Verdict("", 0, "", fault=f"no chain holds the head {head}: it was rolled back, or pruned since")


def _verify_tenant(connection: Connection, chain: Chain, ends: Ends, unmet: set[str]) -> Verdict:
    seq, previous, count = ends.base_seq, ends.base_hash, 0

    def verdict(bad_record: str | None = None, fault: str | None = None) -> Verdict:
        return Verdict(ends.id, count, f"{seq}:{previous}", bad_record, fault)

    unmet.discard(f"{seq}:{previous}")
    in_order = (
        select(activity.c.id, activity.c.seq).where(activity.c.tenant == ends.id).order_by(activity.c.seq)
    )
    for record_id, its_seq in connection.execute(in_order):
        if its_seq != seq + 1:
            return verdict(record_id, f"record {seq + 1}, which should come before it, was removed or moved")
        try:
            record = activity.find(connection, record_id)
        except ValueError:
            record = None
        if record is None or not chain.follows(record, seq, previous):
            return verdict(
                record_id, "it was altered or moved, or the audit key is not the one that wrote it"
            )
        seq, previous, count = record.seq, record.hash, count + 1
        unmet.discard(f"{seq}:{previous}")
    if not chain.is_sealed(ends):
        return verdict(
            None, "the record of where the chain ends was altered, so its end may have been removed"
        )
    if (seq, previous) != (ends.head_seq, ends.head_hash):
        return verdict(None, f"records {seq + 1} to {ends.head_seq} were removed from its end")
    return verdict()

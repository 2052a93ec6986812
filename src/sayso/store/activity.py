"""The activity log: append-only, and chained for each tenant under a key that is not in the database."""

import hmac
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct, structs
from sqlalchemy import Connection, func, select

from sayso import jsontext
from sayso.ids import new_id
from sayso.store import tables
from sayso.store.rows import Rows
from sayso.telemetry.redaction import REDACTED, redact_value, redacted_start

Kind = Literal["tool_call", "policy_decision", "approval", "server", "auth", "thread", "schedule", "trigger"]
SYSTEM_TENANT = "default"
"""Holds what belongs to no tenant: servers, and credentials that were refused."""
REPEATED, HANDED_OVER = "repeated", "background"
"""The `mode` of a call that was sent more than once, and of one that only started a background task."""
_MAX_TEXT_CHARS = 2000
_MAX_ARGUMENT_CHARS = 32_000
_BATCH = 500


class Record(Struct, frozen=True):
    """The fields that are set are hashed by name. A new one must default to None, so that old hashes hold."""

    type: Kind
    status: str
    tenant: str = SYSTEM_TENANT
    actor: str | None = None
    run_id: str | None = None
    source: str | None = None
    server: str | None = None
    tool: str | None = None
    call_id: str | None = None
    args: Any = None
    original_args: Any = None
    rule: str | None = None
    approval_id: str | None = None
    decided_by: Any = None
    mode: str | None = None
    reason: str | None = None
    duration_ms: int | None = None
    via: str | None = None
    id: str = ""
    seq: int = 0
    at: int = 0
    config_hash: str = ""
    hash: str = ""


class Ends(Struct, frozen=True):
    """Where a tenant's chain starts and ends. Its seal keeps records from going at either end unnoticed."""

    id: str
    """The tenant."""
    base_seq: int = 0
    base_hash: str = ""
    head_seq: int = 0
    head_hash: str = ""
    head_at: int = 0
    seal: str = ""


activity = Rows(tables.activity, Record)
chains = Rows(tables.chains, Ends)


@dataclass(frozen=True)
class Chain:
    key: bytes

    def append(self, connection: Connection, records: list[Record], now: int, config_hash: str) -> None:
        for tenant in {record.tenant for record in records}:
            ends, is_sealed = self._ends_of(connection, tenant)
            # Time never runs backwards along a chain, so a span of time is a span of numbers.
            seq, previous, at = ends.head_seq, ends.head_hash, max(now, ends.head_at)
            for record in (record for record in records if record.tenant == tenant):
                seq += 1
                placed = _cleaned(record, id=new_id("act"), seq=seq, at=at, config_hash=config_hash)
                previous = self.hash_of(placed, previous)
                activity.add(connection, structs.replace(placed, hash=previous))
            self._store(
                connection, structs.replace(ends, head_seq=seq, head_hash=previous, head_at=at), is_sealed
            )

    def prune(self, connection: Connection, before: int) -> bool:
        """One batch from each chain, stopping at damage, which is evidence. True if there may be more."""
        has_pruned = False
        for ends in chains.where(connection):
            seq, previous = ends.base_seq, ends.base_hash
            for record in _batch_after(connection, ends.id, seq) if self.is_sealed(ends) else ():
                if record.at >= before or not self.follows(record, seq, previous):
                    break
                seq, previous = record.seq, record.hash
            if seq > ends.base_seq:
                activity.remove(connection, activity.c.tenant == ends.id, activity.c.seq <= seq)
                self._store(connection, structs.replace(ends, base_seq=seq, base_hash=previous), True)
                has_pruned = True
        return has_pruned

    def follows(self, record: Record, seq: int, previous: str) -> bool:
        return record.seq == seq + 1 and record.hash == self.hash_of(record, previous)

    def hash_of(self, record: Record, previous: str) -> str:
        fields = {name: value for name, value in structs.asdict(record).items() if value is not None}
        return self._mac(["record", previous, fields | {"hash": ""}])

    def is_sealed(self, ends: Ends) -> bool:
        return ends.seal == self._seal_of(ends)

    def sealed(self, ends: Ends) -> Ends:
        return structs.replace(ends, seal=self._seal_of(ends))

    def _ends_of(self, connection: Connection, tenant: str) -> tuple[Ends, bool]:
        ends = chains.find(connection, tenant)
        if ends and self.is_sealed(ends):
            return ends, True
        last = connection.scalar(select(func.max(activity.c.seq)).where(activity.c.tenant == tenant)) or 0
        is_new = ends is None and not last
        if ends is None:
            chains.add(connection, ends := Ends(tenant))
        return structs.replace(ends, head_seq=max(ends.head_seq, last)), is_new

    def _store(self, connection: Connection, ends: Ends, is_sealed: bool) -> None:
        """A broken seal is never made anew, or the next record would cover up what broke it."""
        values = structs.asdict(ends) | {"seal": self._seal_of(ends) if is_sealed else ""}
        chains.set(connection, values.pop("id"), **values)

    def _seal_of(self, ends: Ends) -> str:
        return self._mac(["ends", structs.replace(ends, seal="")])

    def _mac(self, value: Any) -> str:
        return hmac.digest(self.key, jsontext.encode(value), "sha256").hex()


def input_hash_of(record: Record) -> str | None:
    """None where a secret may have been taken out of its arguments."""
    text = jsontext.dumps(record.args)
    # Only an excerpt is this long, so no call can choose its hash by naming an argument so.
    if len(text) > _MAX_ARGUMENT_CHARS and isinstance(record.args, dict):
        return record.args.get("sayso/inputHash")
    return None if REDACTED in text else jsontext.fingerprint(record.args)


def _batch_after(connection: Connection, tenant: str, seq: int) -> Iterator[Record]:
    query = activity.all.where(activity.c.tenant == tenant, activity.c.seq > seq)
    return activity.fetch(connection, query.order_by(activity.c.seq).limit(_BATCH))


def _cleaned(record: Record, **place: Any) -> Record:
    texts = {name: getattr(record, name) for name in ("tool", "reason")}
    cleaned = {
        name: redacted_start(text, _MAX_TEXT_CHARS).replace("\0", "\ufffd")
        for name, text in texts.items()
        if text
    }
    arguments = {"args": _as_stored(record.args), "original_args": _as_stored(record.original_args)}
    return structs.replace(record, **cleaned, **arguments, **place)


def _as_stored(arguments: Any) -> Any:
    """Of a bounded size, and just as they will be read back: `-0e0` comes back as `0`."""
    if arguments is None:
        return None
    text = jsontext.dumps(redact_value(arguments))
    if len(text) <= _MAX_ARGUMENT_CHARS:
        return jsontext.loads(text, 2 * jsontext.MAX_DEPTH)
    whole = {"sayso/chars": len(text), "sayso/inputHash": jsontext.fingerprint(arguments)}
    return {"sayso/excerpt": text[:_MAX_ARGUMENT_CHARS], **whole}

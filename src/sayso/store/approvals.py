"""Approval records."""

from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, bindparam, insert, select, update

from sayso.store.tables import approvals

Status = Literal["pending", "approved", "consumed", "denied", "expired", "revoked"]


class Decision(msgspec.Struct, frozen=True):
    approver: str
    authenticated: bool
    decision: Literal["approve", "deny"]
    reason: str | None
    at: int


class Approval(msgspec.Struct, frozen=True):
    id: str
    tenant: str
    requested_by: str
    source: str
    run_id: str
    call_id: str
    provider_call_id: str
    server: str
    tool: str
    args: Any
    input_hash: str
    definition_hash: str
    status: Status
    decisions: tuple[Decision, ...]
    created_at: int
    expires_at: int


_INSERT = insert(approvals)
_SELECT = select(approvals).where(
    approvals.c.id == bindparam("id"), approvals.c.tenant == bindparam("tenant")
)
_UPDATE = update(approvals).where(approvals.c.id == bindparam("approval_id"))


def add(connection: Connection, approval: Approval) -> None:
    connection.execute(_INSERT, msgspec.structs.asdict(approval))


def find(connection: Connection, tenant: str, approval_id: str) -> Approval | None:
    row = connection.execute(_SELECT, {"id": approval_id, "tenant": tenant}).first()
    return msgspec.convert(row, Approval, from_attributes=True) if row else None


def change(connection: Connection, approval: Approval, **changes: Any) -> Approval:
    connection.execute(_UPDATE, {"approval_id": approval.id, **changes})
    return msgspec.structs.replace(approval, **changes)

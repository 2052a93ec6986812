"""Making a grant out of an approval, and finding the one that covers a call."""

from dataclasses import dataclass

from sqlalchemy import and_, or_

from sayso.errors import RefusedError
from sayso.gate import audit
from sayso.gate.caller import Caller
from sayso.gate.policy import Verdict
from sayso.ids import new_id
from sayso.previews import CommandPreview, Preview
from sayso.store.approvals import Approval
from sayso.store.grants import Grant, grants
from sayso.store.runs import RunRef
from sayso.store.store import Transaction
from sayso.tools.base import ToolSpec


@dataclass(frozen=True, slots=True)
class Scope:
    all_threads: bool
    any_resource: bool
    lifetime: float | None


def not_allowed() -> RefusedError:
    message = "This rule says who must approve each call, so the decision cannot be remembered."
    return RefusedError("invalid", "grant_not_allowed", message)


def make(transaction: Transaction, caller: Caller, approval: Approval, scope: Scope) -> Grant:
    # An edit may have brought terms that the record did not have when the vote came.
    if approval.terms:
        raise not_allowed()
    if not approval.may_remember:
        message = "A call like this, such as a command with network access, has to be approved each time."
        raise RefusedError("invalid", "grant_not_allowed", message)
    if not (scope.all_threads or approval.thread_id):
        message = "This call has no thread to remember the decision for. Use the scope user."
        raise RefusedError("invalid", "grant_not_allowed", message)
    grant = Grant(
        id=new_id("grant"),
        tenant=approval.tenant,
        grantee=approval.requested_by,
        thread_id=None if scope.all_threads else approval.thread_id,
        server=approval.server,
        tool=approval.tool,
        definition_hash=approval.definition_hash,
        resource=None if scope.any_resource else approval.resource,
        circumstances=None if scope.any_resource else _circumstances_of(approval.preview),
        created_by=caller.user,
        created_at=transaction.now,
        expires_at=None if scope.lifetime is None else transaction.now + round(scope.lifetime * 1000),
    )
    grants.add(transaction.connection, grant)
    audit.grant_changed(transaction, grant, caller.user)
    return grant


def covering(
    transaction: Transaction, run: RunRef, tool: ToolSpec, verdict: Verdict, preview: Preview | None
) -> Grant | None:
    """A grant stands in for one person's yes, and so for no rule that demands more."""
    if verdict.terms or not verdict.may_remember:
        return None
    is_for_this = and_(
        grants.c.resource == verdict.resource, grants.c.circumstances == _circumstances_of(preview)
    )
    found = grants.where(
        transaction.connection,
        grants.c.tenant == run.tenant,
        grants.c.grantee == run.user,
        grants.c.tool == tool.name,
        grants.c.definition_hash == tool.definition_hash,
        grants.c.revoked_at.is_(None),
        or_(grants.c.expires_at.is_(None), grants.c.expires_at > transaction.now),
        or_(grants.c.thread_id.is_(None), grants.c.thread_id == run.thread_id),
        is_for_this if verdict.is_sensitive else or_(grants.c.resource.is_(None), is_for_this),
        limit=1,
    )
    return found[0] if found else None


def _circumstances_of(preview: Preview | None) -> str | None:
    """A command's text is its resource, but the same text does something else in another folder."""
    if not isinstance(preview, CommandPreview) or (preview.cwd == "." and not preview.background):
        return None
    return f"{'in the background ' if preview.background else ''}from the folder {preview.cwd}"

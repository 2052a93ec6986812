"""Grants. One is made by approving with `remember`."""

from fastapi import APIRouter
from starlette.responses import Response

from sayso.engine import views
from sayso.errors import not_found
from sayso.gate import audit
from sayso.server.api.exchange import Page
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking, Paged
from sayso.server.responses import json_response
from sayso.store.grants import Grant, grants
from sayso.store.store import Transaction

router = APIRouter(prefix="/grants", tags=["grants"])


@router.get("", **documented(Page[views.Grant]))
async def list_grants(exchange: Asking, paging: Paged) -> Response:
    """The tenant's grants for an approver or auditor; for a user, those that cover their calls."""
    exchange.require("user", "approver", "auditor")
    caller = exchange.caller
    own = None if caller.has("approver", "auditor") else caller.user
    rows = await exchange.read(
        lambda connection: paging.fetch(connection, grants, caller.tenant, grantee=own)
    )
    return paging.respond(rows, views.of_grant)


@router.post("/{grant_id}/revoke", **documented(views.Grant))
async def revoke_grant(exchange: Asking, grant_id: str) -> Response:
    """From now on, calls that it covered ask again."""
    caller = exchange.caller

    def revoke(transaction: Transaction) -> Grant:
        grant = grants.find(transaction.connection, grant_id)
        if grant is None or grant.tenant != caller.tenant:
            raise not_found("grant")
        if grant.grantee != caller.user and not caller.has("approver", "auditor"):
            raise not_found("grant")
        exchange.require("approver", *(["user"] if grant.grantee == caller.user else []))
        if grant.revoked_at is None:
            grant = grants.change(transaction.connection, grant, revoked_at=transaction.now)
            audit.grant_changed(transaction, grant, caller.user)
        return grant

    return json_response(views.of_grant(await exchange.transact(revoke)))

"""Approval records, and deciding on them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Query
from sqlalchemy import ColumnElement, Connection, Text, and_, or_, type_coerce
from starlette.responses import Response

from sayso import jsontext
from sayso.config.fields import seconds_of
from sayso.engine import views
from sayso.engine.durable import family
from sayso.errors import not_found
from sayso.gate import decisions, entitlement, grants
from sayso.gate.caller import Caller
from sayso.ids import now_ms
from sayso.server.api.exchange import Body, Page, Remark, invalid_request
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking, Paged
from sayso.server.api.verdicts import examined
from sayso.server.responses import json_response
from sayso.store.approvals import OPEN, Approval, Status, approvals
from sayso.store.tables.gate import HAS_TERMS

router = APIRouter(prefix="/approvals", tags=["approvals"])


class Remember(Body):
    scope: Literal["thread", "user"] = "thread"
    any_resource: bool = False
    expires_in: Annotated[str, msgspec.Meta(description="A duration, or `never`.")] = "24h"


class NewDecision(Body):
    decision: Literal["approve", "deny"]
    reason: Remark = None
    args: dict[str, Any] | None = None
    input_hash: str | None = None
    remember: bool | Literal["thread", "user"] | Remember | None = None


class Revocation(Body):
    reason: Remark = None


@router.get("", **documented(Page[views.Approval]))
async def list_approvals(
    exchange: Asking,
    paging: Paged,
    status: Status | None = None,
    run_id: Annotated[str | None, Query(alias="runId", description="With those of its children.")] = None,
    decidable: Annotated[bool, Query(description="Only those that the caller may approve or deny.")] = False,
) -> Response:
    """The tenant's records for an approver or auditor; for others, their own and those that name them."""
    caller = exchange.caller
    exchange.require_a_person()

    def find(connection: Connection) -> list[Approval]:
        of_run = [] if run_id is None else [approvals.c.run_id.in_(family.ids_of_tree(connection, run_id))]
        fetch = partial(paging.fetch, connection, approvals, caller.tenant, *_with_status(status), *of_run)
        if caller.has("approver", "auditor"):
            return fetch()
        # Each half has an index, which they would lose under an OR.
        found = {one.id: one for one in (*fetch(requested_by=caller.user), *fetch(_naming(caller)))}
        return [found[approval_id] for approval_id in sorted(found, reverse=True)]

    def is_wanted(approval: Approval) -> bool:
        return entitlement.may_see(caller, approval) and (
            not decidable or entitlement.may_refuse(caller, approval)
        )

    return paging.respond(await exchange.read(find), views.of_approval, is_wanted)


@router.get("/{approval_id}", **documented(views.Approval))
async def get_approval(exchange: Asking, approval_id: str) -> Response:
    """One record, with its decisions."""
    return json_response(
        views.of_approval(await exchange.read(partial(find_visible, exchange.caller, approval_id)))
    )


@router.post("/{approval_id}/decision", **documented(views.Approval, body=NewDecision))
async def decide(exchange: Asking, approval_id: str) -> Response:
    """Approve or deny. The run goes on by itself."""
    caller, agent = exchange.caller, exchange.services.agent
    seen = await exchange.read(partial(find_visible, caller, approval_id))
    vote, tools = _vote_of(await exchange.body(NewDecision)), await agent.tools_of(seen.run)
    if vote.args is not None and (tool := tools.get(seen.tool)):
        vote = replace(vote, examined=await examined(agent, tool.spec, vote.args, seen.run))
    approval = await exchange.transact(
        lambda transaction: decisions.decide(transaction, caller, approval_id, vote, agent.gate.policy, tools)
    )
    return json_response(views.of_approval(approval))


@router.post("/{approval_id}/revoke", **documented(views.Approval, body=Revocation))
async def revoke(exchange: Asking, approval_id: str) -> Response:
    """Withdraw a record that has not been used yet."""
    await exchange.read(partial(find_visible, exchange.caller, approval_id))
    reason = (await exchange.body(Revocation)).reason
    withdraw = partial(decisions.revoke, caller=exchange.caller, approval_id=approval_id, reason=reason)
    return json_response(views.of_approval(await exchange.transact(withdraw)))


def find_visible(caller: Caller, approval_id: str, connection: Connection) -> Approval:
    approval = approvals.find(connection, approval_id)
    if approval is None or not entitlement.may_see(caller, approval):
        raise not_found("approval")
    return approval


def _with_status(status: Status | None) -> Iterator[ColumnElement[bool]]:
    column, is_due = approvals.c.status, approvals.c.expires_at <= now_ms()
    if status == "expired":
        yield or_(column == status, and_(column.in_(OPEN), is_due))
    elif status:
        yield and_(column == status, ~is_due) if status in OPEN else column == status


def _naming(caller: Caller) -> ColumnElement[bool]:
    """This only narrows the search. `may_see` has the last word on each record."""
    names = (f"user:{caller.user}", *(f"role:{role}" for role in caller.roles))
    terms = type_coerce(approvals.c.terms, Text)
    return and_(HAS_TERMS, or_(*(terms.contains(jsontext.dumps(name), autoescape=True) for name in names)))


def _vote_of(body: NewDecision) -> decisions.Vote:
    if body.decision == "deny" and (body.args is not None or body.remember):
        raise invalid_request("args and remember go only with approve.")
    if len(jsontext.encode(body.args)) > decisions.MAX_EDIT_BYTES:
        raise invalid_request(f"Edited args may take {decisions.MAX_EDIT_BYTES} bytes at most.")
    remember = body.remember
    if remember and not isinstance(remember, Remember):
        remember = Remember() if remember is True else Remember(remember)
    scope = _scope_of(remember) if remember else None
    return decisions.Vote(body.decision == "approve", body.reason, body.input_hash, body.args, scope)


def _scope_of(remember: Remember) -> grants.Scope:
    try:
        lifetime = None if remember.expires_in == "never" else seconds_of(remember.expires_in)
    except ValueError as error:
        raise invalid_request(f"remember.expiresIn {error}, or never.") from None
    return grants.Scope(remember.scope == "user", remember.any_resource, lifetime)

"""A company's own back end, starting a run for one of its people."""

from typing import Annotated

from msgspec import Meta

from sayso.config.auth_settings import check_user
from sayso.errors import RefusedError
from sayso.gate.caller import Caller
from sayso.server.api.exchange import Body, Exchange, invalid_request


class OnBehalfOf(Body):
    user: str
    roles: Annotated[list[str], Meta(min_length=1, max_length=50)] | None = None
    """By default `user` if the key has that role, and else `customer`."""


def principal_of(exchange: Exchange, wanted: OnBehalfOf) -> Caller:
    exchange.require("service")
    service = exchange.caller
    try:
        user = check_user(wanted.user)
    except ValueError as error:
        raise invalid_request(f"onBehalfOf.user {error}.") from None
    for role in wanted.roles or ():
        if not (service.has(role) or (role == "customer" and service.has("user"))):
            message = f"This key lacks the role {role[:100]}, so it cannot hand it out."
            raise RefusedError("forbidden", "missing_role", message)
    return service.for_user(user, frozenset(wanted.roles or ["user" if service.has("user") else "customer"]))

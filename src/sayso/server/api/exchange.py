"""One request to the API, with all that a route needs for it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from sqlalchemy import ColumnElement, Connection
from starlette.requests import Request
from starlette.responses import Response

from sayso import jsontext
from sayso.engine.durable import access
from sayso.engine.durable.supervisor import Supervisor
from sayso.engine.run import Agent
from sayso.engine.slots import Slots
from sayso.errors import RefusedError
from sayso.gate.caller import Caller
from sayso.server.auth.door import CALLER
from sayso.server.auth.identities import Identities
from sayso.server.body import read_body, read_or_refuse
from sayso.server.responses import json_response
from sayso.store.rows import Row, Rows
from sayso.store.runs import Thread
from sayso.store.store import Transaction

T = TypeVar("T")

_INLINE_BYTES = 256 * 1024
# What is accepted here is later stored and shown inside other documents.
_MAX_DEPTH = 66


@dataclass(frozen=True)
class Services:
    agent: Agent
    supervisor: Supervisor
    identities: Identities
    max_body_bytes: int
    stopping: asyncio.Event
    image_fetches: Slots = field(default_factory=lambda: Slots("fetches of images", in_all=8, per_user=4))
    stories: Slots = field(default_factory=lambda: Slots("stories checked", in_all=8, per_user=4))


Remark = Annotated[str, msgspec.Meta(max_length=2000)] | None


class Page(msgspec.Struct, Generic[T]):
    items: list[T]
    next: str | None


class Body(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    """A misspelt field must be an error: `inputHahs` would otherwise switch a check off."""


@dataclass(frozen=True)
class Paging:
    limit: int
    cursor: str | None

    def number(self, max_digits: int = 17) -> int | None:
        """The cursor of a list that counts its items. The digits are as many as its column can hold."""
        if self.cursor and not is_number(self.cursor, max_digits):
            raise bad_cursor()
        return int(self.cursor) if self.cursor else None

    def fetch(
        self,
        connection: Connection,
        table: Rows[Row],
        tenant: str,
        *conditions: ColumnElement[bool],
        **equal: Any,
    ) -> list[Row]:
        """Every list comes through here, so none can forget the tenant. A filter of None is left out."""
        given = [table.c[name] == value for name, value in equal.items() if value is not None]
        return table.newest(
            connection,
            table.c.tenant == tenant,
            *given,
            *conditions,
            before=self.cursor,
            limit=self.limit + 1,
        )

    def respond(
        self,
        rows: list[Any],
        show: Callable[[Any], object],
        keep: Callable[[Any], bool] = bool,
        place_of: Callable[[Any], str] = attrgetter("id"),
    ) -> Response:
        """`rows` come from `fetch`, which takes one too many to tell whether there is a next page."""
        shown = rows[: self.limit]
        following = place_of(shown[-1]) if len(rows) > self.limit else None
        return json_response(Page([show(row) for row in shown if keep(row)], following))


class Exchange:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.caller: Caller = request.scope[CALLER]
        self.services: Services = request.app.state.services

    def require(self, *roles: str) -> None:
        if not self.caller.has(*roles):
            raise RefusedError("forbidden", "missing_role", f"This needs the role {' or '.join(roles)}.")

    def require_a_person(self) -> None:
        """Any role will do that a rule could name, but not an assistant's alone."""
        if self.caller.roles <= {"mcp"}:
            self.require("user", "approver", "auditor")

    def require_capability(self, key: str) -> None:
        if key not in self.services.agent.config.settings.capabilities:
            raise RefusedError("conflict", "not_configured", f"The server's file has no `{key}` key.")

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await self.services.agent.store.read(work)

    async def transact(self, work: Callable[[Transaction], T]) -> T:
        return await self.services.agent.store.transact(work)

    async def thread_with_files(self, thread_id: str) -> Thread:
        caller = self.caller
        thread = await self.read(partial(access.thread_for, caller=caller, thread_id=thread_id))
        if not (caller.has("admin") or (thread.owner == caller.user and caller.has("user"))):
            raise RefusedError(
                "forbidden", "not_owner", "An approver may read this thread, but not its files."
            )
        return thread

    async def body(self, shape: type[T], limit: int | None = None) -> T:
        read = read_or_refuse if limit else read_body
        data = await read(self.request, limit or self.services.max_body_bytes) or b"{}"

        def parse() -> T:
            return converted(jsontext.loads(data, _MAX_DEPTH), shape)

        return parse() if len(data) < _INLINE_BYTES else await asyncio.to_thread(parse)


def converted(value: object, shape: type[T], called: str = "") -> T:
    """`called` names a part of a body whose shape depends on the rest."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise invalid_request(f"{called}: {error}"[:500] if called else str(error)[:500]) from None


def invalid_request(message: str) -> RefusedError:
    return RefusedError("invalid", "invalid_request", message)


def bad_cursor() -> RefusedError:
    return invalid_request("cursor must be the `next` of the page before.")


def is_number(written: str, max_digits: int) -> bool:
    return written.isascii() and written.isdecimal() and len(written) <= max_digits

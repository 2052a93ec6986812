"""Deciding on calls, and reading what is on record."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from typing import Any, Literal

from sayso.client.connection import Connection, given
from sayso.client.paths import path_of
from sayso.types import Activity, ActivityType, Approval, ApprovalStatus, Call, Grant


class Approvals:
    def __init__(self, connection: Connection) -> None:
        self._api = connection

    async def get(self, approval_id: str) -> Approval:
        """One record."""
        return await self._api.get(Approval, path_of("approvals", approval_id))

    def list(
        self, *, status: ApprovalStatus | None = None, run_id: str | None = None, decidable: bool = False
    ) -> AsyncIterator[Approval]:
        """Those that the caller may see, or may decide."""
        return self._api.items(Approval, "/approvals", status=status, runId=run_id, decidable=decidable)

    async def approve(
        self,
        approval: Approval | str,
        *,
        reason: str | None = None,
        args: Mapping[str, Any] | None = None,
        remember: Literal["thread", "user"] | None = None,
    ) -> Approval:
        """Given the record and not its id, this holds only for the arguments that the record shows."""
        seen = approval.input_hash if isinstance(approval, Approval) else None
        more = {"inputHash": seen, "args": args, "remember": remember}
        return await self._post(approval, "decision", decision="approve", reason=reason, **more)

    async def deny(self, approval: Approval | str, *, reason: str | None = None) -> Approval:
        """The model reads the reason."""
        seen = approval.input_hash if isinstance(approval, Approval) else None
        return await self._post(approval, "decision", decision="deny", reason=reason, inputHash=seen)

    async def revoke(self, approval: Approval | str, *, reason: str | None = None) -> Approval:
        """Withdraws a record whose call has not been sent."""
        return await self._post(approval, "revoke", reason=reason)

    async def _post(self, approval: Approval | str, action: str, **fields: Any) -> Approval:
        approval_id = approval.id if isinstance(approval, Approval) else approval
        return await self._api.post(Approval, path_of("approvals", approval_id, action), **fields)


class Calls:
    def __init__(self, connection: Connection) -> None:
        self._api = connection

    def list(self, *, status: str | None = None, run_id: str | None = None) -> AsyncIterator[Call]:
        """Calls that were sent, such as those with the status `outcome_unknown`."""
        return self._api.items(Call, "/calls", status=status, runId=run_id)

    async def resolve(
        self, call_id: str, outcome: Literal["happened", "did_not_happen"], *, note: str | None = None
    ) -> Call:
        """Records what really happened."""
        return await self._api.post(Call, path_of("calls", call_id, "resolve"), outcome=outcome, note=note)


class Grants:
    def __init__(self, connection: Connection) -> None:
        self._api = connection

    def list(self) -> AsyncIterator[Grant]:
        """What approving with `remember` has left."""
        return self._api.items(Grant, "/grants")

    async def revoke(self, grant_id: str) -> Grant:
        """Calls that it covered ask again."""
        return await self._api.post(Grant, path_of("grants", grant_id, "revoke"))


class ActivityLog:
    def __init__(self, connection: Connection) -> None:
        self._api = connection

    async def get(self, activity_id: str) -> Activity:
        """One record."""
        return await self._api.get(Activity, path_of("activity", activity_id))

    def list(
        self,
        *,
        type: ActivityType | None = None,
        status: str | None = None,
        tool: str | None = None,
        server: str | None = None,
        run_id: str | None = None,
        user: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> AsyncIterator[Activity]:
        """The tenant's for an auditor; for a user, their own."""
        wanted = given(type=type, status=status, tool=tool, server=server, runId=run_id, user=user)
        return self._api.items(Activity, "/activity", **wanted, since=since, until=until)

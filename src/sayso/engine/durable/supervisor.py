"""Seeing to it that each run with something to do gets an owner, here or in another replica.

The process that wakes a run takes it. One that is stopping, or is far busier than another, hands it out.
"""

from collections.abc import Callable

from sqlalchemy import Connection, select

from sayso.engine.durable.owners import MAX_LIVE_RUNS, Owners
from sayso.engine.run import Agent
from sayso.store.runs import RunRow, runs
from sayso.store.store import Transaction

# Below this, a run is started sooner where it is than by way of the queue.
_LOAD_WORTH_SHARING = 32


class Supervisor:
    def __init__(self, agent: Agent, hand_out: Callable[[str], None]) -> None:
        self._store = agent.store
        self._presence = agent.store.presence
        self._hand_out = hand_out
        self._has_homes = agent.capabilities.homes is not None
        self._owners = Owners(agent)
        self._handed_out: set[str] = set()
        self._store.after_commit.append(self._place_woken)

    async def start(self, create: Callable[[Transaction], RunRow]) -> RunRow:
        """Create a run. If it can begin here and now, it does so in the same commit."""
        if self._has_homes or not self._owners.has_room or self._is_far_busier:
            return await self._store.transact(create)
        return await self._owners.take_new(create)

    def take(self, run_id: str) -> None:
        self._owners.take(run_id)

    async def reconcile(self) -> None:
        """Place what is runnable and has no task: after a crash, a lost wake-up, or a time without room."""
        await self._owners.check_fences()
        idle = [one for one in await self._store.read(self._unowned) if one[0] not in self._owners]
        # What the queue has not placed by the next round does not wait for it any longer.
        overdue, self._handed_out = self._handed_out, set()
        for run_id, owner in idle:
            if owner or run_id in overdue or not self._presence.peers:
                self.take(run_id)
            else:
                self._handed_out.add(run_id)
                self._hand_out(run_id)

    async def drain(self, timeout: float) -> None:
        await self._owners.drain(timeout, self._hand_out)

    def _unowned(self, connection: Connection) -> list[tuple[str, str | None]]:
        """Also this process's own. An owner that has left the roll has been cleared from its runs."""
        query = select(runs.c.id, runs.c.owner).where(runs.c.runnable.is_(True))
        if self._store.bus:
            query = query.where(runs.c.owner.is_(None) | (runs.c.owner == self._presence.id))
        return [
            (row.id, row.owner)
            for row in connection.execute(query.order_by(runs.c.id).limit(2 * MAX_LIVE_RUNS))
        ]

    def _place_woken(self, transaction: Transaction) -> None:
        for run_id in transaction.woken:
            if run_id in transaction.aborted or run_id in transaction.begun or run_id in self._owners:
                continue
            if self._is_far_busier or (self._presence.peers and not self._owners.has_room):
                self._hand_out(run_id)
            else:
                self.take(run_id)

    @property
    def _is_far_busier(self) -> bool:
        return any(self._owners.load >= 2 * peer.load + _LOAD_WORTH_SHARING for peer in self._presence.peers)

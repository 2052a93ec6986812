"""What calls have used up of `once` and `budget` rules. A row is written with its call's intent."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from sayso.store.prepared import Prepared
from sayso.store.tables import reservations

_BILLION = 10**9
_c = reservations.c
_ADD = Prepared(insert(reservations))
_FREE = Prepared(delete(reservations).where(_c.call_id == bindparam("call")))
_CLOSE = Prepared(update(reservations).where(_c.call_id == bindparam("call")))
_SUM = Prepared(
    select(func.sum(_c.units).label("units"), func.sum(_c.billionths).label("billionths")).where(
        _c.key == bindparam("key"), _c.at > bindparam("since")
    )
)
_HOLDER = Prepared(
    select(_c.call_id)
    .where(_c.key == bindparam("key"), (_c.at > bindparam("since")) | _c.is_open)
    .order_by(_c.at)
    .limit(1)
)


@dataclass(frozen=True, slots=True)
class Reservation:
    key: str
    """A hash, so that a row which outlives its thread says nothing about it."""
    amount: Decimal
    window_ms: int


def in_parts(amount: Decimal) -> tuple[int, int]:
    """Units and billionths, because a database would add decimals up as floats."""
    return divmod(int((amount * _BILLION).to_integral_value(ROUND_CEILING)), _BILLION)


def of_parts(units: int | Decimal, billionths: int | Decimal) -> Decimal:
    return Decimal(units) + Decimal(billionths) / _BILLION


@dataclass(frozen=True, slots=True)
class Ledger:
    connection: Connection
    now: int

    def spent(self, key: str, window_ms: int) -> Decimal:
        [row] = _SUM.rows(self.connection, {"key": key, "since": self.now - window_ms})
        return of_parts(row["units"] or 0, row["billionths"] or 0)

    def holder(self, key: str, window_ms: int) -> str | None:
        """The call that has it. One whose outcome is not known keeps it past the window."""
        rows = _HOLDER.rows(self.connection, {"key": key, "since": self.now - window_ms})
        return rows[0]["call_id"] if rows else None

    def reserve(self, call_id: str, reservation: Reservation) -> None:
        units, billionths = in_parts(reservation.amount)
        row = {"key": reservation.key, "call_id": call_id, "units": units, "billionths": billionths}
        times = {"at": self.now, "keep_until": self.now + reservation.window_ms}
        _ADD.run(self.connection, {**row, **times, "is_open": True})

    def settle(self, call_id: str, *, took_effect: bool) -> None:
        if took_effect:
            _CLOSE.run(self.connection, {"call": call_id, "is_open": False})
        else:
            _FREE.run(self.connection, {"call": call_id})

    def forget_old(self) -> None:
        self.connection.execute(delete(reservations).where(_c.keep_until < self.now, ~_c.is_open))
